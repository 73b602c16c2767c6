"""The logical operations, and common divisors and multiples."""

from __future__ import annotations

from pyth._ops.pointwise.ufunc import binary, unary

binary("logical_and", "Return the logical AND.", kernel="bitwise_and", types="bool")
binary("logical_or", "Return the logical OR.", kernel="bitwise_or", types="bool")
binary("logical_xor", "Return the logical XOR.", kernel="bitwise_xor", types="bool")
unary("logical_not", "Return the logical NOT.")
binary("gcd", "Return the greatest common divisor of integers, or 0 for two zeros.")
binary("lcm", "Return the least common multiple of integers, or 0 if either is 0.")
