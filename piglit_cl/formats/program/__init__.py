"""piglit's program-test format: parsing and running."""
