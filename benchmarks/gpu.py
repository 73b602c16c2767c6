"""Prints PyTorch's time over pyth's on a GPU; above 1, pyth is faster.

With a PyTorch that cannot use the GPU, it prints pyth's times alone.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
import timeit
from collections import defaultdict
from typing import Any

import torch
from gpu_jobs import Job, Operand, jobs
from harness import duration
from rows import M

import pyth

ROUNDS = 7
BATCH_SECONDS = 0.005
ROW_SECONDS = 0.5
LINE = "{:<52} {:>9} {:>9} {:>6} {:>6} {:>7}  {}"
CAST_SHARE = 0.8  # of the card's bandwidth


def tensor_for(library: Any, operand: Operand) -> Any:
    values = library.rand(operand.shape, device="cuda") * operand.limit
    if "float" not in operand.dtype:
        values = values.floor().clamp(max=operand.limit - 1)
    values = values.to(getattr(library, operand.dtype))
    return values.cpu().pin_memory() if operand.place == "pinned" else values.to(operand.place)


def timer_for(library: Any, job: Job) -> timeit.Timer:
    names = {name: tensor_for(library, operand) for name, operand in job.operands.items()}
    return timeit.Timer(job.statement, globals={"m": library, **names})


def seconds_per_call(library: Any, timer: timeit.Timer, calls: int) -> float:
    library.cuda.synchronize()
    queueing = timer.timeit(calls)
    return (queueing + timeit.timeit(library.cuda.synchronize, number=1)) / calls


def best_times(job: Job, libraries: tuple[Any, ...]) -> list[float]:
    """In turns. The first calls compile, and the next few set the size of a batch."""
    timers = [(library, timer_for(library, job)) for library in libraries]
    once = [min(seconds_per_call(*pair, 2) for _ in range(2)) for pair in timers]
    calls = max(1, int(BATCH_SECONDS / max(once)))
    count = min(ROUNDS, int(ROW_SECONDS / max(once)))
    rounds = [[seconds_per_call(*pair, calls) for pair in timers] for _ in range(count)]
    return list(map(min, zip(once, *rounds, strict=True)))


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

    ratios = defaultdict(list)
    for job in jobs(options.elements):
        name = f"{job.area} {job.name}"
        if options.words and not any(word in name for word in options.words):
            continue
        ours, *peers = best_times(job, libraries)
        if not peers:
            print(LINE.format(name, duration(ours), *[""] * 5), flush=True)
            continue
        (theirs,) = peers
        ratio, share = theirs / ours, job.bytes_moved / ours / bandwidth
        verdict = "SHORT" if ratio < job.target or 0 < share < CAST_SHARE else ""
        figures = f"{ratio:.2f}", job.target, f"{share:.0%}" if share else ""
        print(LINE.format(name, duration(ours), duration(theirs), *figures, verdict), flush=True)
        ratios[job.area].append(ratio)
    for area, found in ratios.items():
        mean, span = statistics.geometric_mean(found), f"{min(found):.2f} to {max(found):.2f}"
        print(f"{area}: {len(found)} rows, from {span}, geometric mean {mean:.2f}")


if __name__ == "__main__":
    main()
