"""Injects driver bugs to measure how many the suite detects. For development only: see docs/planted-bugs.md."""
