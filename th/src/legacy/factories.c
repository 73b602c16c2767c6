/* THTensorMaking.h: untyped adapters here, casts in generic/tensor_factories.h. */
#include "core/geometry.h"
#include "legacy/cat.h"
#include "legacy/output.h"
#include "legacy/random.h"
#include "legacy/small_tensors.h"
#include "legacy/typed.h"
#include "ops/copy/copy.h"
#include "ops/factories/sequence.h"
#include "ops/index/triangle.h"

static const th_element ZERO;

static TH_NOINLINE th_status fill_any_layout(th_ref self, const void *value)
{
    legacy_offsets offsets;
    if (legacy_list_output(&offsets, self, LEGACY_MAX_LISTED) > 0) {
        legacy_scatter(self, &offsets, value, 0);
        return TH_OK;
    }
    th_view dst;
    TH_TRY(legacy_read(&dst, self));
    TH_TRY(legacy_fill(&dst, value));
    th_track_write(&dst);
    return TH_OK;
}

static th_status fill(th_ref self, int64_t bits)
{
    legacy_span span;
    long count = legacy_span_of(&span, self.tensor, self.dtype);
    if (legacy_try_map(
            (legacy_small_map){TH_SMALL_FILL, self.dtype, count, span, span, span, bits}))
        return TH_OK;
    return fill_any_layout(self, &(int64_t){bits});
}

static th_status fill_shape(th_ref self, const th_view *shape, const void *value)
{
    LEGACY_OUTPUT(out);
    TH_TRY(legacy_prepare_output(&out, self, shape, LEGACY_OVERLAP_OK, NULL));
    TH_TRY(legacy_fill(&out.view, value));
    return legacy_commit_output(&out);
}

static th_status fill_sized(th_ref self, const THLongStorage *size, const void *value)
{
    th_view shape;
    TH_TRY(legacy_read_sizes(&shape, self.dtype, size));
    return fill_shape(self, &shape, value);
}

static th_status fill_like(th_ref self, th_ref model, const void *value)
{
    th_view shape;
    TH_TRY(legacy_read(&shape, model));
    TH_TRY(legacy_pack(&shape));
    return fill_shape(self, &shape, value);
}

static th_status fill_random(th_ref self, THGenerator *rng, const THLongStorage *size,
                             th_distribution distribution)
{
    th_view shape;
    TH_TRY(legacy_read_sizes(&shape, self.dtype, size));
    th_random_source source = {.rng = rng, .distribution = distribution, .a = 0, .b = 1};
    return legacy_draw(self, &shape, source, false);
}

static th_status permutation(th_ref self, THGenerator *rng, long count)
{
    if (count < 1)
        return th_fail_argument(1, TH_EVALUE, "needs at least 1 element, got %ld", count);
    th_view shape;
    LEGACY_SIZED(&shape, self.dtype, count);
    return legacy_draw(self, &shape, (th_random_source){.rng = rng}, true);
}

/* An output with the right count keeps its shape. */
static th_status write_sequence(th_ref self, th_sequence sequence)
{
    th_view shape, vector;
    th_plan plan;
    LEGACY_OUTPUT(out);
    LEGACY_SIZED(&vector, self.dtype, sequence.count);
    TH_TRY(legacy_read(&shape, self));
    if (th_view_count(&shape) != sequence.count)
        th_view_copy(&shape, &vector);
    TH_TRY(legacy_pack(&shape));
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_THESE_STRIDES, NULL));
    vector.storage = out.view.storage;
    vector.offset = out.view.offset;
    TH_TRY(th_plan_sequence(&plan, &vector, &sequence));
    th_plan_run(&plan);
    return legacy_commit_output(&out);
}

static th_status check_range(long double start, long double stop, long double step,
                             long double count)
{
    if (!(step > 0 || step < 0))
        return th_fail_argument(3, TH_EVALUE, "the step must not be %Lg", step);
    if (!(step > 0 ? stop >= start : stop <= start) || count < 1)
        return th_fail_argument(2, TH_EVALUE, "no step of %Lg leads from %Lg to %Lg", step, start,
                                stop);
    if (!(count < 0x1p63))
        return th_fail(TH_EOVERFLOW, "steps of %Lg from %Lg to %Lg are too many", step, start,
                       stop);
    return TH_OK;
}

static th_status integer_range(th_ref self, long start, long stop, long step, bool inclusive)
{
    __int128 span = (__int128)stop - start;
    __int128 count = step ? span / step + (inclusive || span % step) : 0;
    TH_TRY(check_range(start, stop, step, count));
    return write_sequence(self,
                          (th_sequence){TH_ARANGE_INTEGERS, count, start, .integer_step = step});
}

static th_status float_range(th_ref self, double start, double stop, double step, bool inclusive)
{
    double last = !inclusive && fmod(stop - start, step) == 0 ? stop - step : stop;
    double count = !inclusive && stop == start ? 0 : fmax((last - start) / step + 1, 1);
    TH_TRY(check_range(start, stop, step, count));
    return write_sequence(self, (th_sequence){TH_ARANGE, count, .a = start, .b = step});
}

static th_status spaced(th_ref self, th_formula formula, double a, double b, long count)
{
    if (count < 1 || (count == 1 && a != b))
        return th_fail_argument(3, TH_EVALUE, "%ld points cannot span %g to %g", count, a, b);
    return write_sequence(self, (th_sequence){formula, count, .a = a, .b = b, .c = 10});
}

/* A matrix of zeros, but for one diagonal. `src` broadcasts to that. */
static th_status on_diagonal(th_ref self, long rows, long columns, long diagonal,
                             const th_view *src)
{
    th_view shape, diagonal_view;
    LEGACY_OUTPUT(out);
    LEGACY_SIZED(&shape, self.dtype, rows, columns);
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_ANY_STRIDES, LEGACY_INPUTS(src)));
    th_view_copy(&diagonal_view, &out.view);
    TH_TRY(th_view_diagonal(&diagonal_view, diagonal, 0, 1));
    TH_TRY(legacy_fill(&out.view, &ZERO));
    TH_TRY(th_copy(&diagonal_view, src, false));
    return legacy_commit_output(&out);
}

static th_status eye(th_ref self, long rows, long columns)
{
    if (rows < 1)
        return th_fail_argument(1, TH_EVALUE, "needs at least 1 row, got %ld", rows);
    th_view one;
    th_storage storage;
    uint8_t value = 1;
    legacy_wrap_scalar(&one, &storage, TH_Byte, &value);
    return on_diagonal(self, rows, columns > 0 ? columns : rows, 0, &one);
}

static th_status copy_to_shape(th_ref self, const th_view *shape, const th_view *src)
{
    LEGACY_OUTPUT(out);
    TH_TRY(legacy_prepare_output(&out, self, shape, LEGACY_ANY_STRIDES, NULL));
    TH_TRY(th_copy_paired(&out.view, src));
    return legacy_commit_output(&out);
}

static th_status diag(th_ref self, th_ref x, long diagonal)
{
    th_view src, shape;
    TH_TRY(legacy_read(&src, x));
    if (x.tensor->nDimension == 1) {
        long side = th_min(src.dim[0].size, LONG_MAX / 2) + labs(diagonal);
        return on_diagonal(self, side, side, diagonal, &src);
    }
    if (x.tensor->nDimension != 2)
        return th_fail_argument(1, TH_EVALUE, "needs a vector or a matrix, got size %s",
                                legacy_size_text(&src).str);
    TH_TRY(th_view_diagonal(&src, diagonal, 0, 1));
    LEGACY_SIZED(&shape, src.dtype, src.dim[0].size);
    return copy_to_shape(self, &shape, &src);
}

static th_status triangle(th_ref self, th_ref x, long diagonal, bool upper)
{
    th_view src, shape;
    LEGACY_OUTPUT(out);
    TH_TRY(legacy_read_ranked(&src, x, 2, "the matrix", 1));
    LEGACY_SIZED(&shape, src.dtype, src.dim[0].size, src.dim[1].size);
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_ANY_STRIDES, NULL));
    TH_TRY(th_tril_triu(&out.view, &src, diagonal, upper));
    return legacy_commit_output(&out);
}

static th_status reshape(th_ref self, th_ref x, const THLongStorage *size)
{
    th_view src, shape;
    TH_TRY(legacy_read(&src, x));
    TH_TRY(legacy_read_sizes(&shape, self.dtype, size));
    return copy_to_shape(self, &shape, &src);
}

#define TH_GENERIC_FILE "legacy/generic/tensor_factories.h"
#include <TH/THGenerateAllTypes.h>
