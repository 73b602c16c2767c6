from pyth._core.tensor cimport Tensor
from pyth._ops.indexing.advanced cimport th_update


cdef enum IndexUnit:  # what an entry of the index stands for
    SLICE
    ELEMENT
    FLAT_ELEMENT
    BROADCAST_ELEMENT  # as in take_along_dim

cdef Tensor update_by_index(
    Tensor target, long dim, Tensor indices, IndexUnit unit, source, th_update update, str op
)
