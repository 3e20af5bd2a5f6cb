"""Errors, device facts, settings, and text and process utilities."""
