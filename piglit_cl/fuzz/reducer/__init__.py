"""Shrinks a failing program, and recognizes programs that fail for the same cause."""
