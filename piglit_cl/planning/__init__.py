"""Loads profiles and selects the tests of a run."""
