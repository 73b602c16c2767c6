"""Layers that turn images into columns of patches, and back."""

from __future__ import annotations

from pyth import Tensor
from pyth.nn import functional as F
from pyth.nn.modules.module import Module
from pyth.nn.modules.utils import Ints, describe

__all__ = ["Fold", "Unfold"]


class _Patches(Module):
    def __init__(
        self,
        kernel_size: Ints,
        dilation: Ints = 1,
        padding: Ints = 0,
        stride: Ints = 1,
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def extra_repr(self) -> str:
        return describe(self, "kernel_size", "dilation", "padding", "stride")


class Unfold(_Patches):
    """Return each patch of the images as a column."""

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(_Patches):
    """Add columns of patches into images of `output_size`."""

    def __init__(
        self,
        output_size: Ints,
        kernel_size: Ints,
        dilation: Ints = 1,
        padding: Ints = 0,
        stride: Ints = 1,
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        settings = self.kernel_size, self.dilation, self.padding, self.stride
        return F.fold(input, self.output_size, *settings)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, {super().extra_repr()}"
