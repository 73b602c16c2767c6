#include "core/loop.h"

#include "base/memory.h"

static int add_operand(th_loop *loop, th_dtype dtype, void *data)
{
    loop->data[loop->operands] = data;
    loop->dtype[loop->operands] = dtype;
    return loop->operands++;
}

void th_loop_start(th_loop *loop, const th_view *view)
{
    loop->operands = loop->rank = 0;
    loop->count = 1;
    add_operand(loop, view->dtype, th_view_data(view));
    for (int d = view->rank - 1; d >= 0; d--) {
        th_dim dim = view->dim[d];
        if (dim.size > 1)
            loop->axis[loop->rank++] =
                (th_axis){dim.size, {dim.stride * th_item_size(view->dtype)}};
        loop->count *= dim.size;
    }
}

void th_loop_add_broadcast(th_loop *loop, const th_view *shape, const th_view *view)
{
    int operand = add_operand(loop, view->dtype, th_view_data(view));
    th_axis *axis = loop->axis;
    for (int d = shape->rank - 1, own = view->rank - 1; d >= 0; d--, own--) {
        if (shape->dim[d].size == 1)
            continue;
        bool broadcast = own < 0 || view->dim[own].size == 1;
        axis++->step[operand] = broadcast ? 0 : view->dim[own].stride * th_item_size(view->dtype);
    }
}

/* What is left of an axis once its innermost `taken` positions form an axis of their own. */
static th_axis remainder_of(th_axis axis, long taken)
{
    axis.size /= taken;
    for (int i = 0; i < TH_MAX_OPERANDS; i++)
        axis.step[i] *= taken;
    return axis;
}

bool th_loop_add_paired(th_loop *loop, const th_view *view)
{
    th_loop other;
    th_loop_start(&other, view);
    th_loop_merge(&other);
    th_loop_merge(loop);

    th_axis shared[TH_MAX_LOOP_RANK], ours = loop->axis[0], theirs = other.axis[0];
    int rank = 0, our_next = 1, their_next = 1;
    for (long covered = 1; covered < loop->count; covered *= shared[rank++].size) {
        long size = th_min(ours.size, theirs.size);
        if (ours.size != theirs.size && th_max(ours.size, theirs.size) % size != 0)
            return false;
        shared[rank] = ours;
        shared[rank].size = size;
        shared[rank].step[loop->operands] = theirs.step[0];
        if (ours.size > size)
            ours = remainder_of(ours, size);
        else if (our_next < loop->rank)
            ours = loop->axis[our_next++];
        if (theirs.size > size)
            theirs = remainder_of(theirs, size);
        else if (their_next < other.rank)
            theirs = other.axis[their_next++];
    }
    memcpy(loop->axis, shared, rank * sizeof *shared);
    loop->rank = rank;
    add_operand(loop, view->dtype, other.data[0]);
    return true;
}

void th_loop_add_constant(th_loop *loop, th_dtype dtype, void *data)
{
    int operand = add_operand(loop, dtype, data);
    for (int a = 0; a < loop->rank; a++)
        loop->axis[a].step[operand] = 0;
}

void th_loop_add_dense(th_loop *loop, th_dtype dtype, void *data)
{
    int operand = add_operand(loop, dtype, data);
    long step = th_item_size(dtype);
    for (int a = 0; a < loop->rank; a++) {
        loop->axis[a].step[operand] = step;
        step *= loop->axis[a].size;
    }
}

void th_loop_sort(th_loop *loop)
{
    for (int a = 1; a < loop->rank; a++) {
        th_axis moved = loop->axis[a];
        int slot = a;
        for (; slot > 0 && loop->axis[slot - 1].step[0] > moved.step[0]; slot--)
            loop->axis[slot] = loop->axis[slot - 1];
        loop->axis[slot] = moved;
    }
}

static bool continues(const th_loop *loop, const th_axis *inner, const th_axis *outer)
{
    for (int i = 0; i < loop->operands; i++)
        if (outer->step[i] != inner->size * inner->step[i])
            return false;
    return true;
}

void th_loop_merge(th_loop *loop)
{
    int rank = 0;
    for (int a = 0; a < loop->rank; a++) {
        if (rank > 0 && continues(loop, &loop->axis[rank - 1], &loop->axis[a]))
            loop->axis[rank - 1].size *= loop->axis[a].size;
        else
            loop->axis[rank++] = loop->axis[a];
    }
    loop->rank = rank;
    for (int a = rank; a < 2; a++)
        loop->axis[a] = (th_axis){.size = 1};
}

bool th_loop_is_dense(const th_loop *loop, int operand)
{
    return loop->rank == 1 && loop->axis[0].step[operand] == th_item_size(loop->dtype[operand]);
}

bool th_loop_move_densest_axis(th_loop *loop, int operand)
{
    th_axis *axis = loop->axis;
    int densest = 0;
    for (int a = 1; a < loop->rank; a++)
        if (axis[a].step[operand] > 0 && axis[a].step[operand] < labs(axis[densest].step[operand]))
            densest = a;
    th_axis moved = axis[densest];
    for (int a = densest; a > 1; a--)
        axis[a] = axis[a - 1];
    if (densest > 1)
        axis[1] = moved;
    return densest > 0;
}

void th_loop_plan_staging(th_loop *loop, int operand, th_loop *staging)
{
    long size = th_item_size(loop->dtype[operand]), count = 1;
    staging->rank = 0;
    for (th_axis *axis = loop->axis; axis < loop->axis + loop->rank; axis++) {
        if (axis->step[operand] == 0)
            continue;
        staging->axis[staging->rank++] = (th_axis){axis->size, {count * size, axis->step[operand]}};
        axis->step[operand] = count * size;
        count *= axis->size;
    }
    staging->operands = 2;
    staging->count = count;
    staging->dtype[0] = staging->dtype[1] = loop->dtype[operand];
    staging->data[1] = loop->data[operand];
}

th_status th_loop_stage(th_loop *loop, int operand, th_loop *staging, void **scratch)
{
    th_loop_plan_staging(loop, operand, staging);
    TH_TRY(th_alloc_array(scratch, staging->count, th_item_size(staging->dtype[0])));
    staging->data[0] = loop->data[operand] = *scratch;
    return TH_OK;
}

long th_loop_work(const th_loop *loop)
{
    long bytes = 0;
    for (int i = 0; i < loop->operands; i++) {
        long touched = th_item_size(loop->dtype[i]);
        for (int a = 0; a < loop->rank; a++)
            touched *= loop->axis[a].step[i] ? loop->axis[a].size : 1;
        bytes += touched;
    }
    return bytes;
}

long th_loop_tile_count(const th_loop *loop, th_tile tile)
{
    long count =
        th_ceil_div(loop->axis[0].size, tile.columns) * th_ceil_div(loop->axis[1].size, tile.rows);
    for (int a = 2; a < loop->rank; a++)
        count *= loop->axis[a].size;
    return count;
}

static long span_along(int axis, th_tile tile)
{
    return axis == 0 ? tile.columns : axis == 1 ? tile.rows : 1;
}

static void move(const th_loop *loop, char **data, int axis, long distance)
{
    for (int i = 0; i < loop->operands; i++)
        data[i] += distance * loop->axis[axis].step[i];
}

void th_loop_visit(const th_loop *loop, th_tile tile, long begin, long end,
                   th_tile_function *function, void *context)
{
    const th_axis *axis = loop->axis;
    char *data[TH_MAX_OPERANDS];
    memcpy(data, loop->data, sizeof data);

    long position[TH_MAX_LOOP_RANK];
    long rest = begin;
    for (int a = 0; a < th_max(loop->rank, 2); a++) {
        position[a] = 0;
        if (rest > 0) {
            long tiles = th_ceil_div(axis[a].size, span_along(a, tile));
            position[a] = rest % tiles * span_along(a, tile);
            rest /= tiles;
            move(loop, data, a, position[a]);
        }
    }

    for (long left = end - begin; left > 0; left--) {
        function(context, data,
                 (th_tile){th_min(tile.columns, axis[0].size - position[0]),
                           th_min(tile.rows, axis[1].size - position[1])});
        for (int a = 0; left > 1; a++) {
            long span = span_along(a, tile);
            bool wraps = span >= axis[a].size - position[a];
            long distance = wraps ? -position[a] : span;
            move(loop, data, a, distance);
            position[a] += distance;
            if (!wraps)
                break;
        }
    }
}
