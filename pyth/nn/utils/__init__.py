"""Tools for the parameters and inputs of networks."""
