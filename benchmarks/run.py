"""Prints the fastest peer's time over pyth's for each row; above 1, pyth is faster."""

from __future__ import annotations

import argparse
import platform
import statistics
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from harness import LIMIT, Timing, duration, measure
from report import Result, chart, means, table
from rows import FLOOR

import pyth

FAMILIES = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("*_rows.py"))]
ROWS = [row for family in FAMILIES for row in family.ROWS]
CONTENDERS = ("pyth", "numpy", "torch", "torchfile", LIMIT)
LINE = "{:<42} {:>7} {:>9} {:>9} {:>9} {:>9} {:>9} {:>6} {:>6}  {}"


def print_line(name: str, threads: int, timing: Timing, target: float, note: str = "") -> None:
    times = [duration(timing.seconds[who]) if who in timing.seconds else "" for who in CONTENDERS]
    note = " ".join([*(f"{who}: {ratio:.2f}" for who, ratio in timing.references.items()), note])
    print(LINE.format(name, threads, *times, f"{timing.ratio:.2f}", target, note), flush=True)


def run_row(result: Result, threads: int, show_cases: bool) -> None:
    row, timings = result.row, {}
    for name, work in row.cases():
        timings[name] = measure(work, rounds=5 if name else work.rounds)
        if name and show_cases:
            print_line(f"  {name}", threads, timings[name], FLOOR)

    ratio = statistics.geometric_mean(timing.ratio for timing in timings.values())
    result.ratios.append(ratio)
    verdict = "" if ratio >= row.target else "SHORT"
    if len(timings) == 1:
        result.seconds = result.seconds or timings[""].seconds["pyth"]
        print_line(row.name, threads, timings[""], row.target, verdict)
        return
    worst = min(timings, key=lambda name: timings[name].ratio)
    note = f"worst: {worst}, {timings[worst].ratio:.2f} {verdict}"
    print(LINE.format(row.name, threads, *[""] * len(CONTENDERS), f"{ratio:.2f}", row.target, note))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose area or name holds one")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--cases", "--cells", action="store_true", help="show every case of a matrix"
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="and print the docs' table")
    options = parser.parse_args()
    rows = [
        row
        for row in ROWS
        if not options.words or any(word in f"{row.area} {row.name}" for word in options.words)
    ]
    if not rows or (options.chart and options.words):
        parser.error("--chart needs every row" if rows else f"no row matches {options.words}")

    print(
        f"pyth {pyth.__version__} ({pyth.get_instruction_set()}), NumPy {np.__version__}, "
        f"PyTorch {torch.__version__}, Python {platform.python_version()}, {platform.machine()}"
    )
    print(LINE.format("", "threads", *CONTENDERS, "ratio", "target", ""))
    results = [Result(row) for row in rows]
    for result in results:
        for threads in options.threads:
            pyth.set_num_threads(threads)
            torch.set_num_threads(threads)
            run_row(result, threads, options.cases)
    print("geometric mean:", *(f"{mean:.2f}" for mean in means(results)))
    if options.chart:
        print(table(results, options.threads))
        options.chart.write_text(chart(results, options.threads), "utf-8")


if __name__ == "__main__":
    main()
