/* One pass of a transform: every signal along one dimension. */
#pragma once

#include <stdatomic.h>

#include "core/loop.h"
#include "ops/fft/fft.h"

/* Along `spec->dims[index]`. The views have elements, and differ in size only there. They are the
 * same memory or share none. `failed` is set if a kernel may have failed; it is NULL to keep all
 * the kernels on this thread. */
th_status th_fft_pass(const th_view *dst, const th_view *src, const th_fft_spec *spec, int index,
                      th_fft_domain domain, atomic_bool *failed);

/* Operand 0 becomes the conjugate of operand 1, which may be the same memory. */
void th_fft_conjugate(th_dtype dtype, char *const *data, th_axis inner, th_axis outer);
