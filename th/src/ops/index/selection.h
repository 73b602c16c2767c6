/* What index tensors and masks pick out of a view. A selection is checked as it is made, and
 * ops/index/advanced.h then reads or writes it. */
#pragma once

#include <stdatomic.h>

#include "core/tensor.h"
#include "ops/index/bitmask.h"
#include "ops/index/indices.h"

typedef enum {
    TH_POSITIONS,      /* in one dimension */
    TH_MASK,           /* over a dimension for each of its own */
    TH_FLAT_POSITIONS, /* among all the elements, in row-major order */
} th_index_kind;

typedef struct {
    th_index_kind kind;
    th_counting counting;
    const th_view *view;
    th_ref tensor; /* read if there is no view: a key may hold more indices than a stack has room */
    int dim;       /* the first that it covers */
    int shown_dim; /* the same, as messages number it */
} th_index;

typedef enum {
    TH_FOR_WRITING, /* an index that overlaps the whole is copied */
    TH_FOR_READING,
    /* What is written is memory that nobody sees after a failure. Positions are then checked as
     * they are used, which saves a pass, and the answer is the selection's `verdict` after the run.
     */
    TH_FOR_NEW_RESULT,
} th_purpose;

/* One index, as positions that lie `step` apart. A mask gives offsets, with a step of 1. */
typedef struct {
    th_loop entries; /* broadcast to the shape that the indices share */
    th_bounds bounds;
    long step;
    int shown_dim;
    void *owned; /* the entries, if they are a copy */
} th_position_list;

enum { TH_FEW_LISTS = 2 };

/* It points into itself, so it must not be moved. */
typedef struct {
    const th_view *whole;
    /* The picked elements. Dimensions `first` to `first + rank` come from the indices, and have
     * stride 0; the others are those of `whole` that no index covers. */
    th_view shape;
    int first, rank;
    long count;       /* of positions in the indices' dimensions */
    long span;        /* the largest offset that the indices can give, in bytes */
    long finest_step; /* among the dimensions that they cover */
    bool may_repeat;
    bool unchecked;      /* the run is to check the positions */
    atomic_bool suspect; /* and has met one that does not fit */
    th_status verdict;
    th_loop flat; /* the whole, if flat positions need more than a step; otherwise of rank 0 */
    th_mask mask; /* if that is the only index; it has no list until th_selection_list */
    int list_count;
    th_position_list *lists;
    th_storage **storages; /* that the lists read */
    th_position_list few_lists[TH_FEW_LISTS];
    th_storage *few_storages[TH_FEW_LISTS];
} th_selection;

/* There is at least one index. They are in order of dimension, and lie within `whole`, which must
 * outlive the selection. If they are neighbours their dimensions stay in place, and otherwise they
 * go first. */
TH_ENGINE th_status th_select(th_selection *selection, const th_view *whole,
                              const th_index *indices, int count, th_purpose purpose);
/* For a selection that was made. */
TH_ENGINE void th_selection_free(th_selection *selection);

/* Gives a lone mask its list. */
th_status th_selection_list(th_selection *selection);

enum { TH_MOST_OFFSETS = 2048 };

/* The byte offsets of up to TH_MOST_OFFSETS positions. They stay inside `whole` even if an index
 * has changed since it was checked. */
void th_selection_offsets(long *offsets, th_selection *selection, long first, long count);

/* Ends a run by giving the selection its verdict. */
void th_selection_judge(th_selection *selection);

/* Gives size 1 to each dimension that only repeats its elements. */
void th_view_drop_repeats(th_view *view);
