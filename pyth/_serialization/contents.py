"""The result of reading a file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Contents:
    format: str
    objects: list[Any]
    size: int  # of the file, in bytes
    warning: str = ""  # why the first object may not be all that the caller wanted
    ambiguity: str = ""  # why several objects may really be one that was misread
    metadata: dict[str, str] = field(default_factory=dict)  # of a safetensors file
