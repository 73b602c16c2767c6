/* Part of THTensorMath.h: sorting and counting. NaN is the largest value, equal elements keep their
 * order, and positions count from 0. */

TH_API void THTensor_(sort)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                            int descending);
/* The result is always sorted. */
TH_API void THTensor_(topk)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, long k,
                            int dim, int largest, int sorted);
/* `k` counts from 1. */
TH_API void THTensor_(kthvalue)(THTensor *out_values, THLongTensor *out_indices, THTensor *x,
                                long k, int dim, int keepdim);
/* The lower of two middle elements. */
TH_API void THTensor_(median)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                              int keepdim);
TH_API real THTensor_(medianall)(THTensor *x);
/* The smallest of the most frequent values, at its last position. */
TH_API void THTensor_(mode)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                            int keepdim);

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
/* Equal bins, of which the last includes `maxvalue`. If the bounds are equal, the range of `x` is
 * used. `bhistc` gives a histogram for each row of a matrix. */
TH_API void THTensor_(histc)(THTensor *out, THTensor *x, long nbins, real minvalue, real maxvalue);
TH_API void THTensor_(bhistc)(THTensor *out, THTensor *x, long nbins, real minvalue, real maxvalue);
#endif
