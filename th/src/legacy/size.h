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
TH_INLINE th_status legacy_shape_read(th_view *view, legacy_shape shape)
{
    TH_TRY(legacy_shape_check(shape));
    if (TH_UNLIKELY(shape.rank < 0 || shape.rank > TH_MAX_RANK))
        TH_TRY(th_check_rank(shape.rank));
    view->rank = shape.rank;
    for (int d = 0; d < shape.rank; d++)
        view->dim[d] = (th_dim){shape.size[d], shape.stride ? shape.stride[d] : -1};
    return TH_OK;
}

static inline legacy_shape legacy_sizes(const THLongStorage *sizes)
{
    return sizes ? (legacy_shape){sizes->size, sizes->data, NULL} : (legacy_shape){0};
}

/* Torch7's "[2 x 3]", for messages. */
THDescBuff legacy_size_text(const th_view *view);

/* `sizes` with its one -1 inferred for `count` elements. */
th_status legacy_infer_size(th_view *shape, const THLongStorage *sizes, long count);

th_status legacy_new_longs(THLongStorage **out, const long *numbers, long count, long step);
