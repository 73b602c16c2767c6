"""The derivatives of the compiled operations, a module for each family."""
