"""Runs the samples of PyTorch's operator database through pyth, for tests/ops/test_op_db.py."""
