/* The elementwise steps of the matrix exponential, on contiguous n x n matrices of Float, Double or
 * a complex dtype. */
#pragma once

#include "simd/dispatch.h"

/* The largest sum along a contiguous line of `scale` times the magnitudes of the parts. */
TH_KERNEL(double, th_matrix_norm, th_dtype dtype, long n, const void *a, double scale);
TH_KERNEL(void, th_scale_matrix, th_dtype dtype, long n, void *a, double factor);
/* weights[0] times the identity, and the later weights times `count` matrices, which is 3 or 4. */
TH_KERNEL(void, th_sum_matrices, th_dtype dtype, long n, void *sum, char *const *matrices,
          const double *weights, int count);
/* DA + AD, for a diagonal D of zeros and ones. */
TH_KERNEL(void, th_cross_terms, th_dtype dtype, long n, void *sum, const void *a,
          const int *diagonal);
