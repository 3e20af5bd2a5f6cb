"""Renders the builtin table as program tests, and runs them."""
