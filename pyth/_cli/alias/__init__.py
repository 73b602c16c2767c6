"""`pyth run` puts this folder on the module search path, so that `import torch` finds pyth."""
