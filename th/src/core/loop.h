/* A strided loop over several operands, like PyTorch's TensorIterator. It holds raw addresses, so
 * it needs no tensor to run. */
#pragma once

#include "core/view.h"

enum {
    TH_MAX_OPERANDS = 4,
    TH_MAX_LOOP_RANK = 64, /* dimensions of size 1 are dropped, and 64 larger ones overflow */
};

typedef struct {
    long size;
    long step[TH_MAX_OPERANDS]; /* in bytes */
} th_axis;

/* Operand 0 is the one written. Axis 0 is the innermost. */
typedef struct {
    int operands;
    int rank;
    long count;
    char *data[TH_MAX_OPERANDS];
    th_dtype dtype[TH_MAX_OPERANDS];
    th_axis axis[TH_MAX_LOOP_RANK];
} th_loop;

/* Iterates in row-major order over `view`, which has elements and has been checked. */
void th_loop_start(th_loop *loop, const th_view *view);
/* Adds an operand that broadcasts to `shape`, the view that the loop was started with. */
void th_loop_add_broadcast(th_loop *loop, const th_view *shape, const th_view *view);
/* Adds an operand of equal count, taken in its own row-major order. Returns false, and leaves the
 * loop alone, if the two shapes share no set of axes. */
bool th_loop_add_paired(th_loop *loop, const th_view *view);
/* Adds an operand that is one element, or that is dense in the loop's present order. */
void th_loop_add_constant(th_loop *loop, th_dtype dtype, void *data);
void th_loop_add_dense(th_loop *loop, th_dtype dtype, void *data);

/* Reorders the axes so that operand 0 is visited in memory order. */
void th_loop_sort(th_loop *loop);
/* Coalesces adjacent axes where the strides of every operand allow. Axes 0 and 1 can then be read
 * whatever the rank. */
void th_loop_merge(th_loop *loop);

/* For a merged loop: whether `operand` is contiguous, with more than one element. */
bool th_loop_is_dense(const th_loop *loop, int operand);

/* If `operand` has its smallest stride on an outer axis, makes that axis 1 and returns true. */
bool th_loop_move_densest_axis(th_loop *loop, int operand);

/* Makes `staging` a copy of `operand` into new dense memory, which the loop then reads instead and
 * the caller frees. A broadcast axis stays broadcast. */
th_status th_loop_stage(th_loop *loop, int operand, th_loop *staging, void **scratch);
/* The same, but the caller finds memory for the staging's count and points both loops at it. */
void th_loop_plan_staging(th_loop *loop, int operand, th_loop *staging);

/* The bytes read and written, which is how the thread pool measures work. */
long th_loop_work(const th_loop *loop);

/* A tile is a block of axis 0 (its columns) by axis 1 (its rows). */
typedef struct {
    long columns;
    long rows;
} th_tile;

typedef void th_tile_function(void *context, char *const *data, th_tile tile);

/* For a merged loop. Tiles are numbered in the loop's order; those at the edges are smaller. */
long th_loop_tile_count(const th_loop *loop, th_tile tile);
void th_loop_visit(const th_loop *loop, th_tile tile, long begin, long end,
                   th_tile_function *function, void *context);
