/* Part of THTensorMath.h: fills, ranges and rearrangements. */

TH_API void THTensor_(fill)(THTensor *out, real value);
TH_API void THTensor_(zero)(THTensor *out);
TH_API void THTensor_(zeros)(THTensor *out, THLongStorage *size);
TH_API void THTensor_(ones)(THTensor *out, THLongStorage *size);
TH_API void THTensor_(zerosLike)(THTensor *out, THTensor *input);
TH_API void THTensor_(onesLike)(THTensor *out, THTensor *input);
/* An `m` of 0 or less gives a square. */
TH_API void THTensor_(eye)(THTensor *out, long n, long m);
/* 0 to n - 1, shuffled. */
TH_API void THTensor_(randperm)(THTensor *out, THGenerator *rng, long n);

/* `range` includes `stop`, and `arange` does not. An output with the right count keeps its shape.
 */
TH_API void THTensor_(range)(THTensor *out, accreal start, accreal stop, accreal step);
TH_API void THTensor_(arange)(THTensor *out, accreal start, accreal stop, accreal step);

/* Diagonal 0 is the main one, and higher ones lie above it. `diag` turns a vector into a matrix,
 * and a matrix into a vector. */
TH_API void THTensor_(diag)(THTensor *out, THTensor *x, int k);
TH_API void THTensor_(tril)(THTensor *out, THTensor *x, long k);
TH_API void THTensor_(triu)(THTensor *out, THTensor *x, long k);

/* A copy. */
TH_API void THTensor_(reshape)(THTensor *out, THTensor *x, THLongStorage *size);

/* Empty inputs are skipped, and the dimensions that an input lacks have size 1. A `dim` of -2 is
 * the last. */
TH_API void THTensor_(cat)(THTensor *out, THTensor *a, THTensor *b, int dim);
TH_API void THTensor_(catArray)(THTensor *out, THTensor **inputs, int count, int dim);

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
/* `n` points from `a` to `b`, or 10 to those powers. The output's shape is kept as for `range`. */
TH_API void THTensor_(linspace)(THTensor *out, real a, real b, long n);
TH_API void THTensor_(logspace)(THTensor *out, real a, real b, long n);
TH_API void THTensor_(rand)(THTensor *out, THGenerator *rng, THLongStorage *size);
TH_API void THTensor_(randn)(THTensor *out, THGenerator *rng, THLongStorage *size);
#endif
