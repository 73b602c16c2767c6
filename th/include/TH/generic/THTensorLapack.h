/* Included for Float and Double by THTensor.h. An output that needs resizing becomes column-major,
 * unless said otherwise. If `a` or `b` is NULL, its output is read in its place. A matrix that is
 * singular, or is not definite where it must be, is an error. Options are LAPACK's letters. */

/* Each solves a x = b into `out_b`, which is a matrix even if `b` is a vector. `out_a` gets what
 * LAPACK leaves of `a`. `gels` gives least squares, and `potrs` takes the result of `potrf`. */
TH_API void THTensor_(gesv)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a);
TH_API void THTensor_(trtrs)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a,
                             const char *uplo, const char *trans, const char *diag);
TH_API void THTensor_(gels)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a);
TH_API void THTensor_(potrs)(THTensor *out_b, THTensor *b, THTensor *a, const char *uplo);

/* The inverse of a matrix, or of the one whose Cholesky factor is given. */
TH_API void THTensor_(getri)(THTensor *out_a, THTensor *a);
TH_API void THTensor_(potri)(THTensor *out_a, THTensor *a, const char *uplo);

/* LU of a batch, with row-major results and pivots from 1. `pivot` must not be 0. A singular matrix
 * is an error only if `out_info` is NULL; otherwise that gets its first zero pivot. */
TH_API void THTensor_(btrifact)(THTensor *out_a, THIntTensor *out_pivots, THIntTensor *out_info,
                                int pivot, THTensor *a);
TH_API void THTensor_(btrisolve)(THTensor *out_b, THTensor *b, THTensor *lu, THIntTensor *pivots);

/* Cholesky factors, with zeros in the other triangle. `pstrf` pivots, and counts from 1. */
TH_API void THTensor_(potrf)(THTensor *out_a, THTensor *a, const char *uplo);
TH_API void THTensor_(pstrf)(THTensor *out_a, THIntTensor *out_pivots, THTensor *a,
                             const char *uplo, real tol);

/* Eigenvectors are columns. The values of `syev` rise; those of `geev` are rows of a real and an
 * imaginary part, row-major. */
TH_API void THTensor_(syev)(THTensor *out_eigenvalues, THTensor *out_v, THTensor *a,
                            const char *jobz, const char *uplo);
TH_API void THTensor_(geev)(THTensor *out_eigenvalues, THTensor *out_v, THTensor *a,
                            const char *jobvr);

/* a = u diag(s) v', with `out_v` row-major. `jobu` is "S" for the reduced form, "A" for the full
 * one and "N" for `out_s` alone. */
TH_API void THTensor_(gesvd)(THTensor *out_u, THTensor *out_s, THTensor *out_v, THTensor *a,
                             const char *jobu);
TH_API void THTensor_(gesvd2)(THTensor *out_u, THTensor *out_s, THTensor *out_v, THTensor *out_a,
                              THTensor *a, const char *jobu);

/* The reduced form, with `out_r` row-major. */
TH_API void THTensor_(qr)(THTensor *out_q, THTensor *out_r, THTensor *a);
/* Q as reflectors. `orgqr` turns each into a column of Q, and `ormqr` multiplies `c` by Q. */
TH_API void THTensor_(geqrf)(THTensor *out_a, THTensor *out_tau, THTensor *a);
TH_API void THTensor_(orgqr)(THTensor *out_a, THTensor *a, THTensor *tau);
TH_API void THTensor_(ormqr)(THTensor *out_a, THTensor *a, THTensor *tau, THTensor *c,
                             const char *side, const char *trans);
