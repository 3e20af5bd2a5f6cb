"""The table of SPIR-V instructions, and the tests that are rendered from it."""
