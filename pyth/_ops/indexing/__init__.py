"""Advanced indexing, `gather`, `scatter`, `index_add`, and masks."""

from pyth._ops.indexing import advanced, composites, gather_scatter_index_add, masked_tril_diag  # type: ignore[attr-defined]
