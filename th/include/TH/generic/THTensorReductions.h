/* Part of THTensorMath.h: reductions and scans. Without `keepdim` the dimension is dropped, except
 * that a vector gives size [1]. Positions count from 0. The first NaN is both extremes. */

TH_API ptrdiff_t THTensor_(numel)(THTensor *x);
TH_API void THTensor_(sum)(THTensor *out, THTensor *x, int dim, int keepdim);
TH_API void THTensor_(prod)(THTensor *out, THTensor *x, int dim, int keepdim);
TH_API void THTensor_(max)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                           int keepdim);
TH_API void THTensor_(min)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                           int keepdim);
TH_API void THTensor_(cumsum)(THTensor *out, THTensor *x, int dim);
TH_API void THTensor_(cumprod)(THTensor *out, THTensor *x, int dim);

/* Of an empty tensor, the sum is 0, the product 1 and a norm 0. The rest are errors. */
TH_API accreal THTensor_(sumall)(THTensor *x);
TH_API accreal THTensor_(prodall)(THTensor *x);
TH_API real THTensor_(maxall)(THTensor *x);
TH_API real THTensor_(minall)(THTensor *x);
TH_API accreal THTensor_(trace)(THTensor *x);

#ifdef TH_REAL_IS_BYTE
TH_API int THTensor_(logicalall)(THTensor *self);
TH_API int THTensor_(logicalany)(THTensor *self);
#endif

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
/* Unless `biased`, the variance divides by n - 1. */
TH_API void THTensor_(mean)(THTensor *out, THTensor *x, int dim, int keepdim);
TH_API void THTensor_(var)(THTensor *out, THTensor *x, int dim, int biased, int keepdim);
TH_API void THTensor_(std)(THTensor *out, THTensor *x, int dim, int biased, int keepdim);
TH_API accreal THTensor_(meanall)(THTensor *self);
TH_API accreal THTensor_(varall)(THTensor *self, int biased);
TH_API accreal THTensor_(stdall)(THTensor *self, int biased);

/* The 0-norm counts the elements that are not 0. */
TH_API void THTensor_(norm)(THTensor *out, THTensor *x, real p, int dim, int keepdim);
TH_API accreal THTensor_(normall)(THTensor *x, real p);
TH_API accreal THTensor_(dist)(THTensor *a, THTensor *b, real p);
/* Scales each slice along `dim` whose norm exceeds `maxnorm` by maxnorm / (norm + 1e-7). */
TH_API void THTensor_(renorm)(THTensor *out, THTensor *x, real p, int dim, real maxnorm);
#endif
