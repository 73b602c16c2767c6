"""The normalizations of neural networks."""
