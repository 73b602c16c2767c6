"""Operations that are a few calls of other public ones.

Those record gradients, run on GPUs and refuse what they cannot take, so these need no guard.
"""

from pyth._composites import distances, maths, shapes, statistics  # noqa: F401
