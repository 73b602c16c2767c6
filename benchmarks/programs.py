"""Runs programs under `pyth run` and on PyTorch, in turns: their start-up and their peak memory."""

from __future__ import annotations

import compileall
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from huggingface_hub import hf_hub_download
from network_rows import EXAMPLES, HERE, NETWORKS
from PIL import Image

ROUNDS = 7
RUNNERS = {"pyth": [sys.executable, "-m", "pyth", "run"], "torch": [sys.executable]}
TRAINING_PROBE = """
import re, sys, torch, networks
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1.024e-3
step = networks.TRAINING[sys.argv[1]]()
before = peak()
for _ in range(20):
    step()
print(peak(), peak() - before)
"""


def folder_of(model: str, *names: str) -> str:
    (folder,) = {os.path.dirname(hf_hub_download(model, name)) for name in names}
    return str(folder)


def seconds_to_first_line(command: list[str]) -> float:
    start = time.perf_counter()
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        assert process.stdout and process.stdout.readline(), f"{command} printed nothing"
        elapsed = time.perf_counter() - start
        process.stdout.read()
    return elapsed


def print_start_up(scratch: Path) -> None:
    """The models come from folders, so that the network is not timed."""
    text = "model.safetensors", "tokenizer.json"
    Image.effect_noise((640, 480), 50).save(scratch / "photo.jpg")
    programs = {
        "embed.py": ["--model", folder_of("sentence-transformers/all-MiniLM-L6-v2", *text)],
        "generate.py": ["--tokens", "1", "--model", folder_of("distilbert/distilgpt2", *text)],
        "classify.py": [
            *(str(scratch / "photo.jpg"), "--model", folder_of("timm/resnet18.a1_in1k", text[0])),
            *("--labels", folder_of("microsoft/resnet-50", "config.json")),
        ],
    }
    for name, arguments in programs.items():
        commands = [[*runner, str(EXAMPLES[0] / name), *arguments] for runner in RUNNERS.values()]
        rounds = [list(map(seconds_to_first_line, commands)) for _ in range(ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{name}, first result: {ours:.3f} s, PyTorch {theirs:.3f} s ({ours / theirs:.2f})")


def print_peak_memory(scratch: Path) -> None:
    (scratch / "probe.py").write_text(TRAINING_PROBE)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [HERE, *EXAMPLES]))}
    for name in NETWORKS.TRAINING:
        for who, runner in RUNNERS.items():
            command = [*runner, str(scratch / "probe.py"), name]
            whole, added = map(float, subprocess.check_output(command, env=environment).split())
            print(f"{name}, {who}: peak {whole:.0f} MB, of which training added {added:.0f} MB")


def main() -> None:
    for name in "pyth", "PIL", "safetensors", "tokenizers":
        compileall.compile_dir(import_module(name).__path__[0], quiet=1)  # as installing it does
    with tempfile.TemporaryDirectory() as scratch:
        print_peak_memory(Path(scratch))
        print_start_up(Path(scratch))


if __name__ == "__main__":
    main()
