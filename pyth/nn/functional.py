"""The operations behind the layers, gathered from their families."""
