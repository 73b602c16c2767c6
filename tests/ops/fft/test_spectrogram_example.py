"""examples/spectrogram.py, on the kinds of WAV file that people have."""

import runpy
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "spectrogram.py"
PCM, FLOAT, MU_LAW, EXTENSIBLE = 1, 3, 7, 0xFFFE


@pytest.fixture(scope="module")
def example():
    pytest.importorskip("scipy"), pytest.importorskip("matplotlib")
    return runpy.run_path(str(EXAMPLE))


def wav(sound, rate, bits=16, tag=PCM, extensible=False):
    """The bytes of a file, and the values that they hold. `sound` has a column for each channel."""
    if tag == FLOAT:
        sound = sound.astype(f"<f{bits // 8}")
        data = sound.tobytes()
    else:
        levels = np.round(sound * 2 ** (bits - 1)).astype("<i8")
        sound = levels / 2 ** (bits - 1)
        data = (levels + 128 * (bits == 8)).reshape(-1, 1).view("u1")[:, : bits // 8].tobytes()
    channels, block = sound.shape[1], sound.shape[1] * bits // 8
    first = EXTENSIBLE if extensible else tag
    header = struct.pack("<HHIIHH", first, channels, rate, rate * block, block, bits)
    if extensible:
        header += struct.pack("<HHII", 22, bits, 0, tag) + bytes.fromhex("00001000800000aa00389b71")
    chunks = (b"fmt ", header), (b"bext", b"note"), (b"data", data)
    body = b"".join(name + struct.pack("<I", len(part)) + part for name, part in chunks)
    return b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body, sound.astype(float)


def chirp(count, channels=1):
    phase = np.linspace(0, 1, count)[:, None] ** 2 * count * np.arange(1, channels + 1) / 2
    return 0.8 * np.sin(phase)


def in_pytorch(torch, sound, rate):
    width = round(rate / 40)
    size = 2 ** int(np.log2(width) + 1)
    window = torch.hann_window(width, dtype=torch.float64)
    spectra = torch.tensor(sound.mean(1)).stft(
        size, round(rate / 100), width, window, pad_mode="constant", return_complex=True
    )
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + rate / 1400), 66) / 2595) - 1)
    bins = np.arange(size // 2 + 1) * rate / size
    weights = np.array([np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in range(64)])
    return 10 * (torch.tensor(weights) @ spectra.abs() ** 2).clamp(min=1e-10).log10()


@pytest.mark.parametrize(
    ("sound", "rate", "encoding"),
    [
        (chirp(4001), 8000, (8,)),
        (chirp(9000, 2), 44_100, (16,)),
        (chirp(9000, 2), 48_000, (24,)),
        (chirp(9000, 6), 96_000, (24, PCM, True)),
        (chirp(5000), 11_025, (32,)),
        (chirp(5000, 2), 16_000, (32, FLOAT, True)),
        (chirp(5000), 22_050, (64, FLOAT)),
        (np.full((1, 2), 0.5), 16_000, (16,)),
        (np.zeros((900, 1)), 16_000, (16,)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_it_equals_pytorch(sound, rate, encoding, example, torch, tmp_path):
    data, sound = wav(sound, rate, *encoding)
    (tmp_path / "in.wav").write_bytes(data)
    found = example["log_mel"](*example["read_mono"](tmp_path / "in.wav"))
    np.testing.assert_allclose(found.numpy(), in_pytorch(torch, sound, rate), rtol=0, atol=1e-4)


@pytest.fixture
def run(example, tmp_path, monkeypatch):
    def run(data):
        if data is not None:
            (tmp_path / "in.wav").write_bytes(data)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["spectrogram.py", "in.wav"])
        example["main"]()
        return (tmp_path / "spectrogram.png").read_bytes()

    return run


@pytest.mark.parametrize("sound", [chirp(8000, 2), np.zeros((1, 1))], ids=["stereo", "one sample"])
def test_it_writes_an_image(sound, run):
    assert run(wav(sound, 8000)[0]).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"ID3 and then an MP3", "not understood"),
        (wav(chirp(9), 8000)[0][:7], "header is incomplete"),
        (wav(chirp(0), 8000)[0], "0 samples"),
        (wav(chirp(9), 8000, 8, MU_LAW)[0], "MULAW"),
        (wav(chirp(9) * np.nan, 8000, 32, FLOAT)[0], "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_gets_a_message(data, cause, run):
    with pytest.raises(SystemExit, match=rf"cannot use in\.wav: .*{cause}"):
        run(data)
