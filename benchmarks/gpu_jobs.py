"""What the GPU's benchmark times."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from rows import FLOOR, TYPES

import pyth


class Operand(NamedTuple):
    """Random numbers from 0, below `limit`. On constants, a GPU would run faster."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    limit: int = 1
    place: str = "cuda"


class Job(NamedTuple):
    """`m` in the statement is the library."""

    area: str
    name: str
    statement: str
    operands: dict[str, Operand]
    target: float = FLOOR
    bytes_moved: int = 0


def listed(area: str, statements: str, note: str = "", **operands: Operand) -> Iterator[Job]:
    for line in statements.strip().splitlines():
        for statement in line.strip().split("; "):
            yield Job(area, f"{statement}, {note}" if note else statement, statement, operands)


def copies(count: int, side: int) -> Iterator[Job]:
    for place in ("cpu", "pinned"):
        pair = {"a": Operand((count,)), "h": Operand((count,), place=place)}
        yield Job("transfer", f"upload from {place}", "a.copy_(h, non_blocking=True)", pair)
        yield Job("transfer", f"download to {place}", "h.copy_(a, non_blocking=True)", pair)
    for source, target in itertools.product(TYPES, repeat=2):
        size = getattr(pyth, source).itemsize + getattr(pyth, target).itemsize
        pair = {"a": Operand((count,), source, 100), "b": Operand((count,), target)}
        yield Job("cast", f"{source} to {target}", "b.copy_(a)", pair, bytes_moved=count * size)
    for dtype in ("float32", "uint8"):
        for rows, columns in ((side, side), (side + 1, side - 3)):
            pair = {"a": Operand((rows, columns), dtype, 100), "b": Operand((columns, rows), dtype)}
            yield Job("transpose", f"{rows} x {columns}, {dtype}", "b.copy_(a.t())", pair)
    for channels in (3, 64):
        batch = max(count // channels // 128**2, 1)
        pair = {
            "a": Operand((batch, channels, 128, 128)),
            "b": Operand((batch, 128, 128, channels)),
        }
        for name, statement in (
            ("NCHW to NHWC", "b.copy_(a.permute(0, 2, 3, 1))"),
            ("NHWC to NCHW", "a.copy_(b.permute(0, 3, 1, 2))"),
        ):
            yield Job("transpose", f"{name}, {channels} channels", statement, pair)


REARRANGING = "m.cat([a, b], 1); m.stack([a, b], 2); a.flip(1); a.roll(5, 1); a.tril()"
POINTWISE = """
    m.add(a, b, out=c); a * b; a + b[0]; a + b[:, :1]; a * 2; a[:, 1:] + b[:, 1:]; a + b.t()
    a.exp(); a.tanh(); a.sigmoid(); a.erf(); a / b; a > b; m.where(mask, a, b); c.fill_(1)
"""
REDUCTIONS = """
    a.sum(); a.sum(0); a.sum(1); a.view(-1, 64).sum(1); a.view(-1, 4).sum(1); a.view(-1, 64).sum(0)
    a.var(); a.var(0); a.var(1); a.norm(); a.max(); a.max(0); a.max(1); a.argmax(); a.logsumexp(1)
"""
SCANS = """
    a.softmax(0); a.softmax(1); a.view(-1, 128).softmax(1); a.log_softmax(1)
    a.cumsum(0); a.cumsum(1); a.view(-1).cumsum(0); a.cumprod(1)
"""
INDEXING = """
    a.index_select(0, i); a.index_select(1, i); a.gather(1, j); a.gather(1, j[:, :1])
    a.index_add_(0, i, b); a.index_fill_(0, i, 1); a.scatter_(1, j, b); a.scatter_add_(1, j, b)
    a[0].scatter_add_(0, j[:128].view(-1), b[:128].view(-1))
"""
RANDOM = "a.uniform_(); a.normal_(); a.bernoulli_(0.5); a.exponential_()"
LAUNCHES = "a + a; a.add_(1); a.double(); a.sum(); a @ a"
TRAINING_STEP = """
hidden = (x @ w.requires_grad_()).relu()
loss = -(hidden @ v.requires_grad_()).log_softmax(1).gather(1, y).mean()
m.autograd.grad(loss, [w, v])
"""


def jobs(count: int) -> Iterator[Job]:
    side = int(count**0.5)
    square = (side, side)
    yield from copies(count, side)
    yield from listed("rearrange", REARRANGING, a=Operand(square), b=Operand(square))
    for dtype in ("float32", "float16"):
        a = Operand(square, dtype)
        mask = Operand(square, "bool", 2)
        yield from listed("pointwise", POINTWISE, dtype, a=a, b=a, c=a, mask=mask)
        yield from listed("reduction", REDUCTIONS, dtype, a=a)
        yield from listed("scan", SCANS, dtype, a=a)
        for size in (side // 32, side // 8, side // 2):
            yield from listed("matmul", "a @ a", f"{size}, {dtype}", a=Operand((size, size), dtype))
    a, i, j = Operand(square), Operand((side,), "int64", side), Operand(square, "int64", side)
    yield from listed("indexing", INDEXING, a=a, b=a, i=i, j=j)
    yield from listed("random", RANDOM, a=a)
    for job in listed("launch", LAUNCHES, a=Operand((2, 2))):
        yield job._replace(target=2)
    yield from listed("wait", "a[0].item(); a.cpu(); a.equal(a)", a=Operand((4,)))
    for batch, width in ((64, 256), (side, side // 8)):
        network = {
            "x": Operand((batch, width)),
            "w": Operand((width, width)),
            "v": Operand((width, width)),
            "y": Operand((batch, 1), "int64", width),
        }
        yield Job("training", f"two layers of {width}, batch {batch}", TRAINING_STEP, network)
