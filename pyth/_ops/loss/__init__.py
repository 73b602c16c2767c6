"""The losses of `pyth.nn.functional`. All load on first use."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.loss.numbered_reductions",
    functions="binary_cross_entropy_with_logits cosine_embedding_loss ctc_loss "
    "hinge_embedding_loss kl_div margin_ranking_loss poisson_nll_loss triplet_margin_loss",
)
