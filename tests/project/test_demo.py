"""The demo, on the kinds of file that people have."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import child_environment, noise

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def demo(path):
    command = [sys.executable, DEMO, path]
    return subprocess.run(
        command, env=child_environment(), capture_output=True, text=True, timeout=60
    )


def assert_agrees(path, shape):
    done = demo(path)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"of size {shape}" in done.stdout.splitlines()[1]
    assert done.stdout.count("equal") == 5


@pytest.mark.parametrize(
    "array",
    [
        np.float64([np.nan, 1e300, 0]),
        np.asfortranarray(noise(60, "int16").reshape(3, 4, 5).astype(">i2")),
        np.zeros((0, 3), bool),
        np.arange(6, dtype="uint16").reshape(2, 3),
    ],
    ids=["special values", "swapped and column-major", "empty", "a type that pyth lacks"],
)
def test_arrays(array, tmp_path):
    np.save(tmp_path / "data.npy", array)
    assert_agrees(tmp_path / "data.npy", array.shape)


@pytest.mark.parametrize(
    ("mode", "channels"), [("RGB", (3,)), ("P", (4,)), ("1", ()), ("I;16", ())]
)
def test_images(mode, channels, tmp_path):
    pytest.importorskip("PIL.Image").new(mode, (30, 20), 1).save(tmp_path / "photo.png")
    assert_agrees(tmp_path / "photo.png", (20, 30, *channels))


@pytest.mark.parametrize("name", ["missing.png", "text.npy", "text.jpg"])
def test_a_file_that_cannot_be_read_gets_a_message(name, tmp_path):
    if name.startswith("text"):
        (tmp_path / name).write_text("not what its name says")
    done = demo(tmp_path / name)
    assert done.returncode == 1
    assert done.stderr.startswith(f"cannot use {tmp_path / name}: ")
