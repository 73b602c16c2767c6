"""`matmul`, other products and `einsum`, and `pyth.linalg`, which loads on first use."""

from pyth._core.declare import declare_lazily

declare_lazily(
    "pyth._ops.linalg.matmul",
    "addbmm addmm addmv addr baddbmm bmm cross dot ger kron matmul mm mv outer vdot",
    functions="addmm_out_transposed1 addmm_out_transposed2 baddbmm_out_transposed1 "
    "baddbmm_out_transposed2",
    methods="addbmm_ addmm_ addmv_ addr_ baddbmm_",
)
declare_lazily("pyth._ops.linalg.composites", "inner", functions="chain_matmul einsum vander")
declare_lazily("pyth._ops.linalg.linear", functions="bilinear")
declare_lazily("pyth._ops.linalg.tensordot", functions="tensordot")
declare_lazily("pyth._ops.linalg.householder", "geqrf ormqr")
declare_lazily("pyth._ops.linalg.low_rank", functions="pca_lowrank svd_lowrank")
declare_lazily("pyth._ops.linalg.lu", functions="lu_unpack")
declare_lazily("pyth._ops.linalg.symmetric", "cholesky_inverse cholesky_solve")
declare_lazily(
    "pyth._ops.linalg.older_names",
    "cholesky det inverse logdet lu_solve matrix_exp matrix_power orgqr pinverse qr slogdet svd "
    "triangular_solve",
    functions="lu",
    methods="lu",
)
