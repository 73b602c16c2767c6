/* The fast path of small tensors that are not one span: the work is done on contiguous copies. */
#pragma once

#include "legacy/fast_paths.h"

/* Past these counts, planning costs less than listing offsets. A copy has the least to plan. */
enum { LEGACY_MAX_LISTED = 128, LEGACY_MAX_COPIED = 64 };

/* Where each element is, in row-major order. */
typedef struct {
    char *data;
    long count;
    int offsets[LEGACY_MAX_LISTED]; /* in elements */
} legacy_offsets;

typedef struct {
    _Alignas(TH_CACHE_LINE) char bytes[LEGACY_MAX_LISTED * sizeof(double)];
} legacy_dense_copy;

/* Returns the count, or 0 if it is over `limit`, or the tensor is unusual or may overlap itself. */
long legacy_list_output(legacy_offsets *elements, th_ref output, long limit);
/* `step` is 1, or 0 to repeat one element. The write is reported. */
void legacy_scatter(th_ref output, const legacy_offsets *elements, const void *src, long step);

/* Returns the count, or 0 if the tensor is large or unusual. */
long legacy_gather(legacy_dense_copy *copy, const void *tensor, th_dtype dtype);
