"""`load` and `save`. The readers and writers load on first use."""

from pyth._serialization import api, objects, renamed
