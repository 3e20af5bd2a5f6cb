"""Generates programs that are well defined by construction."""
