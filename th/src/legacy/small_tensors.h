/* The fast path of small tensors that are not one run: the work is done on dense copies. */
#pragma once

#include "legacy/fast_paths.h"

/* Past these, planning costs less than listing. A copy has the least to plan. */
enum { LEGACY_MOST_LISTED = 128, LEGACY_MOST_COPIED = 64 };

/* Where each element is, in row-major order. */
typedef struct {
    char *data;
    long count;
    int offsets[LEGACY_MOST_LISTED]; /* in elements */
} legacy_places;

typedef struct {
    _Alignas(TH_CACHE_LINE) char bytes[LEGACY_MOST_LISTED * sizeof(double)];
} legacy_dense_copy;

/* Gives the count, or 0 if that is over `most`, or the tensor is unusual or may share cells. */
long legacy_list_output(legacy_places *places, th_ref output, long most);
/* `step` is 1, or 0 to repeat one element. The write is reported. */
void legacy_scatter(th_ref output, const legacy_places *places, const void *src, long step);

/* Gives the count, or 0 if the tensor is large or unusual. */
long legacy_gather(legacy_dense_copy *copy, const void *tensor, th_dtype dtype);
