"""Fourier transforms. The ratio is to `numpy.fft`; `--cases` shows that to PyTorch too."""

from __future__ import annotations

from dataclasses import replace

from rows import FLOOR, Array, Cases, row, values, work

Shape = tuple[int, ...]


def signal(shape: Shape, dtype: str) -> Array:
    array = values(shape, "float64").astype(dtype)
    return array + 1j * array[::-1] if array.dtype.kind == "c" else array


def transforms(*cases: tuple[str, Shape]) -> Cases:
    for call, shape in cases:
        is_real = call.startswith(("rfft", "ihfft"))
        for dtype in ("float32", "float64") if is_real else ("complex64", "complex128"):
            job = work(f"pyth.fft.{call}", f"np.fft.{call}", a=signal(shape, dtype))
            name = f"{call.replace('$a', ' x '.join(map(str, shape)))}, {dtype}"
            yield name, replace(job, references=("torch",))


def spectrogram() -> Cases:
    for length, size, hop in (160_000, 400, 160), (441_001, 2048, 512):
        frames = (
            f"np.lib.stride_tricks.sliding_window_view(np.pad($a, {size // 2}, 'reflect'), {size})"
        )
        job = work(
            f"pyth.stft($a, {size}, {hop}, window=$w, return_complex=True)",
            f"np.fft.rfft({frames}[::{hop}] * $w).T",
            a=values(length),
            w=values(size),
        )
        yield f"{length} samples, n_fft {size}", replace(job, references=("torch",))


CASES: dict[str, list[tuple[str, Shape]]] = {
    "short transforms": [("fft($a)", (16,)), ("rfft($a)", (1000,)), ("irfft($a)", (513,))],
    "long transforms": [("fft($a)", (1 << 18,)), ("rfft($a)", (1_000_000,))],
    "prime sizes": [("fft($a)", (10_007,)), ("rfft($a)", (201, 1009))],
    "batches of transforms": [
        ("fft($a)", (1024, 1024)),
        ("rfft($a)", (3001, 400)),
        ("irfft($a)", (1001, 257)),
        ("rfft($a, 1024)", (501, 700)),
    ],
    "transforms along other dimensions": [
        ("fft($a, None, 0)", (1024, 512)),
        ("rfft($a, None, 0)", (1000, 777)),
        ("fft($a, None, 1)", (2001, 64, 3)),
    ],
    "transforms in 2 and 3 dimensions": [
        ("fft2($a)", (512, 512)),
        ("rfft2($a)", (3, 480, 640)),
        ("irfft2($a)", (300, 251)),
        ("fftn($a)", (64, 64, 64)),
    ],
}

ROWS = [
    *(row("fft", name, 1, transforms, *cases) for name, cases in CASES.items()),
    row("fft", "stft", FLOOR, spectrogram),
]
