"""What `pyth.autograd` holds, and the switches for recording."""
