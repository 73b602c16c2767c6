/* Included once per arithmetic type by THTensor.h: out = beta * out + alpha * (input with kernel).
 *
 * `valid_or_full` is "V" or "F". `xcorr_or_conv` is "X" to correlate or "C" to convolve. `out` is
 * resized, and counts as zeros unless it had as many elements. The shapes below leave out the last
 * two or three dimensions, which are space. */

/* One plane with one. */
TH_API void THTensor_(conv2Dmul)(THTensor *out, real beta, real alpha, THTensor *input,
                                 THTensor *kernel, long row_step, long col_step,
                                 const char *valid_or_full, const char *xcorr_or_conv);
TH_API void THTensor_(conv3Dmul)(THTensor *out, real beta, real alpha, THTensor *input,
                                 THTensor *kernel, long depth_step, long row_step, long col_step,
                                 const char *valid_or_full, const char *xcorr_or_conv);
/* [n] with [n] gives [n]. */
TH_API void THTensor_(conv2Dcmul)(THTensor *out, real beta, real alpha, THTensor *input,
                                  THTensor *kernel, long row_step, long col_step,
                                  const char *valid_or_full, const char *xcorr_or_conv);
TH_API void THTensor_(conv3Dcmul)(THTensor *out, real beta, real alpha, THTensor *input,
                                  THTensor *kernel, long depth_step, long row_step, long col_step,
                                  const char *valid_or_full, const char *xcorr_or_conv);
/* [n] with [k] gives [k][n]. */
TH_API void THTensor_(conv2Dger)(THTensor *out, real beta, real alpha, THTensor *input,
                                 THTensor *kernel, long row_step, long col_step,
                                 const char *valid_or_full, const char *xcorr_or_conv);
TH_API void THTensor_(conv3Dger)(THTensor *out, real beta, real alpha, THTensor *input,
                                 THTensor *kernel, long depth_step, long row_step, long col_step,
                                 const char *valid_or_full, const char *xcorr_or_conv);
/* [n] with [k][n] gives [k]. */
TH_API void THTensor_(conv2Dmv)(THTensor *out, real beta, real alpha, THTensor *input,
                                THTensor *kernel, long row_step, long col_step,
                                const char *valid_or_full, const char *xcorr_or_conv);
TH_API void THTensor_(conv3Dmv)(THTensor *out, real beta, real alpha, THTensor *input,
                                THTensor *kernel, long depth_step, long row_step, long col_step,
                                const char *valid_or_full, const char *xcorr_or_conv);
/* [batch][n] with [k][n] gives [batch][k]. */
TH_API void THTensor_(conv2Dmm)(THTensor *out, real beta, real alpha, THTensor *input,
                                THTensor *kernel, long row_step, long col_step,
                                const char *valid_or_full, const char *xcorr_or_conv);

/* Valid correlations in which the steps spread the kernel out, as the gradient of a kernel needs.
 * They pair up as `ger` does; `Revgerm` takes [batch][n] and [batch][k], and adds up the batch. */
TH_API void THTensor_(conv2DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                                    THTensor *kernel, long row_step, long col_step);
TH_API void THTensor_(conv3DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                                    THTensor *kernel, long depth_step, long row_step,
                                    long col_step);
TH_API void THTensor_(conv2DRevgerm)(THTensor *out, real beta, real alpha, THTensor *input,
                                     THTensor *kernel, long row_step, long col_step);

/* Each adds to one dense plane. */
TH_API void THTensor_(validXCorr2Dptr)(real *out, real alpha, real *input, long in_rows,
                                       long in_cols, real *kernel, long k_rows, long k_cols,
                                       long row_step, long col_step);
TH_API void THTensor_(validConv2Dptr)(real *out, real alpha, real *input, long in_rows,
                                      long in_cols, real *kernel, long k_rows, long k_cols,
                                      long row_step, long col_step);
TH_API void THTensor_(fullXCorr2Dptr)(real *out, real alpha, real *input, long in_rows,
                                      long in_cols, real *kernel, long k_rows, long k_cols,
                                      long row_step, long col_step);
TH_API void THTensor_(fullConv2Dptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                                     real *kernel, long k_rows, long k_cols, long row_step,
                                     long col_step);
TH_API void THTensor_(validXCorr3Dptr)(real *out, real alpha, real *input, long in_depth,
                                       long in_rows, long in_cols, real *kernel, long k_depth,
                                       long k_rows, long k_cols, long depth_step, long row_step,
                                       long col_step);
TH_API void THTensor_(validConv3Dptr)(real *out, real alpha, real *input, long in_depth,
                                      long in_rows, long in_cols, real *kernel, long k_depth,
                                      long k_rows, long k_cols, long depth_step, long row_step,
                                      long col_step);
TH_API void THTensor_(fullXCorr3Dptr)(real *out, real alpha, real *input, long in_depth,
                                      long in_rows, long in_cols, real *kernel, long k_depth,
                                      long k_rows, long k_cols, long depth_step, long row_step,
                                      long col_step);
TH_API void THTensor_(fullConv3Dptr)(real *out, real alpha, real *input, long in_depth,
                                     long in_rows, long in_cols, real *kernel, long k_depth,
                                     long k_rows, long k_cols, long depth_step, long row_step,
                                     long col_step);
TH_API void THTensor_(validXCorr2DRevptr)(real *out, real alpha, real *input, long in_rows,
                                          long in_cols, real *kernel, long k_rows, long k_cols,
                                          long row_step, long col_step);
TH_API void THTensor_(validXCorr3DRevptr)(real *out, real alpha, real *input, long in_depth,
                                          long in_rows, long in_cols, real *kernel, long k_depth,
                                          long k_rows, long k_cols, long depth_step, long row_step,
                                          long col_step);
