/* Fast paths for LAPACK on small, contiguous, column-major real or complex matrices. */
#pragma once

#include "simd/dispatch.h"

enum { TH_MAX_SMALL_SIDE = 8 };

/* For getrf and getrs. */
TH_KERNEL(int, th_small_lu, th_dtype dtype, int n, void *a, int *pivots);
TH_KERNEL(void, th_small_lu_solve, th_dtype dtype, int n, const void *lu, const int *pivots,
          void *b, int columns);
/* For potrf. */
TH_KERNEL(int, th_small_cholesky, th_dtype dtype, int n, void *a, bool lower);
/* For geqrf and orgqr. */
TH_KERNEL(void, th_small_qr, th_dtype dtype, int m, int n, void *a, void *tau);
TH_KERNEL(void, th_small_form_q, th_dtype dtype, int m, int n, int k, void *a, const void *tau);
