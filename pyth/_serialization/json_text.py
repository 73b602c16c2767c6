"""Parsing the JSON in a file: a safetensors header, a shard index or a TorchScript model."""

from __future__ import annotations

import json
from collections.abc import Callable
from itertools import accumulate
from typing import Any

_MAX_DEPTH = 200  # the parser recurses in C, and must fit a thread's stack of 128 KB
_STEPS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1)}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def bracket_depth(text: bytes) -> int:
    """How deep the brackets nest, in text that has no strings."""
    return max(accumulate(filter(None, map(_STEPS.get, text))), default=0)


def parse_json(data: bytes, pairs_hook: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    structure = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    if bracket_depth(b"".join(structure.split(b'"')[::2])) > _MAX_DEPTH:
        raise ValueError(f"the JSON nests more than {_MAX_DEPTH} deep")
    return as_dict(json.loads(data.decode("utf-8-sig"), object_pairs_hook=pairs_hook))


def as_dict(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"expected a dict, got a {type(value).__name__}")
    return value
