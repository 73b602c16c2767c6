"""Hunts for slow corners: common operations on a seeded sample of types, sizes and layouts.

It prints each case under 0.9 of the faster peer, and then a summary.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import random
import statistics
import timeit
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from harness import Work, duration, measure
from rows import FLOOR, TYPES, Array, values, work

import pyth

# Ours and PyTorch's, then NumPy's. `a` and `b` have the layout, and `c` is contiguous.
OPERATIONS = [
    ("$c.copy_($a)", "np.copyto($c, $a)"),
    ("$a.copy_($c)", "np.copyto($a, $c)"),
    ("$a.clone()", "$a.copy('K')"),
    ("$a.double()", "$a.astype('float64', copy=False)"),
    ("$a.fill_(3)", "$a.fill(3)"),
    ("$a + $b", ""),
    ("$a * $c", ""),
    ("$a * 3", ""),
    ("$a / $b", ""),
    ("pyth.add($a, $b, out=$c)", "np.add($a, $b, out=$c)"),
    ("$a + $b[0]", ""),
    ("$a - $b[..., :1]", ""),
    ("$a < $b", ""),
    ("$a.abs()", "np.abs($a)"),
    ("$a.clamp(9, 50)", "$a.clip(9, 50)"),
    ("$a.sqrt()", "np.sqrt($a)"),
    ("$a.log()", "np.log($a)"),
    ("pyth.where($mask, $a, $b)", "np.where($mask, $a, $b)"),
    ("$a.sum()", ""),
    ("$a.sum(0)", ""),
    ("$a.sum(-1)", ""),
    ("$a.mean(-1)", ""),
    ("$a.var(0)", ""),
    ("$a.max()", ""),
    ("$a.amax(0)", "$a.max(0)"),
    ("$a.amax(-1)", "$a.max(-1)"),
    ("$a.argmax()", ""),
    ("$a.argmax(-1)", ""),
    ("$a.any(-1)", ""),
    ("$a.cumsum(0)", ""),
    ("$a.cumsum(-1)", ""),
    ("pyth.cat([$a, $b])", "np.concatenate([$a, $b])"),
    ("pyth.cat([$a, $b], -1)", "np.concatenate([$a, $b], -1)"),
    ("$a.flip(-1)", "$a[..., ::-1].copy()"),
    ("$a[$rows]", ""),
    ("$a[..., $columns]", ""),
    ("$a[$mask]", ""),
    ("$a.argsort(dim=-1, stable=True)", "$a.argsort(-1, 'stable')"),
]
COUNTS = (1, 7, 100, 1000, 10_007, 100_003, 1_000_003, 10_000_019)


def laid_out(layout: str, count: int, dtype: str) -> Array:
    side = max(round(count**0.5), 1)
    if layout.startswith("rows of "):
        length = int(layout.removeprefix("rows of "))
        return values((max(count // length, 1), length), dtype)
    return {
        "vector": lambda: values(count, dtype),
        "odd offset": lambda: values(count, dtype, offset=1),
        "every third": lambda: values(3 * count, dtype)[::3],
        "square": lambda: values((side, side), dtype),
        "transposed": lambda: values((side, side + 1), dtype).T,
        "cropped": lambda: values((side, side + 9), dtype)[:, 4:-5],
        "3 long rows": lambda: values((3, max(count // 3, 1)), dtype),
        "3 of 4 columns": lambda: values((max(count // 3, 1), 4), dtype)[:, :3],
        "6 dimensions": lambda: values((max(round(count ** (1 / 6)), 1),) * 6, dtype).transpose(
            0, 2, 1, 5, 3, 4
        ),
    }[layout]()


LAYOUTS = (
    "vector", "odd offset", "every third", "square", "transposed", "cropped", "3 long rows",
    "3 of 4 columns", "6 dimensions", "rows of 2", "rows of 5", "rows of 19",
)  # fmt: skip


def work_for(operation: tuple[str, str], layout: str, count: int, dtype: str) -> Work:
    rng = np.random.default_rng(0)
    arrays = {name: laid_out(layout, count, dtype) for name in "ab" if f"${name}" in operation[0]}
    for array in arrays.values():
        array += 1
    shape = arrays["a"].shape
    extras: dict[str, Callable[[], Any]] = {
        "c": lambda: values(shape, dtype),
        "mask": lambda: rng.random(shape) < 0.5,
        "rows": lambda: rng.integers(shape[0], size=shape[:1]),
        "columns": lambda: rng.integers(shape[-1], size=shape[-1:]),
    }
    arrays |= {name: make() for name, make in extras.items() if f"${name}" in operation[0]}
    timed = work(operation[0], operation[1], **arrays)
    theirs, numpys = (eval(timed.statements[who], timed.names) for who in ("torch", "numpy"))
    if isinstance(numpys, np.ndarray) and theirs.is_contiguous() > numpys.flags.c_contiguous:
        del timed.statements["numpy"]  # it leaves the elements in another order, which is less work
    return timed


def name_of(operation: tuple[str, str], layout: str, count: int, dtype: str) -> str:
    return f"{operation[0].replace('$', '')}, {layout}, {count}, {dtype}"


def rough_ratio(timed: Work) -> float:
    """Quick, and noisy. A case that looks slow is then measured with care."""
    seconds = {}
    for who, statement in timed.statements.items():
        timer = timeit.Timer(statement, globals=timed.names)
        once = timer.timeit(1)
        calls = int(1e-4 / once) + 1
        seconds[who] = min(timer.repeat(1 if once > 0.01 else 4, calls)) / calls
    ours = seconds.pop("pyth")
    return min(seconds.values()) / ours


def ratios(options: argparse.Namespace) -> Iterator[float]:
    cases = list(itertools.product(OPERATIONS, LAYOUTS, options.counts, TYPES))
    random.Random(options.seed).shuffle(cases)
    named = ((name_of(*case), case) for case in cases)
    wanted = (pair for pair in named if all(word in pair[0] for word in options.words))
    for name, case in itertools.islice(wanted, options.cases):
        with contextlib.suppress(TypeError, RuntimeError):  # such as the mean of integers
            timed = work_for(*case)
            ratio = rough_ratio(timed)
            if ratio < FLOOR:
                timing = measure(timed, rounds=2)
                ratio = timing.ratio
                if ratio < FLOOR:
                    times = [f"{who} {duration(time)}" for who, time in timing.seconds.items()]
                    print(f"{ratio:.2f}  {name:<64}", *times, sep="  ", flush=True)
            yield ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="take the cases whose name holds them all")
    parser.add_argument("--cases", "--cells", type=int, default=2000)
    parser.add_argument("--counts", type=int, nargs="+", default=COUNTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    pyth.set_num_threads(options.threads)
    torch.set_num_threads(options.threads)
    warnings.simplefilter("ignore")
    found = list(ratios(options))
    print(
        f"{len(found)} cases: geometric mean {statistics.geometric_mean(found):.2f}, "
        f"{sum(ratio < FLOOR for ratio in found)} under {FLOOR}, worst {min(found):.2f}"
    )


if __name__ == "__main__":
    main()
