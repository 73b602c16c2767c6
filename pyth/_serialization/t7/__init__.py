"""Torch7's .t7 format."""
