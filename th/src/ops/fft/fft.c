#include "ops/fft/fft.h"

#include "core/parallel.h"
#include "ops/copy/copy.h"
#include "ops/fft/pass.h"

enum { MIRROR_TILE = 4096 };

/* Transforms along the first `count` dimensions, from `src` and then in place. Each pass pads its
 * own dimension, so none transforms a signal of zeros. */
static th_status complex_passes(const th_view *dst, const th_view *src, const th_fft_spec *spec,
                                int count, atomic_bool *failed)
{
    th_view to, from;
    th_view_copy(&to, dst);
    th_view_copy(&from, src);
    for (int d = 0; d < to.rank; d++)
        to.dim[d].size = from.dim[d].size;
    for (int i = count - 1; i >= 0; i--) {
        to.dim[spec->dims[i]].size = spec->sizes[i];
        TH_TRY(th_fft_pass(&to, &from, spec, i, TH_COMPLEX_TO_COMPLEX, failed));
        th_view_copy(&from, &to);
    }
    return TH_OK;
}

/* Writes the one-sided spectrum, which may be only the start of `dst`. */
static th_status from_real(const th_view *dst, const th_view *src, const th_fft_spec *spec,
                           atomic_bool *failed)
{
    int last = spec->count - 1;
    th_view half;
    th_view_copy(&half, dst);
    for (int d = 0; d < half.rank; d++)
        half.dim[d].size = src->dim[d].size;
    half.dim[spec->dims[last]].size = spec->sizes[last] / 2 + 1;
    TH_TRY(th_fft_pass(&half, src, spec, last, TH_REAL_TO_COMPLEX, failed));
    return complex_passes(&half, &half, spec, last, failed);
}

static th_status to_real(const th_view *dst, const th_view *src, const th_fft_spec *spec,
                         atomic_bool *failed)
{
    int last = spec->count - 1, dim = spec->dims[last];
    if (last == 0)
        return th_fft_pass(dst, src, spec, last, TH_COMPLEX_TO_REAL, failed);
    th_view half;
    th_view_copy(&half, dst);
    half.dtype = th_to_complex(dst->dtype);
    half.dim[dim].size = src->dim[dim].size;
    half.offset = 0;
    TH_TRY(th_view_pack_in_order(&half));
    TH_TRY(th_storage_new(&half.storage, half.dtype, th_view_count(&half)));
    th_status status = complex_passes(&half, src, spec, last, failed);
    if (status == TH_OK)
        status = th_fft_pass(dst, &half, spec, last, TH_COMPLEX_TO_REAL, failed);
    th_storage_release(half.storage);
    return status;
}

static void mirror_tile(void *context, char *const *data, th_tile tile)
{
    const th_loop *loop = context;
    th_axis inner = loop->axis[0], outer = loop->axis[1];
    inner.size = tile.columns;
    outer.size = tile.rows;
    th_fft_conjugate(loop->dtype[0], data, inner, outer);
}

static void mirror_block(const th_view *to, const th_view *from)
{
    th_loop loop;
    th_loop_start(&loop, to);
    th_loop_add_broadcast(&loop, to, from);
    th_loop_sort(&loop);
    th_loop_merge(&loop);
    long columns = th_min(loop.axis[0].size, MIRROR_TILE);
    th_parallel_tiles(&loop, (th_tile){columns, MIRROR_TILE / columns}, th_loop_work(&loop),
                      mirror_tile, &loop);
}

/* Narrows `to` to the frequencies from `first` on, and `from` to their negatives. */
static void pair_frequencies(th_view *to, th_view *from, int dim, long first)
{
    long stride = to->dim[dim].stride, count = to->dim[dim].size - first;
    to->offset += first * stride;
    to->dim[dim].size = count;
    from->offset += count * stride;
    from->dim[dim] = (th_dim){count, -stride};
}

/* Completes the spectrum of a real signal by X[-k] = conj(X[k]). Frequency 0 is its own negative,
 * so each dimension but the last doubles the number of blocks. */
static void mirror(const th_view *dst, const th_fft_spec *spec)
{
    int last = spec->count - 1, dims[TH_MAX_RANK], count = 0;
    if (spec->sizes[last] <= 2)
        return;
    for (int i = 0; i < last; i++)
        if (spec->sizes[i] > 1)
            dims[count++] = spec->dims[i];
    for (long block = 0; block < 1L << count; block++) {
        th_view to, from;
        th_view_copy(&to, dst);
        th_view_copy(&from, dst);
        pair_frequencies(&to, &from, spec->dims[last], spec->sizes[last] / 2 + 1);
        for (int i = 0; i < count; i++) {
            if (block >> i & 1)
                pair_frequencies(&to, &from, dims[i], 1);
            else
                to.dim[dims[i]].size = from.dim[dims[i]].size = 1;
        }
        mirror_block(&to, &from);
    }
}

static th_status transform(const th_view *dst, const th_view *src, const th_fft_spec *spec,
                           atomic_bool *failed)
{
    if (spec->domain == TH_COMPLEX_TO_REAL)
        return to_real(dst, src, spec, failed);
    if (th_is_complex(src->dtype))
        return complex_passes(dst, src, spec, spec->count, failed);
    TH_TRY(from_real(dst, src, spec, failed));
    if (spec->domain == TH_COMPLEX_TO_COMPLEX)
        mirror(dst, spec);
    return TH_OK;
}

static th_status fill_with_zeros(const th_view *dst)
{
    th_plan plan;
    TH_TRY(th_plan_fill(&plan, dst, &(th_element){.parts = {0, 0}}));
    th_plan_run(&plan);
    return TH_OK;
}

th_status th_fft(const th_view *dst, const th_view *src, const th_fft_spec *spec)
{
    if (th_view_count(dst) == 0 || th_view_count(src) == 0)
        return fill_with_zeros(dst);
    if (spec->count == 0)
        return th_copy(dst, src, false);

    th_view used;
    th_view_copy(&used, src);
    for (int i = 0; i < spec->count; i++) {
        bool halved = spec->domain == TH_COMPLEX_TO_REAL && i == spec->count - 1;
        long *size = &used.dim[spec->dims[i]].size;
        *size = th_min(*size, halved ? spec->sizes[i] / 2 + 1 : spec->sizes[i]);
    }
    atomic_bool failed = false;
    TH_TRY(transform(dst, &used, spec, spec->threaded ? &failed : NULL));
    return failed ? transform(dst, &used, spec, NULL) : TH_OK;
}
