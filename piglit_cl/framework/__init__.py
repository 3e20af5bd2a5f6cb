"""What the executor and a test ask of each other."""
