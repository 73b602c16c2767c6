"""Declarations of libTH for Cython to cimport. There is nothing here for Python."""
