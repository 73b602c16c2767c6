"""Declares the methods of sparse tensors, with what each does for a dense tensor."""

from pyth._core.tensor cimport Tensor

from pyth._core.declare import method


cdef object not_sparse(Tensor dense, str op):
    shape = tuple(dense.shape)
    return TypeError(f"{op}: expected a sparse tensor, got a dense one of shape {shape}")


@method
def to_sparse(Tensor self not None, sparse_dim: int | None = None) -> Tensor:
    """Return a coalesced sparse tensor of the nonzero elements.

    With `sparse_dim`, only that many dimensions are sparse, and the others are dense (hybrid COO).
    """
    from pyth._sparse.construction import from_dense

    return from_dense(self, sparse_dim)


@method
def to_dense(Tensor self not None) -> Tensor:
    """Return a dense tensor of the same values, which for a dense tensor is itself."""
    self.dim()  # raises if undefined
    return self


@method
def sparse_mask(Tensor self not None, Tensor mask not None) -> Tensor:
    """Return a sparse tensor of this one's elements at the indices of the sparse `mask`.

    An index that the mask lists twice counts twice.
    """
    raise not_sparse(mask, "sparse_mask")


@method
def sparse_dim(Tensor self not None) -> int:
    """Return how many leading dimensions are stored as indices: 0 for a dense tensor."""
    self.dim()  # raises if undefined
    return 0


@method
def dense_dim(Tensor self not None) -> int:
    """Return how many trailing dimensions are stored in full: all, for a dense tensor."""
    return self.dim()


@method
def coalesce(Tensor self not None) -> Tensor:
    """Return a sparse tensor with sorted indices, and duplicates summed. Explicit zeros stay."""
    raise not_sparse(self, "coalesce")


@method
def is_coalesced(Tensor self not None) -> bool:
    """Return whether a sparse tensor's indices are known to be sorted and unique."""
    raise not_sparse(self, "is_coalesced")


@method
def indices(Tensor self not None) -> Tensor:
    """Return a view of a coalesced sparse tensor's indices, of shape `(sparse_dim, nnz)`."""
    raise not_sparse(self, "indices")


@method
def values(Tensor self not None) -> Tensor:
    """Return a view of a coalesced sparse tensor's values. Gradients flow through it."""
    raise not_sparse(self, "values")


@method
def _indices(Tensor self not None) -> Tensor:
    """`indices`, whether or not the tensor is coalesced."""
    raise not_sparse(self, "_indices")


@method
def _values(Tensor self not None) -> Tensor:
    """`values`, detached, whether or not the tensor is coalesced."""
    raise not_sparse(self, "_values")


@method
def _nnz(Tensor self not None) -> int:
    """Return a sparse tensor's number of specified elements, counting duplicates and zeros."""
    raise not_sparse(self, "_nnz")
