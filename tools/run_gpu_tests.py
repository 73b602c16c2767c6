"""Runs each file of tests/cuda/gpu in its own process, since a CUDA error sticks to a process.

It tests whichever pyth this Python imports, and needs pytest but none of its plugins. Arguments
that it does not know go to pytest.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "cuda" / "gpu"
NO_TESTS_CHOSEN, TIMED_OUT = 5, 124

FIRST_PRODUCT = """
import pyth, torch
a = pyth.ones(2, 2, device="cuda")
assert (a @ a + 1).tolist() == [[3, 3], [3, 3]]
print(f"{pyth.cuda.get_device_name()}, {pyth.__file__}, PyTorch {torch.__version__}")
"""


def run(title: str, arguments: list[str], seconds: int) -> int:
    # From the tests' folder, a checkout's source does not shadow an installed wheel.
    command = ["timeout", "--kill-after=10", str(seconds), sys.executable, "-u", *arguments]
    done = subprocess.run(command, cwd=FOLDER, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    note = f"\nstopped after {seconds} s" if done.returncode == TIMED_OUT else ""
    print(f"== {title}\n{done.stdout.decode(errors='replace').rstrip()}{note}", flush=True)
    return done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=int, default=480, help="the limit for each file")
    options, rest = parser.parse_known_args()
    if run("a first product", ["-c", FIRST_PRODUCT], options.seconds) != 0:
        sys.exit("the first product failed, so no test was run")

    def run_file(name: str) -> int:
        return run(name, ["-m", "pytest", "-q", "-pno:cacheprovider", name, *rest], options.seconds)

    names = sorted(path.name for path in FOLDER.glob("test_*.py"))
    with ThreadPoolExecutor(options.jobs) as pool:
        statuses = dict(zip(names, pool.map(run_file, names), strict=True))
    failed = [name for name, status in statuses.items() if status not in (0, NO_TESTS_CHOSEN)]
    if failed or 0 not in statuses.values():
        sys.exit(f"failed: {' '.join(failed)}" if failed else "no test was chosen")


if __name__ == "__main__":
    main()
