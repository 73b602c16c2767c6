"""The subcommands of `pyth`, one module each."""
