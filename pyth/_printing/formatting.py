"""The repr of tensors and storages, laid out as PyTorch does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import pyth
from pyth import _printed_name
from pyth._core.arguments import as_bool, as_int

_DEFAULTS: dict[str, float] = {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80}
_PROFILES = {
    "default": _DEFAULTS,
    "short": {**_DEFAULTS, "precision": 2, "edgeitems": 2},
    "full": {**_DEFAULTS, "threshold": math.inf},
}
OPTIONS = SimpleNamespace(**_DEFAULTS, sci_mode=None)
# Many short dimensions defeat the edge rule, so there is a bound on the total too.
_MAX_SHOWN = 50_000
_MAX_RANK_SHOWN = 128

_GAP = ...
# How to write one number, and the width that it is reckoned to take.
_Style = tuple[Callable[[Any], str], int]


def configure(
    profile: str | None, sci_mode: bool | None, threshold: float | None, **counts: int | None
) -> None:
    op = "set_printoptions"
    if profile not in (None, *_PROFILES):
        raise ValueError(f"{op}: profile must be one of {[*_PROFILES]}, got {profile!r:.80}")
    if sci_mode is not None:
        as_bool(sci_mode, op, "sci_mode")
    chosen = dict(_PROFILES[profile]) if profile else {}
    if threshold is not None:
        is_float = isinstance(threshold, float)
        chosen["threshold"] = threshold if is_float else as_int(threshold, op, "threshold")
    for name, count in counts.items():
        if count is not None:
            chosen[name], least = as_int(count, op, name), int(name != "precision")
            if chosen[name] < least:
                raise ValueError(f"{op}: {name} must be at least {least}, got {count}")
    vars(OPTIONS).update(chosen, sci_mode=sci_mode)


def implied_dtypes() -> list[pyth.dtype]:
    """Those that Python's numbers give, and so need no note."""
    default = pyth.get_default_dtype()
    return [default, default.to_complex(), pyth.int64, pyth.bool]


def tensor_repr(tensor: pyth.Tensor) -> str:
    notes = _device_notes(tensor)
    if tensor.numel() == 0:
        implied = [pyth.get_default_dtype()]
        if tensor.ndim != 1:
            notes.append(f"size={tuple(tensor.shape)}")
    else:
        implied = implied_dtypes()
    if tensor.dtype not in implied:
        notes.append(f"dtype={tensor.dtype}")
    if any(tensor.names):
        notes.append(f"names={tensor.names}")
    return _call("tensor", tensor, notes + gradient_notes(tensor))


def _device_notes(holder: pyth.Tensor | pyth.Storage) -> list[str]:
    return [f"device='{holder.device}'"] if holder.is_cuda else []


# What PyTorch usually records, for the results that programs print most.
_TORCH_NODE_NAMES = {
    "ConvOutput": "Convolution",
    "FusedCrossEntropy": "NllLoss",
    "FusedNllLoss": "NllLoss",
    "Linear": "Addmm",
    "LookUpRows": "Embedding",
    "Matmul": "Mm",
}


def gradient_notes(tensor: pyth.Tensor) -> list[str]:
    if tensor.grad_fn is not None:
        name = tensor.grad_fn.name()
        if _printed_name.package == "torch":
            name = name.removesuffix("Backward")
            name = f"{_TORCH_NODE_NAMES.get(name, name)}Backward0"
        return [f"grad_fn=<{name}>"]
    return ["requires_grad=True"] if tensor.requires_grad else []


def quantized_repr(tensor: pyth.Tensor) -> str:
    scheme = tensor.qscheme()
    notes = [
        f"size={tuple(tensor.shape)}",
        f"dtype={tensor.dtype}",
        f"quantization_scheme={scheme}",
    ]
    if scheme is pyth.per_tensor_affine:
        notes += [f"scale={tensor.q_scale()}", f"zero_point={tensor.q_zero_point()}"]
    else:
        notes += [
            f"scale={tensor.q_per_channel_scales()}",
            f"zero_point={tensor.q_per_channel_zero_points()}",
            f"axis={tensor.q_per_channel_axis()}",
        ]
    return _call("tensor", tensor.dequantize(), notes)


def storage_repr(storage: pyth.Storage, name: str) -> str:
    values = pyth.tensor([], dtype=storage.dtype, device=storage.device).set_(storage)
    notes = [f"size={len(storage)}"] if len(storage) > OPTIONS.threshold else []
    return _call(name, values, _device_notes(storage) + notes)


def _call(name: str, tensor: pyth.Tensor, notes: list[str]) -> str:
    indent = len(name) + 1
    text = f"{name}({_values(tensor, indent)}"
    for note in notes:
        last_line = len(text) - text.rfind("\n")
        fits = last_line + len(note) + 3 <= OPTIONS.linewidth
        text += f", {note}" if fits else f",\n{' ' * indent}{note}"
    return f"{text})"


def _values(tensor: pyth.Tensor, indent: int) -> str:
    if tensor.numel() == 0:
        return "[]"
    at_edges = math.prod(min(size, 2 * OPTIONS.edgeitems) for size in tensor.shape)
    if at_edges > max(_MAX_SHOWN, OPTIONS.threshold) or tensor.ndim > _MAX_RANK_SHOWN:
        return f"<size {tuple(tensor.shape)}>"
    shown = _edges(tensor) if tensor.numel() > OPTIONS.threshold else tensor.tolist()
    numbers = list(_flatten(shown))
    return _nest(shown, tensor.ndim, indent, *_STYLES[type(numbers[0])](numbers))


def _edges(tensor: pyth.Tensor) -> Any:
    """Nested lists of the first and last few entries of each dimension, around a gap."""
    if tensor.ndim == 0:
        return tensor.item()
    if len(tensor) <= 2 * OPTIONS.edgeitems:
        return [_edges(part) for part in tensor]
    first, last = tensor[: OPTIONS.edgeitems], tensor[-OPTIONS.edgeitems :]
    return [*map(_edges, first), _GAP, *map(_edges, last)]


def _flatten(shown: Any) -> Iterator[Any]:
    if isinstance(shown, list):
        for part in shown:
            yield from _flatten(part)
    elif shown is not _GAP:
        yield shown


def _integer_style(numbers: list[int]) -> _Style:
    width = max(len(str(number)) for number in numbers)
    return lambda number: str(number).rjust(width), width


def _float_style(numbers: list[float]) -> _Style:
    """One notation and width for all, chosen from those that are finite and not zero."""
    nonzero_finite = [number for number in numbers if math.isfinite(number) and number != 0]
    smallest = min(map(abs, nonzero_finite), default=1)
    largest = max(map(abs, nonzero_finite), default=1)
    is_spread = largest / smallest > 1000 or largest > 1e8 or smallest < 1e-4
    if nonzero_finite and (is_spread if OPTIONS.sci_mode is None else OPTIONS.sci_mode):
        notation = f".{OPTIONS.precision}e"
    elif all(number.is_integer() for number in nonzero_finite):
        notation = "#.0f"
    else:
        notation = f".{OPTIONS.precision}f"
    width = max((len(format(number, notation)) for number in nonzero_finite), default=1)
    return lambda number: format(number, notation).rjust(width), width


def _complex_style(numbers: list[complex]) -> _Style:
    """Each part has its own notation, and only the real one is padded."""
    real_text, real_width = _float_style([number.real for number in numbers])
    imag_text, imag_width = _float_style([number.imag for number in numbers])

    def to_text(number: complex) -> str:
        imag = imag_text(number.imag).lstrip()
        return f"{real_text(number.real)}{'' if imag[0] == '-' else '+'}{imag}j"

    return to_text, real_width + imag_width + 1


_STYLES: dict[type, Callable[[list[Any]], _Style]] = {
    bool: _integer_style,
    int: _integer_style,
    float: _float_style,
    complex: _complex_style,
}


def _nest(shown: Any, rank: int, indent: int, to_text: Callable[[Any], str], width: int) -> str:
    if rank == 0:
        return to_text(shown)
    margin = " " * (indent + 1)
    if rank == 1:
        items = [" ..." if item is _GAP else to_text(item) for item in shown]
        per_line = max(1, (OPTIONS.linewidth - indent) // (width + 2))
        parts = [", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line)]
    else:
        parts = [
            "..." if part is _GAP else _nest(part, rank - 1, indent + 1, to_text, width)
            for part in shown
        ]
    separator = "," + "\n" * max(1, rank - 1) + margin
    return f"[{separator.join(parts)}]"
