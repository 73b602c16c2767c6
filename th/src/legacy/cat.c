#include "legacy/cat.h"

#include "core/overlap.h"
#include "legacy/output.h"
#include "ops/copy/cat.h"
#include "ops/copy/copy.h"

enum { LAST_DIMENSION = -2 };

/* The dimensions that an input lacks have size 1. */
static th_status read_padded(th_view *view, th_ref ref, int rank)
{
    TH_TRY(legacy_read(view, ref));
    while (view->rank < rank)
        view->dim[view->rank++] = (th_dim){1, 1};
    return TH_OK;
}

static th_status extend(th_view *shape, const th_view *part, int dim)
{
    if (th_view_count(shape) == 0) {
        th_view_copy(shape, part);
        return TH_OK;
    }
    for (int d = 0; d < shape->rank; d++)
        if (d != dim && part->dim[d].size != shape->dim[d].size)
            return th_fail(
                TH_EVALUE,
                "inconsistent tensor size: cannot concatenate %s to %s along dimension %d",
                legacy_size_text(part).str, legacy_size_text(shape).str, dim + 1);
    if (__builtin_add_overflow(shape->dim[dim].size, part->dim[dim].size, &shape->dim[dim].size))
        return th_fail(TH_EOVERFLOW, "the sizes along dimension %d overflow", dim + 1);
    return legacy_pack(shape);
}

/* Into `dst`, which overlaps no input. */
static th_status copy_inputs(const th_view *dst, th_tensor *const *inputs, int count, int dim)
{
    LEGACY_BUFFER(th_ref, refs);
    th_plan plan;
    TH_TRY(th_alloc_array(&refs, count, sizeof *refs));
    for (int i = 0; i < count; i++)
        refs[i] = (th_ref){inputs[i], dst->dtype};
    TH_TRY(th_plan_cat(&plan, dst, dim, refs, count));
    th_plan_run(&plan);
    return TH_OK;
}

/* The same, where the inputs' ranks differ. */
static th_status copy_padded_inputs(const th_view *dst, th_tensor *const *inputs, int count,
                                    int dim)
{
    th_view part, slice;
    th_view_copy(&slice, dst);
    for (int i = 0; i < count; i++) {
        if (inputs[i]->nDimension == 0)
            continue;
        TH_TRY(read_padded(&part, (th_ref){inputs[i], dst->dtype}, dst->rank));
        slice.dim[dim].size = part.dim[dim].size;
        TH_TRY(th_copy_paired(&slice, &part));
        slice.offset += slice.dim[dim].size * slice.dim[dim].stride;
    }
    return TH_OK;
}

th_status legacy_cat(th_ref self, th_tensor *const *inputs, int count, int dim)
{
    if (count < 1 || !inputs)
        return th_fail_argument(3, TH_EVALUE, "needs at least 1 input, got %d", inputs ? count : 0);
    if (dim < 0 && dim != LAST_DIMENSION)
        return th_fail_argument(4, TH_EINDEX, "dimension %d is out of range", dim + 1);
    TH_TRY(th_in_argument(4, th_check_rank(th_max(dim + 1L, 0))));
    th_view shape, part;
    int rank = th_max(dim + 1, 1);
    for (int i = 0; i < count; i++)
        rank = th_max(rank, inputs[i] ? inputs[i]->nDimension : 0);
    TH_TRY(th_check_rank(rank));
    dim = dim == LAST_DIMENSION ? rank - 1 : dim;

    bool padded = false;
    LEGACY_SIZED(&shape, self.dtype, 0);
    for (int i = 0; i < count; i++) {
        TH_TRY(read_padded(&part, (th_ref){inputs[i], self.dtype}, rank));
        if (inputs[i]->nDimension > 0)
            TH_TRY(extend(&shape, &part, dim));
        padded |= inputs[i]->nDimension > 0 && inputs[i]->nDimension < rank;
    }
    TH_TRY(legacy_pack(&shape));

    LEGACY_OUTPUT(out);
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_ANY_STRIDES, NULL));
    for (int i = 0; i < count && !out.temporary; i++) {
        TH_TRY(legacy_read(&part, (th_ref){inputs[i], self.dtype}));
        if (th_views_may_overlap(&out.view, &part))
            TH_TRY(legacy_use_temporary(&out, &shape));
    }
    if (th_view_count(&shape) > 0)
        TH_TRY((padded ? copy_padded_inputs : copy_inputs)(&out.view, inputs, count, dim));
    return legacy_commit_output(&out);
}
