/* Torch7's outputs are resized to fit, may alias the inputs, and must not change if a call fails.
 *
 *     LEGACY_OUTPUT(out);
 *     TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&a, &b)));
 *     TH_TRY(th_work(&out.view, &a, &b));
 *     return legacy_commit_output(&out);
 *
 * The work must write nothing when it fails. Where an output has internal overlap, its elements are
 * stored in row-major order, so the last one stays. */
#pragma once

#include "core/write_tracking.h"
#include "legacy/input.h"
#include "legacy/resize.h"

/* What the work needs of the memory that it writes. */
typedef enum {
    LEGACY_ANY_STRIDES,
    LEGACY_OVERLAP_OK, /* it may even have internal overlap */
    LEGACY_ALIGNED,
    LEGACY_THESE_STRIDES,
    LEGACY_RESTRIDED, /* nothing; but a contiguous output keeps these strides */
} legacy_layout;

#define LEGACY_INPUTS(...) ((const th_view *[]){__VA_ARGS__, NULL})

typedef struct {
    th_view view;     /* where to compute; it overlaps no input */
    bool has_overlap; /* `self` may have internal overlap */

    th_ref self;
    legacy_old_size old_size; /* to restore, unless it is committed */
    th_tensor *resized;       /* what `self` will become, if its shape is another */
    th_storage *temporary;    /* the view's memory, if it is not that of `self` */
} legacy_output;

void legacy_free_output(legacy_output *out);

#define LEGACY_OUTPUT(name)                                                                        \
    __attribute__((cleanup(legacy_free_output))) legacy_output name;                               \
    name.old_size.storage = name.temporary = NULL;                                                 \
    name.resized = NULL

/* `self` takes the sizes and strides of `shape`, unless it has those sizes already. Rank 0 gives
 * size [1], and no elements give an empty tensor. `inputs` may be NULL. */
th_status legacy_prepare_output(legacy_output *out, th_ref self, const th_view *shape,
                                legacy_layout layout, const th_view *const *inputs);

/* Computes into a temporary, for an overlap with an input that was not listed. */
th_status legacy_use_temporary(legacy_output *out, const th_view *shape);

/* Tracks the write, and always returns TH_OK. */
th_status legacy_commit_output(legacy_output *out);

/* As th_copy_paired, for a `dst` that may have internal overlap. It tracks the write. */
th_status legacy_copy(const th_view *dst, const th_view *src);

/* The caller tracks this write. */
th_status legacy_fill(const th_view *dst, const void *value);

TH_INLINE void legacy_set_element(char *element, const void *value, long size)
{
    memcpy(element, value, size);
    if (th_is_tracking())
        th_track_bytes_written(element, size);
}

/* Results that were computed in temporaries. A list ends with one that has no view. */
typedef struct {
    th_ref self;
    const th_view *view;
    /* The strides of `self` if it is resized: row-major, or else the view's, which with the last
     * it takes even if it is only contiguous. */
    enum { LEGACY_BY_ROWS, LEGACY_AS_VIEW, LEGACY_ALWAYS_AS_VIEW } strides;
} legacy_result;

/* Stores them all, or none. */
th_status legacy_write_results(const legacy_result *results);
#define LEGACY_WRITE(...) legacy_write_results((legacy_result[]){__VA_ARGS__, {.view = NULL}})
