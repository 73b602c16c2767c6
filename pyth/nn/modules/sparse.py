"""Tables of vectors that are looked up by index."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyth
from pyth import Tensor
from pyth._ops.embedding.lookup import read_padding_idx, require_table
from pyth.nn import functional as F
from pyth.nn import init
from pyth.nn.modules.module import Module
from pyth.nn.parameter import Parameter

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Embedding", "EmbeddingBag"]


class _Table(Module):
    max_norm: float | None
    norm_type: float
    scale_grad_by_freq: bool

    def _make_weight(
        self,
        shape: tuple[int, int],
        padding_idx: int | None,
        given: Tensor | None,
        device: Any,
        dtype: pyth.dtype | None,
        requires_grad: bool = True,
    ) -> None:
        name = type(self).__name__
        self.num_embeddings, self.embedding_dim = shape
        self.padding_idx = read_padding_idx(padding_idx, shape[0], name)
        if given is None:
            self.weight = Parameter(pyth.empty(shape, device=device, dtype=dtype), requires_grad)
            self.reset_parameters()
        elif given.shape == shape:
            self.weight = Parameter(given, requires_grad)
        else:
            raise ValueError(
                f"{name}: the weight must have shape {shape}, got {tuple(given.shape)}"
            )

    def reset_parameters(self) -> None:
        """Draw the weight from the standard normal distribution, with zeros at `padding_idx`."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def _describe(self, *names: str) -> str:
        """The sizes, and those of the named options that are not as usual."""
        usual = {"norm_type": 2, "scale_grad_by_freq": False, "sparse": False}
        options = [
            f"{name}={value!r}"
            for name in names
            if (value := getattr(self, name)) != usual.get(name)
        ]
        return ", ".join([str(self.num_embeddings), str(self.embedding_dim), *options])


class Embedding(_Table):
    """Look up a row of the weight for each index. `functional.embedding` has the options."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        shape = num_embeddings, embedding_dim
        self._make_weight(shape, padding_idx, _weight, device, dtype, not _freeze)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """Make a layer on the memory of a matrix. With `freeze`, it is not trained."""
        rows, columns = require_table(embeddings, "from_pretrained").shape
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        return cls(rows, columns, *options, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        return self._describe(
            "padding_idx", "max_norm", "norm_type", "scale_grad_by_freq", "sparse"
        )


class EmbeddingBag(_Table):
    """Reduce the embeddings of each bag of indices. `functional.embedding_bag` has the options."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Any = None,
        dtype: pyth.dtype | None = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.mode, self.include_last_offset = mode, include_last_offset
        self._make_weight((num_embeddings, embedding_dim), padding_idx, _weight, device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """Make a layer on the memory of a matrix. With `freeze`, it is not trained."""
        rows, columns = require_table(embeddings, "from_pretrained").shape
        options = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        layer = cls(rows, columns, *options, embeddings, include_last_offset, padding_idx)
        layer.weight.requires_grad_(not freeze)
        return layer

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        return self._describe("max_norm", "norm_type", "scale_grad_by_freq", "mode", "padding_idx")
