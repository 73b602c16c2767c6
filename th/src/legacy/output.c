#include "legacy/output.h"

#include "core/cursor.h"
#include "core/overlap.h"
#include "ops/copy/copy.h"
#include "ops/copy/strided_copy.h"

static void take_dimensions(th_view *view, const th_view *shape)
{
    view->rank = shape->rank;
    memcpy(view->dim, shape->dim, shape->rank * sizeof *shape->dim);
}

static void take_shape(th_view *view, const th_view *shape)
{
    take_dimensions(view, shape);
    if (shape->rank == 0 || th_view_count(shape) == 0) {
        view->rank = 1;
        view->dim[0] = (th_dim){shape->rank == 0, 1};
    }
}

static bool is_usable(const th_view *view, const th_view *shape, legacy_layout layout,
                      const th_view *const *inputs)
{
    if ((layout == LEGACY_ALIGNED || layout == LEGACY_THESE_STRIDES) && !th_view_is_aligned(view))
        return false;
    for (int d = 0; layout == LEGACY_THESE_STRIDES && d < shape->rank; d++)
        if (view->dim[d].size > 1 && view->dim[d].stride != shape->dim[d].stride)
            return false;
    for (; inputs && *inputs; inputs++)
        if (th_views_may_overlap(view, *inputs))
            return false;
    return true;
}

th_status legacy_prepare_output(legacy_output *out, th_ref self, const th_view *shape,
                                legacy_layout layout, const th_view *const *inputs)
{
    if (!self.tensor)
        return th_fail(TH_EVALUE, "got NULL for an output");
    th_view *view = &out->view;
    ptrdiff_t extent;
    TH_TRY(th_tensor_read_fields(view, self));
    out->self = self;
    out->has_overlap = false;
    out->old_size = legacy_old_size_of(self);
    TH_TRY(th_view_measure(shape, &extent));
    bool restrides =
        layout == LEGACY_RESTRIDED && extent == th_view_count(shape) && th_view_is_contiguous(view);
    if ((th_view_same_shape(view, shape) && !restrides) ||
        (shape->rank == 0 && view->rank == 1 && view->dim[0].size == 1)) {
        TH_TRY(th_view_check_on_host(view));
        TH_TRY(th_view_check_writable(view));
        out->has_overlap = th_may_overlap_internally(view);
    } else {
        take_shape(view, shape);
        TH_TRY(th_tensor_new_growing(&out->resized, view));
    }
    /* The work sees the rank that it asked for. */
    if (extent == 0 || shape->rank == 0)
        take_dimensions(view, shape);
    bool direct = (!out->has_overlap || layout == LEGACY_OVERLAP_OK) &&
                  (extent == 0 || is_usable(view, shape, layout, inputs));
    return direct ? TH_OK : legacy_use_temporary(out, shape);
}

th_status legacy_use_temporary(legacy_output *out, const th_view *shape)
{
    ptrdiff_t extent;
    TH_TRY(th_view_measure(shape, &extent));
    TH_TRY(th_storage_new(&out->temporary, out->view.dtype, extent));
    th_view_init(&out->view, out->view.dtype, out->temporary);
    take_dimensions(&out->view, shape);
    return TH_OK;
}

/* For views of equal count that have been checked, and do not overlap. */
static void copy_in_order(const th_view *dst, const th_view *src)
{
    th_loop to, from;
    th_cursor writer, reader;
    th_loop_start(&to, dst);
    th_loop_start(&from, src);
    th_loop_merge(&to);
    th_loop_merge(&from);
    th_cursor_start(&writer, &to, 0);
    th_cursor_start(&reader, &from, 0);
    for (long left = to.count; left > 0;) {
        th_strided_span out = th_cursor_next(&writer, from.axis[0].size - reader.position[0]);
        th_strided_span in = th_cursor_next(&reader, out.count);
        long skipped = out.step == 0 ? out.count - 1 : 0;
        th_copy_1d(dst->dtype, to.data[0] + out.offset, out.step, src->dtype,
                   from.data[0] + in.offset + skipped * in.step, in.step, out.count - skipped);
        left -= out.count;
    }
}

static th_status copy_to_overlapping(const th_view *dst, const th_view *src)
{
    TH_TRY(th_view_check_on_host(dst));
    TH_TRY(th_view_check_writable(dst));
    TH_TRY(th_view_check_on_host(src));
    LEGACY_TEMPORARY(temporary);
    if (th_views_may_overlap(dst, src)) {
        TH_TRY(legacy_allocate_like(&temporary, src));
        TH_TRY(th_copy_paired(&temporary.view, src));
        src = &temporary.view;
    }
    copy_in_order(dst, src);
    return TH_OK;
}

th_status legacy_copy(const th_view *dst, const th_view *src)
{
    TH_TRY(th_view_check_bounds(dst));
    bool has_overlap = th_may_overlap_internally(dst) && th_view_count(dst) == th_view_count(src);
    TH_TRY(has_overlap ? copy_to_overlapping(dst, src) : th_copy_paired(dst, src));
    th_track_write(dst);
    return TH_OK;
}

th_status legacy_fill(const th_view *dst, const void *value)
{
    if (th_try_fast_fill(dst, value))
        return TH_OK;
    th_plan plan;
    TH_TRY(th_plan_fill(&plan, dst, value));
    th_plan_run(&plan);
    return TH_OK;
}

th_status legacy_commit_output(legacy_output *out)
{
    out->old_size.storage = NULL;
    if (out->resized)
        th_tensor_swap(out->self.tensor, out->resized);
    if (out->temporary) {
        th_view target;
        th_tensor_read_fields(&target, out->self);
        legacy_copy(&target, &out->view); /* the same shape, checked, and with no overlap */
    } else {
        th_track_tensor_write(out->self);
    }
    return TH_OK;
}

void legacy_free_output(legacy_output *out)
{
    th_storage_release(out->temporary);
    if (out->resized)
        th_tensor_release(out->resized);
    if (out->old_size.storage)
        legacy_roll_back(out->old_size, TH_EVALUE);
}

th_status legacy_write_results(const legacy_result *results)
{
    if (!results->view)
        return TH_OK;
    LEGACY_OUTPUT(out);
    th_view shape;
    th_view_copy(&shape, results->view);
    shape.offset = 0;
    if (results->strides == LEGACY_BY_ROWS)
        TH_TRY(th_view_pack(&shape));
    bool restrides = results->strides == LEGACY_ALWAYS_AS_VIEW;
    TH_TRY(legacy_prepare_output(&out, results->self, &shape,
                                 restrides ? LEGACY_RESTRIDED : LEGACY_OVERLAP_OK, NULL));
    TH_TRY(legacy_write_results(results + 1));
    legacy_copy(&out.view, results->view); /* cannot fail, as in committing */
    return legacy_commit_output(&out);
}
