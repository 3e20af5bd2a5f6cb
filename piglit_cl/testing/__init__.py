"""What test authors use: the `cl` fixture, batching, and host models."""
