"""Builds and runs legacy.c, which times Torch7's C functions beside the engine."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

import pyth

HERE = Path(__file__).resolve().parent


def main() -> None:
    library = Path(pyth.get_library())
    flags = ["-O2", "-Wall", "-Wextra", f"-I{pyth.get_include()}", f"-I{HERE.parent}/th/src"]
    linking = [str(library), f"-Wl,-rpath,{library.parent}", "-lm"]
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/legacy"
        subprocess.run(["cc", *flags, HERE / "legacy.c", *linking, "-o", program], check=True)
        subprocess.run([program], check=True)


if __name__ == "__main__":
    main()
