"""Starts or resumes a run, executes its tests, and stores the results."""
