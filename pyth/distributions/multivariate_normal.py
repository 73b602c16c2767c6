"""The normal distribution of vectors."""

from __future__ import annotations

from collections.abc import Sequence

import pyth
from pyth import Tensor
from pyth.distributions.distribution import Distribution, only_one
from pyth.distributions.normal import LOG_SQRT_TAU


class MultivariateNormal(Distribution):
    """Gaussian vectors around `loc`. Give the covariance, its inverse or its Cholesky factor."""

    has_rsample = True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = only_one(
            self,
            covariance_matrix=covariance_matrix,
            precision_matrix=precision_matrix,
            scale_tril=scale_tril,
        )
        if loc.ndim == 0 or matrix.shape[-2:] != loc.shape[-1:] * 2:
            raise ValueError(
                f"MultivariateNormal: {name} of shape {tuple(matrix.shape)} does not fit loc of "
                f"shape {tuple(loc.shape)}"
            )
        batch_shape = pyth.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        self._shown = ("loc", name)
        if precision_matrix is not None:
            matrix = pyth.cholesky_inverse(pyth.linalg.cholesky(matrix))
        self._factor: Tensor = pyth.linalg.cholesky(matrix) if scale_tril is None else matrix
        self._require(self._factor.triu(1) == 0, f"{name} must be lower triangular", self._factor)
        self._diagonal = self._factor.diagonal(0, -2, -1)
        self._require(self._diagonal > 0, f"{name} must have a positive diagonal", self._diagonal)
        self.loc = loc.expand(self._extended_shape())
        self.scale_tril = self._factor.expand(*self.loc.shape, -1)

    @property
    def covariance_matrix(self) -> Tensor:
        return (self._factor @ self._factor.mT).expand_as(self.scale_tril)

    @property
    def precision_matrix(self) -> Tensor:
        return pyth.cholesky_inverse(self._factor).expand_as(self.scale_tril)

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def variance(self) -> Tensor:
        return self.scale_tril.square().sum(-1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return (self._factor @ noise[..., None])[..., 0] + self.loc

    def log_prob(self, value: Tensor) -> Tensor:
        offsets = value - self.loc
        # With a single factor, all the vectors are the columns of one system.
        is_shared = self._factor.ndim == 2
        columns = offsets.reshape(-1, offsets.shape[-1]).t() if is_shared else offsets[..., None]
        whitened = pyth.linalg.solve_triangular(self._factor, columns, upper=False)
        return whitened.square().sum(-2).reshape(offsets.shape[:-1]) / -2 - self._log_normalizer()

    def entropy(self) -> Tensor:
        return self._log_normalizer().add(self.event_shape[0] / 2).expand(self.batch_shape)

    def _log_normalizer(self) -> Tensor:
        return pyth.sum(self._diagonal.log() + LOG_SQRT_TAU, -1)
