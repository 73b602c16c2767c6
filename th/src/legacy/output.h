/* Torch7's outputs are resized to fit, may alias the inputs, and must not change if a call fails.
 *
 *     LEGACY_OUTPUT(out);
 *     TH_TRY(legacy_open(&out, self, &shape, LEGACY_ALIGNED, LEGACY_INPUTS(&a, &b)));
 *     TH_TRY(th_work(&out.view, &a, &b));
 *     return legacy_deliver(&out);
 *
 * The work must write nothing when it fails. Where elements of an output share a cell, they are
 * stored in row-major order, so the last one stays. */
#pragma once

#include "core/watch.h"
#include "legacy/input.h"
#include "legacy/shaping.h"

/* What the work needs of the memory that it writes. */
typedef enum {
    LEGACY_ANYWHERE,
    LEGACY_EVEN_SHARED, /* not even a cell for each element */
    LEGACY_ALIGNED,
    LEGACY_THESE_STRIDES,
    LEGACY_RESTRIDED, /* nothing; but a contiguous output takes these strides for good */
} legacy_layout;

#define LEGACY_INPUTS(...) ((const th_view *[]){__VA_ARGS__, NULL})

typedef struct {
    th_view view; /* where to compute, apart from the inputs */
    bool shares;  /* elements of `self` may share cells */

    th_ref self;
    legacy_room room;   /* to go back to, unless it is delivered */
    th_tensor *resized; /* what `self` will become, if its shape is another */
    th_storage *aside;  /* the view's memory, if it is not that of `self` */
} legacy_output;

void legacy_close(legacy_output *out);

#define LEGACY_OUTPUT(name)                                                                        \
    __attribute__((cleanup(legacy_close))) legacy_output name;                                     \
    name.room.storage = name.aside = NULL;                                                         \
    name.resized = NULL

/* `self` takes the sizes and strides of `shape`, unless it has those sizes already. Rank 0 gives
 * size [1], and no elements give an empty tensor. `inputs` may be NULL. */
th_status legacy_open(legacy_output *out, th_ref self, const th_view *shape, legacy_layout layout,
                      const th_view *const *inputs);

/* Moves the work to memory of its own, for an overlap that opening was not told of. */
th_status legacy_step_aside(legacy_output *out, const th_view *shape);

/* Notes the write, and always gives TH_OK. */
th_status legacy_deliver(legacy_output *out);

/* As th_copy_paired, for a `dst` whose elements may share cells. It notes the write. */
th_status legacy_copy(const th_view *dst, const th_view *src);

TH_INLINE void legacy_set_element(char *cell, const void *value, long size)
{
    memcpy(cell, value, size);
    if (th_is_watching())
        th_note_bytes_written(cell, size);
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
th_status legacy_publish(const legacy_result *results);
#define LEGACY_PUBLISH(...) legacy_publish((legacy_result[]){__VA_ARGS__, {.view = NULL}})
