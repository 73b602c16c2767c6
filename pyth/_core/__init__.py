"""The compiled core. Nothing here is public except through the `pyth` namespace."""
