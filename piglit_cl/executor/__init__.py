"""Runs tests in long-lived worker processes, and recovers from their crashes and hangs."""
