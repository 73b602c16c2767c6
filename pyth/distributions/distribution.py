"""What all distributions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyth
from pyth import Size, Tensor


def broadcast(*values: Tensor | float) -> Sequence[Tensor]:
    """Numbers take the dtype and device of the first tensor."""
    like = next((value for value in values if isinstance(value, Tensor)), pyth.empty(0))
    return pyth.broadcast_tensors(
        *[value if isinstance(value, Tensor) else like.new_tensor(value) for value in values]
    )


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep them far enough from 0 and 1 to have finite logarithms."""
    eps = pyth.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def only_one(owner: object, **choices: Any) -> tuple[str, Any]:
    """The name and the value of the one that is not None."""
    given = [name for name, value in choices.items() if value is not None]
    if len(given) != 1:
        raise ValueError(f"{type(owner).__name__}: expected one of {list(choices)}, got {given}")
    return given[0], choices[given[0]]


class Distribution:
    """Independent distributions of shape `batch_shape`, each over values of shape `event_shape`.

    A parameter or a value outside its range raises `ValueError`, unless `validate_args` is false.
    """

    has_rsample = False
    _validate_args = True
    _shown: tuple[str, ...] = ()

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose what `validate_args=None` means."""
        Distribution._validate_args = value

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw values of shape `sample_shape + batch_shape + event_shape`, with no gradient."""
        with pyth.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Like `sample`, but as a differentiable function of the parameters."""
        raise NotImplementedError(f"{type(self).__name__} has no rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density or the mass at `value`."""
        raise NotImplementedError(f"{type(self).__name__} has no log_prob")

    def entropy(self) -> Tensor:
        """Return the entropy in nats, of shape `batch_shape`."""
        raise NotImplementedError(f"{type(self).__name__} has no entropy")

    @property
    def variance(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def _require(self, holds: Tensor, rule: str, values: Tensor) -> None:
        if self._validate_args and not holds.all():
            found = values.expand_as(holds)[~holds][0].item()
            raise ValueError(f"{type(self).__name__}: {rule}, got {found}")

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._shown}
        parts = [f"{name}: {x.item() if x.ndim == 0 else x.shape}" for name, x in values.items()]
        return f"{type(self).__name__}({', '.join(parts)})"
