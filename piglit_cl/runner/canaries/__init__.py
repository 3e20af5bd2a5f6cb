"""Tests that must not pass. They verify that the suite detects and reports each kind of failure."""
