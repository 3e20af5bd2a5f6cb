"""The suite's version, as results record it."""

VERSION = "0.4.0"
