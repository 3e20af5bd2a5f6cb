"""What happened in a run, and the files that keep it."""
