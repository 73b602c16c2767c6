/* The elements of a view that index tensors and masks select. A selection is checked as it is made,
 * and ops/index/advanced.h then reads or writes it. */
#pragma once

#include <stdatomic.h>

#include "core/tensor.h"
#include "ops/index/bitmask.h"
#include "ops/index/indices.h"

typedef enum {
    TH_DIM_INDICES,  /* into one dimension */
    TH_MASK,         /* covers as many dimensions as it has */
    TH_FLAT_INDICES, /* into all the elements, in row-major order, as in take */
} th_index_kind;

typedef struct th_index {
    th_index_kind kind;
    th_index_convention counting;
    const th_view *view;
    th_ref tensor; /* read if there is no view, so that many indices take little stack */
    int dim;       /* the first that it covers */
    int shown_dim; /* the same, as messages number it */
} th_index;

typedef enum {
    TH_FOR_WRITING, /* an index that overlaps the indexed view is copied */
    TH_FOR_READING,
    /* Nobody sees the destination after a failure. So indices are checked as they are used, which
     * saves a pass, and the outcome is the selection's `bounds_status` after the run. */
    TH_FOR_NEW_RESULT,
} th_access_mode;

/* One index tensor, in units of `step` bytes. A mask gives offsets, with a step of 1. */
typedef struct {
    th_loop loop; /* broadcast to the shape that the indices share */
    th_bounds bounds;
    long step;
    int shown_dim;
    void *owned; /* the indices, if they are a copy */
} th_index_list;

enum { TH_INLINE_LISTS = 2 };

/* It points into itself, so it must not be moved. */
typedef struct {
    const th_view *indexed;
    /* The selected elements. Dimensions `first` to `first + rank` come from the indices, and add
     * nothing to an address; the others are those of `indexed` that no index covers. */
    th_view shape;
    int first, rank;
    long count;    /* of elements in the indices' dimensions */
    long span;     /* the largest offset that the indices can give, in bytes */
    long min_step; /* among the dimensions that they cover */
    bool may_repeat;
    bool unchecked;            /* the run is to check the indices */
    atomic_bool out_of_bounds; /* and has met a bad one */
    th_status bounds_status;
    th_loop flat; /* over `indexed`, if flat indices must be unravelled; otherwise of rank 0 */
    th_mask mask; /* if that is the only index; it has no list until th_selection_list */
    int list_count;
    th_index_list *lists;
    th_storage **storages; /* that the lists read */
    th_index_list inline_lists[TH_INLINE_LISTS];
    th_storage *inline_storages[TH_INLINE_LISTS];
} th_selection;

/* There is at least one index. They are in order of dimension, and lie within `indexed`, which must
 * outlive the selection. If they are adjacent their dimensions stay in place, and otherwise they go
 * first, as in NumPy. */
TH_ENGINE th_status th_select(th_selection *selection, const th_view *indexed,
                              const th_index *indices, int count, th_access_mode mode);
/* Only after th_select has succeeded. */
TH_ENGINE void th_selection_free(th_selection *selection);

/* Turns a lone mask into a list of offsets. */
th_status th_selection_list(th_selection *selection);

enum { TH_MAX_OFFSETS = 2048 };

/* The byte offsets for up to TH_MAX_OFFSETS indices. They stay inside `indexed` even if an index
 * has changed since it was checked. */
void th_selection_offsets(long *offsets, th_selection *selection, long first, long count);

/* Ends a run: sets `bounds_status` if an unchecked index was out of bounds. */
void th_selection_finish(th_selection *selection);

/* Gives size 1 to each broadcast dimension. */
void th_view_unbroadcast(th_view *view);
