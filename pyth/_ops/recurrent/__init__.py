"""What the recurrent layers and cells compute. Only `pyth.nn` uses it."""
