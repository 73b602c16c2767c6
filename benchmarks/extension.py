"""Prints what the error check adds to a TH call made from Cython."""

from __future__ import annotations

import ctypes
import importlib
import tempfile

import pyximport
from harness import Work, measure

import pyth

CALLS = 100_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pyximport.install(build_dir=folder, setup_args={"include_dirs": [pyth.get_include()]})
        calls = importlib.import_module("checked_call")
    function = ctypes.CDLL(pyth.get_library()).THFloatTensor_nElement
    names = {
        "calls": calls,
        "t": pyth.FloatTensor(4),
        "address": ctypes.cast(function, ctypes.c_void_p).value,
    }
    statements = {"pyth": f"calls.checked(t, {CALLS})", "bare": f"calls.bare(t, {CALLS}, address)"}
    seconds = measure(Work(statements, names), rounds=25).seconds
    checked, bare = (seconds[who] / CALLS * 1e9 for who in statements)
    print(
        f"a checked call {checked:.1f} ns, a bare one {bare:.1f} ns: {checked - bare:.1f} ns more"
    )


if __name__ == "__main__":
    main()
