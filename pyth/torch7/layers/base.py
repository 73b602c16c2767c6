"""The table of classes, and what their families have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from . import library

if TYPE_CHECKING:
    import pyth as torch
    from pyth import Tensor, nn
    from pyth.nn import functional as F
    from pyth.torch7._saved_layer import Source
else:
    torch, Tensor, nn, F = library, library.Tensor, library.nn, library.nn.functional

__all__ = ["F", "Tensor", "nn", "torch"]

Builder = TypeVar("Builder", bound=Callable[..., Any])
BUILDERS: dict[str, Callable[[Source], Any]] = {}


def builds(names: str) -> Callable[[Builder], Builder]:
    """Make a class or a function the builder of some classes. The default package is `nn`."""

    def register(builder: Builder) -> Builder:
        for name in names.split():
            BUILDERS[name.removeprefix(".") if "." in name else f"nn.{name}"] = builder
        return builder

    return register


class Layer(nn.Module):
    """A layer that PyTorch lacks."""

    def __init__(self, saved: Source) -> None:
        super().__init__()
        self.read(saved)

    def read(self, saved: Source) -> None:
        """Take its settings and tensors from the saved layer."""

    def extra_repr(self) -> str:
        shown = (bool, int, float, str, tuple)
        names = [name for name in vars(self) if name[0] != "_" and name != "training"]
        values = {name: getattr(self, name) for name in names}
        return ", ".join(
            f"{key}={value!r}" for key, value in values.items() if type(value) in shown
        )


class Container(Layer):
    """A layer with children, which are indexed from 0."""

    def __init__(self, saved: Source) -> None:
        super().__init__(saved)
        for name, part in saved.parts().items():
            self.add_module(name, part)
        if not self._modules:
            raise ValueError("it holds no layers")

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __getitem__(self, index: int) -> Any:
        return list(self._modules.values())[index]

    def __setitem__(self, index: int, module: nn.Module) -> None:
        self.add_module(list(self._modules)[index], module)


def uninitialized(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """A stock layer, without the initial values that would cost time and use up random numbers."""
    module = cls.__new__(cls)
    vars(module)["reset_parameters"] = lambda: None
    module.__init__(*args, **kwargs)
    del vars(module)["reset_parameters"]
    return module


def loaded(saved: Source, cls: Any, *args: Any, **kwargs: Any) -> Any:
    """A stock layer with the saved tensors."""
    module = uninitialized(cls, *args, **kwargs)
    for name, tensor in [*module.named_parameters(), *module.named_buffers()]:
        if name == "bias" and not saved.has_tensor(name):
            module.bias = None
        elif name != "num_batches_tracked":
            saved.register(module, name, tuple(tensor.shape))
    return module


def described(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return f"a list of {len(value)}"
    is_tensor = isinstance(value, Tensor)
    return f"a tensor of shape {tuple(value.shape)}" if is_tensor else type(value).__name__


def entries(layer: nn.Module, input: Any, count: int | None = None) -> list[Any]:
    """The input of a layer that takes a list."""
    if not isinstance(input, (list, tuple)) or count not in (None, len(input)):
        wanted = "a list" if count is None else f"a list of {count}"
        raise TypeError(f"{type(layer).__name__}: expected {wanted}, got {described(input)}")
    return list(input)


def shifted(dim: int, x: Tensor, sample_dims: int | None) -> int:
    """A dimension of a sample, in a tensor that may be a batch."""
    return dim + (dim >= 0 and x.dim() - 1 == sample_dims)


def at_least_1d(x: Tensor) -> Tensor:
    """Torch7 has no 0-dim tensors."""
    return x if x.dim() else x.unsqueeze(0)


def slices(x: Tensor, dim: int, writable: bool) -> list[Tensor]:
    """Autograd forbids writing to the results of `unbind`, but differentiates it faster."""
    parts = [x.select(dim, i) for i in range(x.shape[dim])] if writable else x.unbind(dim)
    return [at_least_1d(part) for part in parts]


def batched(function: Callable[[Tensor], Tensor], x: Tensor, sample_dims: int) -> Tensor:
    """Apply a function of batches to what may be one sample."""
    return function(x.unsqueeze(0)).squeeze(0) if x.dim() == sample_dims else function(x)


def shaped_like(layer: nn.Module, x: Tensor, first: Tensor) -> Tensor:
    """Pointwise layers never broadcast. They take any shapes with equal numbers of elements."""
    if x.shape == first.shape:
        return x
    if x.numel() != first.numel():
        shapes = f"{tuple(first.shape)} and {tuple(x.shape)}"
        raise ValueError(f"{type(layer).__name__}: shapes {shapes} differ in number of elements")
    return x.reshape(first.shape)


def joined(parts: list[Tensor], dim: int) -> Tensor:
    """Torch7 copied each into its place by element count, so sizes of 1 at the end may differ."""
    first = parts[0]
    if any(part.dim() != first.dim() for part in parts):
        dim %= first.dim()
        before, after = first.shape[:dim], first.shape[dim + 1 :]
        parts = [part.reshape(*before, part.shape[dim], *after) for part in parts]
    return torch.cat(parts, dim)


def root(x: Tensor, exponent: float) -> Tensor:
    """A power below 1. Its gradient at 0 is 0, or Lp pooling after a ReLU could not be trained."""
    if not x.requires_grad:
        return x.pow(exponent)
    is_zero = x == 0
    return x.masked_fill(is_zero, 1).pow(exponent).masked_fill(is_zero, 0)


@contextmanager
def numbered(layer: nn.Module, indices: Tensor, first: int, count: int) -> Iterator[None]:
    """Restates an error about indices from 0 in the caller's own numbers."""
    try:
        yield
    except (IndexError, RuntimeError, ValueError) as error:
        if not indices.numel():
            raise
        low, high, last = indices.min().item(), indices.max().item(), first + count - 1
        if first <= low and high <= last:
            raise
        raise IndexError(
            f"{type(layer).__name__}: indices must be from {first} to {last}, "
            f"got {high if first <= low else low}"
        ) from error
