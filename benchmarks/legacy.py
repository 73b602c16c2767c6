"""Builds and runs legacy.c, which times Torch7's C functions beside the engine.

`legacy.py tiny` times only the tiny calls.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import pyth

HERE = Path(__file__).resolve().parent


def main() -> None:
    library = Path(pyth.get_library())
    flags = ["-O2", "-Wall", "-Wextra", f"-I{pyth.get_include()}", f"-I{HERE.parent}/th/src"]
    linking = [str(library), f"-Wl,-rpath,{library.parent}", "-lm"]
    with tempfile.TemporaryDirectory() as folder:
        program, plain = f"{folder}/legacy", f"{folder}/plain.o"
        aligned = ["-falign-functions=64", "-falign-loops=64"]  # or the unit would vary by a third
        sources = [f"{HERE}/legacy.c", f"{HERE}/legacy_tiny.c", plain]
        subprocess.run(
            ["cc", "-O1", *aligned, "-c", HERE / "legacy_plain.c", "-o", plain], check=True
        )
        subprocess.run(["cc", *flags, f"-I{HERE}", *sources, *linking, "-o", program], check=True)
        subprocess.run([program, *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
