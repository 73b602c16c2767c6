"""The methods that sparse tensors add, as a dense tensor has them. `pyth._sparse` has the rest."""

from pyth._core.tensor cimport Tensor

from pyth._core.declare import method


cdef object refuse(Tensor dense, str op):
    raise TypeError(f"{op}: expected a sparse tensor, got a dense one of size {tuple(dense.shape)}")


@method
def to_sparse(Tensor self not None, sparse_dim: int | None = None) -> Tensor:
    """Return a coalesced sparse tensor of the elements that are not zero.

    With `sparse_dim`, only that many dimensions are sparse, and each entry is a slice of the rest.
    """
    from pyth._sparse.conversions import from_dense

    return from_dense(self, sparse_dim)


@method
def to_dense(Tensor self not None) -> Tensor:
    """Return a dense tensor of the same values, which for a dense tensor is itself."""
    self.dim()  # raises if undefined
    return self


@method
def sparse_mask(Tensor self not None, Tensor mask not None) -> Tensor:
    """Return a sparse tensor of this one's elements at the entries of the sparse `mask`.

    A position that the mask lists twice counts twice.
    """
    return refuse(mask, "sparse_mask")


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
    """Return a sparse tensor with its entries sorted and its duplicates added up. Zeros stay."""
    return refuse(self, "coalesce")


@method
def is_coalesced(Tensor self not None) -> bool:
    """Return whether a sparse tensor's entries are known to be sorted and distinct."""
    return refuse(self, "is_coalesced")


@method
def indices(Tensor self not None) -> Tensor:
    """Return a view of a coalesced sparse tensor's indices, with a column for each entry."""
    return refuse(self, "indices")


@method
def values(Tensor self not None) -> Tensor:
    """Return a view of a coalesced sparse tensor's values. Gradients flow through it."""
    return refuse(self, "values")


@method
def _indices(Tensor self not None) -> Tensor:
    """`indices`, whether or not the tensor is coalesced."""
    return refuse(self, "_indices")


@method
def _values(Tensor self not None) -> Tensor:
    """`values`, detached, whether or not the tensor is coalesced."""
    return refuse(self, "_values")


@method
def _nnz(Tensor self not None) -> int:
    """Return the number of entries of a sparse tensor, counting duplicates and zeros."""
    return refuse(self, "_nnz")
