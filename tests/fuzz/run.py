"""Fuzzes one parser under the address and undefined-behaviour sanitizers.

    python tests/fuzz/run.py t7 --minutes 20            # --help lists the other parsers
    python tests/fuzz/run.py t7 --seeds ~/models        # adds your own small files as seeds
    python tests/fuzz/run.py t7 --replay build/fuzz/t7/crash-1234

It needs a built checkout (`make test`), clang with its runtimes (Debian's `libclang-rt-dev`) and,
for those in Python, `pip install atheris`. After `make peers`, PyTorch writes more seeds.
Options that start with one dash go to libFuzzer.

A run stops at its first finding: a crash, a sanitizer's report, an exception other than
`FormatError`, an internal error behind one, or an input that passes the caps on time and memory.
The input is written to build/fuzz/NAME, where the corpus also stays for the next run. Make each
finding a test in tests/serialization or tests/c.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path += [str(FOLDER.parent), str(FOLDER.parents[1] / "tools")]

import instrumented  # noqa: E402
import seeds  # noqa: E402

CAPS = ["-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=256"]


def python_command(name):
    atheris = importlib.util.find_spec("atheris")
    if atheris is None:
        sys.exit(f"fuzzing {name} needs `pip install atheris`")
    package = instrumented.package(name)
    os.environ.update(
        LD_PRELOAD=str(Path(atheris.origin).parents[1] / "asan_with_fuzzer.so"),
        # Python frees little at exit, and allocates too often to record each caller.
        ASAN_OPTIONS="detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16",
        # The .t7 parser reads Python's buffers, so the sanitizer must see where they end.
        PYTHONMALLOC="malloc" if name == "t7" else "pymalloc",
        PYTHONPATH=os.pathsep.join([str(package), *sys.path]),
    )
    return [sys.executable, FOLDER / "under_atheris.py", name]


def write_pytorch_seeds(folder):
    """Once only, since PyTorch is slow to import."""
    if not folder.exists() and importlib.util.find_spec("torch"):
        import written_by_pytorch

        folder.mkdir()
        for number, data in enumerate(written_by_pytorch.checkpoints()):
            (folder / f"{number}.pt").write_bytes(data)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=seeds.MAKERS)
    parser.add_argument("--minutes", type=float, default=20, help="by the clock")
    parser.add_argument("--seeds", type=Path, action="append", default=[], metavar="FOLDER")
    parser.add_argument("--replay", type=Path, metavar="INPUT")
    options, for_libfuzzer = parser.parse_known_args()

    name, work = options.name, instrumented.BUILD / options.name
    in_c = (FOLDER / f"{name}.c").exists()
    command = [instrumented.program(name)] if in_c else python_command(name)
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    if name == "checkpoints":
        write_pytorch_seeds(work / "pytorch")
    for number, seed in enumerate(seeds.seeds_of(name, [work / "pytorch", *options.seeds])):
        (work / "corpus" / f"seed-{number}").write_bytes(seed)
    command += [*CAPS, f"-max_len={seeds.LONGEST}", f"-max_total_time={options.minutes * 60:.0f}"]
    command += [f"-artifact_prefix={work}/", "-print_final_stats=1", "-use_value_profile=1"]
    os.execv(command[0], [*command, *for_libfuzzer, options.replay or work / "corpus"])


if __name__ == "__main__":
    main()
