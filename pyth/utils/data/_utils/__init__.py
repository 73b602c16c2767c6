"""The parts of the loader. Programs import `collate` from here, since PyTorch has it here."""
