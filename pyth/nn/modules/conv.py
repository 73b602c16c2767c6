"""Convolutional layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Tensor
from pyth._core.arguments import check_choice
from pyth.nn import functional as F
from pyth.nn import init
from pyth.nn.modules.module import Module
from pyth.nn.modules.utils import Ints, _ntuple
from pyth.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")
_CONVOLUTIONS = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
_TRANSPOSES = {1: F.conv_transpose1d, 2: F.conv_transpose2d, 3: F.conv_transpose3d}


class _ConvNd(Module):
    """The settings and parameters of any convolution."""

    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: str | tuple[int, ...],
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"groups must be positive, and divide both in_channels ({in_channels}) and "
                f"out_channels ({out_channels}), got {groups}"
            )
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ValueError(f"padding must be 'valid', 'same' or ints, got {padding!r}")
        if padding == "same" and set(stride) != {1}:
            raise ValueError(f"padding='same' needs a stride of 1, got {stride}")
        modes = _PADDING_MODES[:1] if transposed else _PADDING_MODES
        check_choice(padding_mode, modes, type(self).__name__, "padding_mode")

        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.padding_mode = padding, padding_mode
        self.transposed, self.output_padding = transposed, output_padding
        whole, grouped = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        weight = pyth.empty((whole, grouped // groups, *kernel_size), device=device, dtype=dtype)
        self.weight = Parameter(weight)
        self.register_parameter("bias", Parameter(weight.new_empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly within `1 / sqrt(fan_in)` of 0."""
        init.kaiming_uniform_(self.weight, math.sqrt(5))
        fan_in = math.prod(self.weight.shape[1:])
        if self.bias is not None and fan_in:
            init.uniform_(self.bias, -1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))
        elif self.bias is not None:
            init.zeros_(self.bias)

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        """The padding as `pad` takes it, under the name that subclasses use."""
        if not isinstance(self.padding, str):
            totals = [2 * amount for amount in self.padding]
        else:
            spans = zip(self.kernel_size, self.dilation, strict=True)
            totals = [(k - 1) * d if self.padding == "same" else 0 for k, d in spans]
        return [part for total in totals[::-1] for part in (total // 2, total - total // 2)]

    def __getstate__(self) -> dict[str, Any]:
        """With the padding that PyTorch needs to run a saved layer."""
        padding = self._reversed_padding_repeated_twice
        return super().__getstate__() | {"_reversed_padding_repeated_twice": padding}

    def extra_repr(self) -> str:
        settings = {
            "kernel_size": (self.kernel_size, None),
            "stride": (self.stride, None),
            "padding": (self.padding, (0,) * len(self.padding)),
            "dilation": (self.dilation, (1,) * len(self.dilation)),
            "output_padding": (self.output_padding, (0,) * len(self.output_padding)),
            "groups": (self.groups, 1),
            "bias": (self.bias is not None, True),
            "padding_mode": (self.padding_mode, "zeros"),
        }
        shown = [f"{name}={value}" for name, (value, usual) in settings.items() if value != usual]
        return ", ".join([str(self.in_channels), str(self.out_channels), *shown])


class _Conv(_ConvNd):
    """A convolution whose subclass gives the dimensions."""

    _dims: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: str | Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        each = _ntuple(self._dims)
        amounts = padding if isinstance(padding, str) else each(padding)
        sizes = each(kernel_size), each(stride), amounts, each(dilation)
        super().__init__(
            in_channels,
            out_channels,
            *sizes,
            False,
            each(0),
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: str | Ints = self.padding
        if self.padding_mode != "zeros":
            input = F.pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
            padding = 0
        convolve = _CONVOLUTIONS[self._dims]
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    """A transposed convolution whose subclass gives the dimensions."""

    _dims: int
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        each = _ntuple(self._dims)
        sizes = each(kernel_size), each(stride), each(padding), each(dilation)
        super().__init__(
            in_channels, out_channels, *sizes, True, each(output_padding), groups, bias,
            padding_mode, device, dtype,
        )  # fmt: skip

    # It has PyTorch's name and parameters, since subclasses call it.
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """The `output_padding` that gives a size, which may include the batch and the channels."""
        if output_size is None:
            return self.output_padding
        dims = num_spatial_dims
        if len(output_size) not in (dims, input.ndim):
            raise ValueError(
                f"output_size must have {dims} or {input.ndim} entries, got {output_size}"
            )
        settings = kernel_size, stride, padding, dilation or (1,) * dims
        sizes = zip(input.shape[-dims:], *settings, strict=True)
        least = [(n - 1) * s - 2 * pad + d * (k - 1) + 1 for n, k, s, pad, d in sizes]
        extra = [n - low for n, low in zip(output_size[-dims:], least, strict=True)]
        if not all(0 <= added < s for added, s in zip(extra, stride, strict=True)):
            most = tuple(low + s - 1 for low, s in zip(least, stride, strict=True))
            raise ValueError(
                f"for an input of shape {tuple(input.shape)}, output_size must be from "
                f"{tuple(least)} to {most}, got {tuple(output_size)}"
            )
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self._output_padding(
            input,
            output_size,
            self.stride,
            self.padding,
            self.kernel_size,
            self._dims,
            self.dilation,
        )
        settings = self.stride, self.padding, extra, self.groups, self.dilation
        return _TRANSPOSES[self._dims](input, self.weight, self.bias, *settings)


class Conv1d(_Conv):
    """Apply `conv1d` to signals of shape `(N, C, L)`, or to one without `N`."""

    _dims = 1


class Conv2d(_Conv):
    """Apply `conv2d` to images of shape `(N, C, H, W)`, or to one without `N`."""

    _dims = 2


class Conv3d(_Conv):
    """Apply `conv3d` to volumes of shape `(N, C, D, H, W)`, or to one without `N`."""

    _dims = 3


class ConvTranspose1d(_ConvTransposeNd):
    """Apply `conv_transpose1d`. A call's `output_size` picks among the sizes a stride allows."""

    _dims = 1


class ConvTranspose2d(_ConvTransposeNd):
    """Apply `conv_transpose2d`. A call's `output_size` picks among the sizes a stride allows."""

    _dims = 2


class ConvTranspose3d(_ConvTransposeNd):
    """Apply `conv_transpose3d`. A call's `output_size` picks among the sizes a stride allows."""

    _dims = 3
