"""Advanced indexing, `gather`, `scatter`, `index_add`, and masks."""

from pyth._core.declare import declare_lazily
from pyth._ops.indexing import advanced

declare_lazily(
    "pyth._ops.indexing.composites",
    "argwhere nonzero_static put repeat_interleave",
    functions="unravel_index",
    methods="put_",
)
declare_lazily(
    "pyth._ops.indexing.gather_scatter_index_add",
    "gather index_add index_copy index_fill index_select scatter scatter_add take take_along_dim",
    methods="index_add_ index_copy_ index_fill_ scatter_ scatter_add_",
)
declare_lazily(
    "pyth._ops.indexing.scatter_reduce",
    "index_reduce scatter_reduce",
    methods="index_reduce_ scatter_reduce_",
)
declare_lazily(
    "pyth._ops.indexing.masked_tril_diag",
    "diag diag_embed masked_fill masked_scatter masked_select nonzero trace tril triu",
    methods="fill_diagonal_ masked_fill_ masked_scatter_ tril_ triu_",
)
declare_lazily(
    "pyth._ops.indexing.slice_scatter",
    "as_strided_scatter diagflat diagonal_scatter select_scatter slice_scatter",
    functions="constant_pad_nd fill fill_ zero_",
)
