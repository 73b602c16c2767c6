"""Prints PyTorch's time over pyth's on a GPU; above 1, pyth is faster.

With a PyTorch that cannot use the GPU, it prints pyth's times alone.
"""

from __future__ import annotations

import argparse
import itertools
import math
import statistics
import sys
import timeit
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from harness import duration
from rows import TYPES, M

import pyth

ROUNDS = 7
BATCH_SECONDS = 0.01
LINE = "{:<40} {:>9} {:>9} {:>6} {:>6} {:>7}  {}"
CAST_SHARE = 0.8  # of the card's bandwidth


class Job(NamedTuple):
    """`m` in the statement is the library. Each operand is a shape, a type and a place."""

    name: str
    statement: str
    operands: dict[str, tuple[tuple[int, ...], str, str]]
    target: float = 0.9
    bytes_moved: int = 0


def on_gpu(*shape: int, dtype: str = "float32") -> tuple[tuple[int, ...], str, str]:
    return shape, dtype, "cuda"


def jobs(count: int) -> Iterator[Job]:
    side = int(count**0.5)
    for place in ("cpu", "pinned"):
        pair = {"a": on_gpu(count), "h": ((count,), "float32", place)}
        yield Job(f"upload from {place}", "a.copy_(h, non_blocking=True)", pair)
        yield Job(f"download to {place}", "h.copy_(a, non_blocking=True)", pair)
    for source, target in itertools.product(TYPES, repeat=2):
        size = getattr(pyth, source).itemsize + getattr(pyth, target).itemsize
        pair = {"a": on_gpu(count, dtype=source), "b": on_gpu(count, dtype=target)}
        yield Job(f"cast {source} to {target}", "b.copy_(a)", pair, bytes_moved=count * size)
    for rows, columns in ((side, side), (side + 1, side - 3)):
        pair = {"a": on_gpu(rows, columns), "b": on_gpu(columns, rows)}
        yield Job(f"transpose {rows} x {columns}", "b.copy_(a.t())", pair)
    for channels in (3, 64):
        shape = (max(count // channels // 128**2, 1), channels, 128, 128)
        pair = {"a": on_gpu(*shape), "b": on_gpu(shape[0], 128, 128, channels)}
        yield Job(f"NCHW to NHWC, {channels} channels", "b.copy_(a.permute(0, 2, 3, 1))", pair)
    for dtype in ("float32", "float16"):
        square = {name: on_gpu(side, side, dtype=dtype) for name in "abc"}
        for statement in (
            "m.add(a, b, out=c)", "a * b", "a + b[0]", "a * 2", "a[:, 1:] + b[:, 1:]", "a.exp()",
            "a.tanh()", "a > b", "c.fill_(1)", "a.sum()", "a.sum(0)", "a.sum(1)",
        ):  # fmt: skip
            yield Job(f"{statement}, {dtype}", statement, square)
        for size in (side // 32, side // 8, side // 2):
            yield Job(f"matmul {size}, {dtype}", "a @ a", {"a": on_gpu(size, size, dtype=dtype)})
    for statement in ("a + a", "a.add_(1)", "a.double()", "a.sum()"):
        yield Job(f"launch {statement}", statement, {"a": on_gpu(4)}, target=2)


def timer_for(library: Any, job: Job) -> timeit.Timer:
    names = {"m": library}
    for name, (shape, dtype, place) in job.operands.items():
        where = {"pin_memory": True} if place == "pinned" else {"device": place}
        names[name] = library.ones(shape, dtype=getattr(library, dtype), **where)
    return timeit.Timer(job.statement, globals=names)


def seconds_per_call(library: Any, timer: timeit.Timer, calls: int) -> float:
    library.cuda.synchronize()
    queueing = timer.timeit(calls)
    return (queueing + timeit.timeit(library.cuda.synchronize, number=1)) / calls


def best_times(job: Job, libraries: tuple[Any, ...]) -> list[float]:
    """In turns. The first calls compile, and the next few set the size of a batch."""
    timers = [(library, timer_for(library, job)) for library in libraries]
    once = [min(seconds_per_call(*pair, 2) for _ in range(2)) for pair in timers]
    calls = max(1, int(BATCH_SECONDS / max(once)))
    rounds = [[seconds_per_call(*pair, calls) for pair in timers] for _ in range(ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def peak_bandwidth() -> float:
    """In bytes a second, or infinity if this PyTorch cannot tell."""
    card = torch.cuda.get_device_properties(0) if torch.cuda.is_available() else None
    # The clock is in kilohertz and moves data on both edges; the bus is in bits.
    clock, bus = (getattr(card, name, 0) for name in ("memory_clock_rate", "memory_bus_width"))
    return clock * 1e3 * 2 * bus / 8 or math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose name holds one")
    parser.add_argument("--elements", type=int, default=64 * M)
    options = parser.parse_args()
    if not pyth.cuda.is_available():
        sys.exit("this needs a GPU")
    libraries = (pyth, torch) if torch.cuda.is_available() else (pyth,)
    bandwidth = peak_bandwidth()
    versions = f"pyth {pyth.__version__}, PyTorch {torch.__version__}"
    speed = f"{bandwidth / 1e9:.0f} GB/s" if bandwidth < math.inf else "bandwidth unknown"
    print(f"{pyth.cuda.get_device_name()}, {speed}, {versions}")
    print(LINE.format("", "pyth", "torch", "ratio", "target", "of peak", ""))

    ratios = []
    for job in jobs(options.elements):
        if options.words and not any(word in job.name for word in options.words):
            continue
        ours, *peers = best_times(job, libraries)
        if not peers:
            print(LINE.format(job.name, duration(ours), *[""] * 5), flush=True)
            continue
        (theirs,) = peers
        ratio, share = theirs / ours, job.bytes_moved / ours / bandwidth
        verdict = "SHORT" if ratio < job.target or 0 < share < CAST_SHARE else ""
        figures = f"{ratio:.2f}", job.target, f"{share:.0%}" if share else ""
        print(
            LINE.format(job.name, duration(ours), duration(theirs), *figures, verdict), flush=True
        )
        ratios.append(ratio)
    if ratios:
        print(f"geometric mean of {len(ratios)} rows: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
