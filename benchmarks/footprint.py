"""Prints what `import pyth` costs beside `import numpy`, each in fresh interpreters, in turns."""

from __future__ import annotations

import compileall
import statistics
import subprocess
import sys

import numpy

import pyth

ROUNDS = 15
PROBE = """
import time
def resident():
    return int(open("/proc/self/statm").read().split()[1])
pages, start = resident(), time.perf_counter()
import {module}
seconds, pages = time.perf_counter() - start, resident() - pages
import mmap
print(seconds * 1e3, pages * mmap.PAGESIZE / 1e6)
"""


def probe(module: str) -> list[float]:
    output = subprocess.check_output([sys.executable, "-c", PROBE.format(module=module)])
    return [float(word) for word in output.split()]


def main() -> None:
    for package in (pyth, numpy):
        compileall.compile_dir(package.__path__[0], quiet=1)  # as installing it does
    rounds = [{module: probe(module) for module in ("pyth", "numpy")} for _ in range(ROUNDS)]
    for module in rounds[0]:
        time, memory = (statistics.median(run[module][i] for run in rounds) for i in range(2))
        print(f"import {module:<6}{time:7.1f} ms{memory:7.1f} MB resident")


if __name__ == "__main__":
    main()
