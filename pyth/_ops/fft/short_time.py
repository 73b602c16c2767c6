"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import pyth
from pyth._core.arguments import as_bool, as_int, check_choice, require_tensor
from pyth._core.declare import operation
from pyth._core.options import require_cpu

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyth import Tensor

PAD_MODES = "reflect", "constant", "replicate", "circular"
MIN_ENVELOPE = 1e-11


def positive(value: int | None, name: str, default: int | None = None) -> int:
    number = as_int(default if value is None else value, "stft", name)
    if number < 1:
        raise ValueError(f"{name} must be at least 1, got {number}")
    return number


def flag(value: bool | None, name: str, default: bool | None = None) -> bool:
    return as_bool(default if value is None else value, "stft", name)


def read_framing(
    n_fft: int, hop_length: int | None, win_length: int | None
) -> tuple[int, int, int]:
    size = positive(n_fft, "n_fft")
    width = positive(win_length, "win_length", size)
    if width > size:
        raise ValueError(f"win_length must be at most n_fft, got {width} and {size}")
    return size, positive(hop_length, "hop_length", size // 4), width


def require_host(tensor: Tensor, name: str) -> None:
    if require_tensor(tensor, "stft", name).is_sparse or tensor.is_quantized:
        raise TypeError(
            f"{name} must be dense, not {'sparse' if tensor.is_sparse else 'quantized'}"
        )
    if tensor.is_cuda:
        require_cpu(tensor.device, "stft")


def with_zeros(signal: Tensor, before: int, after: int) -> Tensor:
    if before == after == 0:
        return signal
    batch = signal.shape[:-1]
    edges = signal.new_zeros((*batch, before)), signal.new_zeros((*batch, after))
    return pyth.cat([edges[0], signal, edges[1]], -1)


def padded(signal: Tensor, count: int, mode: str) -> Tensor:
    """With `count` more samples at each end."""
    if mode == "constant" or count == 0:
        return with_zeros(signal, count, count)
    length = signal.size(-1)
    if length < (least := {"reflect": count + 1, "circular": count, "replicate": 1}[mode]):
        raise ValueError(
            f"padding by {count} in mode {mode!r} takes at least {least} samples, "
            f"got shape {tuple(signal.shape)}"
        )
    if mode == "reflect":
        before, after = signal[..., 1 : count + 1].flip(-1), signal[..., -count - 1 : -1].flip(-1)
    elif mode == "circular":
        before, after = signal[..., -count:], signal[..., :count]
    else:
        shape = (*signal.shape[:-1], count)
        before, after = signal[..., :1].expand(shape), signal[..., -1:].expand(shape)
    return pyth.cat([before, signal, after], -1)


def full_window(window: Tensor | None, width: int, size: int, like: Tensor) -> Tensor:
    """In the middle of `size` samples, and in at least single precision."""
    if window is None:
        window = like.real.new_ones(width)
    require_host(window, "window")
    if window.shape != (width,):
        raise ValueError(
            f"window must have shape ({width},), as win_length is {width}, "
            f"got {tuple(window.shape)}"
        )
    window = window.to(pyth.promote_types(window.dtype, pyth.float32))
    return with_zeros(window, (size - width) // 2, (size - width + 1) // 2)


@operation(method=True, composite=True)
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """Return the spectra of windowed frames of a signal, or of a batch: (batch, frequency, frame).

    Frames have `n_fft` samples, and are `hop_length` apart, or a quarter of that by default.
    `center` pads the signal so that frame t is centred on sample t * `hop_length`. Real input needs
    `return_complex=True`; False gives the real and imaginary parts in a last dimension.
    """
    require_host(input, "input")
    if not (input.is_floating_point() or input.is_complex()):
        raise TypeError(f"input must hold floats or complex numbers, got {input.dtype}")
    if input.ndim not in (1, 2):
        raise ValueError(f"expected a signal or a batch of them, got shape {tuple(input.shape)}")
    size, hop, width = read_framing(n_fft, hop_length, win_length)
    norm = "ortho" if flag(normalized, "normalized") else None
    signal = input
    if flag(center, "center"):
        check_choice(pad_mode, PAD_MODES, "stft", "pad_mode")
        if align_to_window is not None:
            raise ValueError(f"align_to_window needs center=False, got {align_to_window!r:.80}")
        signal = padded(input, size // 2, pad_mode)
    if size > signal.size(-1):
        raise ValueError(f"n_fft is {size}, which is too long for shape {tuple(input.shape)}")
    if flag(align_to_window, "align_to_window", False):
        signal = with_zeros(signal, (size - width) // 2, (size - width + 1) // 2)

    frames = signal.unfold(-1, size, hop)
    if window is not None or width < size:
        frames = frames * full_window(window, width, size, input)
    is_complex = frames.is_complex()
    if return_complex is None and not is_complex:
        raise ValueError(f"return_complex must be given for real input, as {input.dtype} is")
    as_complex = flag(return_complex, "return_complex", True)
    if not flag(onesided, "onesided", not is_complex):
        spectra = pyth.fft.fft(frames, None, -1, norm).mT
    elif is_complex:
        raise ValueError(f"onesided needs a real input and window, but they give {frames.dtype}")
    else:
        spectra = pyth.fft.rfft(frames, None, -1, norm).mT
    return spectra if as_complex else pyth.view_as_real(spectra)


@operation(module=None)
def overlap_add(frames: Tensor, hop: int) -> Tensor:
    """The sum of the rows, each `hop` samples later than the one before."""
    *batch, count, size = frames.shape
    total = frames.new_zeros((*batch, size + hop * (count - 1)))
    places = total.unfold(-1, size, hop)
    # Neither a row nor a block of `hop` columns overlaps itself, so take whichever are fewer.
    dim, step = (-2, 1) if count * hop < size else (-1, hop)
    for place, part in zip(places.split(step, dim), frames.split(step, dim), strict=True):
        place.add_(part)
    return total


@operation(method=True, composite=True)
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """Return the signal that has this `stft` with the same arguments, by overlap-add.

    `length` cuts it or pads it with zeros. The windows must leave no sample uncovered.
    """
    require_host(input, "input")
    if not input.is_complex():
        raise TypeError(f"input must be complex, as from return_complex=True, got {input.dtype}")
    if input.ndim not in (2, 3) or input.size(-1) == 0:
        raise ValueError(
            f"expected shape (frequency, frame) or a batch of such, got {tuple(input.shape)}"
        )
    size, hop, width = read_framing(n_fft, hop_length, win_length)
    if hop > width:
        raise ValueError(f"hop_length must be at most win_length, got {hop} and {width}")
    is_onesided = flag(onesided, "onesided", input.size(-2) != size)
    if input.size(-2) != (bins := size // 2 + 1 if is_onesided else size):
        raise ValueError(
            f"expected {bins} frequencies for n_fft={size} and onesided={is_onesided}, "
            f"got shape {tuple(input.shape)}"
        )
    window = full_window(window, width, size, input)
    as_complex = flag(return_complex, "return_complex")
    if as_complex and is_onesided:
        raise ValueError("a one-sided spectrum has a real signal, so return_complex must be False")
    if window.is_complex() and not as_complex:
        raise ValueError(f"a window of {window.dtype} needs return_complex=True")
    norm = "ortho" if flag(normalized, "normalized") else None
    start = size // 2 if flag(center, "center") else 0
    count = input.size(-1)
    length = positive(length, "length", size + hop * (count - 1) - 2 * start)

    kept = slice(start, start + length)
    envelope = overlap_add((window * window).expand(count, size), hop)[kept]
    if (least := envelope.detach().abs().min().item()) < MIN_ENVELOPE:
        raise RuntimeError(
            f"the squared windows add up to only {least:.3g} at some sample, which is lost; "
            f"use a shorter hop_length than {hop}, another window, or center=True"
        )
    frames = (pyth.fft.ifft if as_complex else pyth.fft.irfft)(input.mT, size, -1, norm)
    is_wider = pyth.promote_types(frames.dtype, window.dtype) is not frames.dtype
    frames = frames * window if is_wider or window.requires_grad else frames.mul_(window)
    signal = overlap_add(frames, hop)[..., kept] / envelope
    return with_zeros(signal, 0, length - signal.size(-1))
