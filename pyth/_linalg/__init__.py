"""What `pyth.linalg` holds."""
