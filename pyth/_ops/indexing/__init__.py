"""Advanced indexing, `gather`, `scatter`, `index_add`, and masks."""

from pyth._core.declare import declare_lazily
from pyth._ops.indexing import advanced  # type: ignore[attr-defined]

declare_lazily("pyth._ops.indexing.composites", "argwhere repeat_interleave")
declare_lazily(
    "pyth._ops.indexing.gather_scatter_index_add",
    "gather index_add index_copy index_fill index_select scatter scatter_add take",
    methods="index_add_ index_copy_ index_fill_ scatter_ scatter_add_",
)
declare_lazily(
    "pyth._ops.indexing.masked_tril_diag",
    "diag masked_fill masked_scatter masked_select nonzero trace tril triu",
    methods="masked_fill_ masked_scatter_ tril_ triu_",
)
