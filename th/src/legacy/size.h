/* Torch7's shapes, held in arrays and in THLongStorage, as engine views. */
#pragma once

#include "core/view.h"

typedef struct {
    long rank;
    const long *size;
    const long *stride; /* may be NULL */
} legacy_shape;

static inline th_status legacy_shape_check(legacy_shape shape)
{
    if (shape.rank > 0 && !shape.size)
        return th_fail(TH_EVALUE, "got NULL for the sizes of %ld dimensions", shape.rank);
    return TH_OK;
}

/* Sets the view's dimensions to all of `shape`, with a stride of -1 where it gives none. */
th_status legacy_shape_read(th_view *view, legacy_shape shape);

static inline legacy_shape legacy_sizes(const THLongStorage *sizes)
{
    return sizes ? (legacy_shape){sizes->size, sizes->data, NULL} : (legacy_shape){0};
}

/* `sizes` with its one -1 worked out for `count` elements. */
th_status legacy_infer_size(th_view *shape, const THLongStorage *sizes, long count);

th_status legacy_new_longs(THLongStorage **out, const long *numbers, long count, long step);
