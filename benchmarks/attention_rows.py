"""Linear layers and attention, against PyTorch alone."""

from __future__ import annotations

import torch
from harness import Work
from rows import FLOOR, Array, Cases, operands, row, values

import pyth


def job(call: str, backward: bool, **arrays: Array) -> Work:
    names, statements = operands(**arrays), {}
    for library, prefix in (pyth, "p_"), (torch, "t_"):
        text = f"{library.__name__}.nn.functional.{call}".replace("$", prefix)
        if backward:
            names[f"{prefix}leaves"] = [names[prefix + name].requires_grad_() for name in arrays]
            names[f"{prefix}grad"] = library.ones_like(eval(text, names))
            text = f"{library.__name__}.autograd.grad({text}, {prefix}leaves, {prefix}grad)"
        statements[library.__name__] = text
    return Work(statements, names)


def linear(is_transposed: bool, backward: bool, *sizes: tuple[int, int, int]) -> Cases:
    for rows, inputs, outputs in sizes:
        weight = values((inputs, outputs)).T if is_transposed else values((outputs, inputs))
        arrays = {"x": values((rows, inputs)), "w": weight, "b": values((outputs,))}
        yield f"{rows} rows, {inputs} to {outputs}", job("linear($x, $w, $b)", backward, **arrays)


def attention(backward: bool, *cases: tuple[int, int, int, int, int, str]) -> Cases:
    for batch, heads, queries, keys, width, options in cases:
        arrays = {
            name: values((batch, length, heads, width)).swapaxes(1, 2)
            for name, length in (("q", queries), ("k", keys), ("v", keys))
        }
        label = f"{batch} x {heads} heads of {width}, {queries} by {keys} {options}".rstrip()
        yield label, job(f"scaled_dot_product_attention($q, $k, $v, {options})", backward, **arrays)


FEW_ROWS = [(1, 768, 3072), (6, 700, 3000), (13, 384, 1536), (50, 1536, 384)]
BATCHES = [(2048, 64, 256), (64, 9216, 128), (700, 384, 1536), (333, 101, 65)]
SHORT = [(1, 12, 1, 500, 64, ""), (1, 12, 13, 13, 32, ""), (23, 12, 31, 31, 32, "")]
LONG = [(16, 4, 64, 64, 32, "is_causal=True"), (1, 2, 1500, 1500, 64, "is_causal=True")]
LONG += [(3, 5, 197, 197, 48, "")]

ROWS = [
    row("attention", "linear, few rows", FLOOR, linear, False, False, *FEW_ROWS),
    row("attention", "linear, few rows, weight transposed", FLOOR, linear, True, False, *FEW_ROWS),
    row("attention", "linear, with backward", FLOOR, linear, False, True, *BATCHES),
    row("attention", "attention", FLOOR, attention, False, *SHORT, *LONG),
    row("attention", "attention, with backward", FLOOR, attention, True, *LONG),
]
