#include "core/overlap.h"

#include "base/memory.h"

/* How many of a sorted loop's inner axes interleave. Those outside them cannot cause overlap. */
static int interleaved_axes(const th_loop *loop)
{
    int interleaved = 0;
    long extent = 0;
    for (int a = 0; a < loop->rank; a++) {
        if (loop->axis[a].step[0] <= extent)
            interleaved = a + 1;
        extent += (loop->axis[a].size - 1) * loop->axis[a].step[0];
    }
    return interleaved;
}

bool th_loop_is_nested(const th_loop *loop)
{
    return interleaved_axes(loop) == 0;
}

bool th_may_overlap_internally(const th_view *view)
{
    if (th_view_is_contiguous(view))
        return false;
    th_loop loop;
    th_loop_start(&loop, view);
    th_loop_sort(&loop);
    return !th_loop_is_nested(&loop);
}

/* Marks the memory locations under `axes` axes. Returns false on meeting a marked one. */
static bool mark(uint8_t *marks, const th_loop *loop, int axes, long location)
{
    if (axes == 0) {
        bool fresh = !(marks[location / 8] >> location % 8 & 1);
        marks[location / 8] |= 1 << location % 8;
        return fresh;
    }
    th_axis axis = loop->axis[axes - 1];
    long stride = axis.step[0] / th_item_size(loop->dtype[0]);
    for (long i = 0; i < axis.size; i++)
        if (!mark(marks, loop, axes - 1, location + i * stride))
            return false;
    return true;
}

static th_status has_distinct_locations(bool *distinct, const th_loop *loop)
{
    int axes = interleaved_axes(loop);
    long count = 1, locations = 1;
    for (int a = 0; a < axes; a++) {
        count *= loop->axis[a].size;
        locations +=
            (loop->axis[a].size - 1) * (loop->axis[a].step[0] / th_item_size(loop->dtype[0]));
    }
    *distinct = axes == 0;
    if (axes == 0 || count > locations || loop->axis[0].step[0] == 0)
        return TH_OK;

    uint8_t *marks;
    TH_TRY(th_alloc(&marks, locations / 8 + 1));
    memset(marks, 0, locations / 8 + 1);
    *distinct = mark(marks, loop, axes, 0);
    th_free(marks);
    return TH_OK;
}

th_status th_check_no_internal_overlap(const th_view *view)
{
    TH_TRY(th_view_check_writable(view));
    if (th_view_is_contiguous(view))
        return TH_OK;
    th_loop loop;
    th_loop_start(&loop, view);
    th_loop_sort(&loop);
    bool distinct;
    TH_TRY(has_distinct_locations(&distinct, &loop));
    if (!distinct)
        return th_fail(TH_EVALUE,
                       "cannot write to a tensor of shape %s with strides %s: several of its "
                       "elements share one memory location (internal overlap); clone() it first",
                       th_view_text(view).str, th_view_strides_text(view).str);
    return TH_OK;
}

static uintptr_t end_of(const th_loop *loop, int operand)
{
    uintptr_t end = (uintptr_t)loop->data[operand] + th_item_size(loop->dtype[operand]);
    for (int a = 0; a < loop->rank; a++)
        end += (loop->axis[a].size - 1) * loop->axis[a].step[operand];
    return end;
}

bool th_loop_may_overlap(const th_loop *loop, int operand)
{
    return (uintptr_t)loop->data[0] < end_of(loop, operand) &&
           (uintptr_t)loop->data[operand] < end_of(loop, 0);
}

bool th_loop_fully_overlaps(const th_loop *loop, int operand)
{
    if (loop->data[operand] != loop->data[0] ||
        th_item_size(loop->dtype[operand]) != th_item_size(loop->dtype[0]))
        return false;
    for (int a = 0; a < loop->rank; a++)
        if (loop->axis[a].step[operand] != loop->axis[a].step[0])
            return false;
    return true;
}

bool th_views_may_overlap(const th_view *a, const th_view *b)
{
    return th_view_count(a) > 0 && th_view_count(b) > 0 &&
           (uintptr_t)th_view_data(a) < th_view_end(b) &&
           (uintptr_t)th_view_data(b) < th_view_end(a);
}
