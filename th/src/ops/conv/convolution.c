/* Every mode becomes stencils that move by 1 over a packed copy of the input. A step in a valid
 * convolution splits that copy into phases. A step in a full one splits the result instead. */
#include "ops/conv/convolution.h"

#include "base/memory.h"
#include "base/threads.h"
#include "core/element.h"
#include "ops/conv/kernels/stencil.h"
#include "ops/copy/copy.h"

enum { DEPTH, ROWS, COLUMNS, CHUNK_BYTES = 4096 };

/* The packed input has a dimension for the phases of each in space. */
enum { PHASES = TH_SPACE, PACKED_SPACE = PHASES + 3, PACKED_RANK = PACKED_SPACE + 3 };

typedef struct {
    th_convolution asked;
    th_dtype dtype;
    th_dim packed[PACKED_RANK], weights[TH_CONVOLUTION_RANK];
    long padding[3];
    char *input, *kernel;
    th_tap *taps;
    bool skips_padding; /* since its zeros would turn a weight that is not finite into NaN */

    /* Of the present phase of the result. Rows that lie close in the input are one run, whose sums
     * include some that straddle two rows and are dropped. */
    th_stencil stencil;
    char *out;
    th_dim result[5];
    long run_rows, runs, chunks;
} job;

th_status th_convolution_sizes(long *sizes, const th_convolution *asked)
{
    for (int d = 0; d < 3; d++) {
        long input = asked->input->dim[TH_SPACE + d].size, step = asked->steps[d];
        long kernel = asked->kernel->dim[TH_SPACE + d].size;
        __int128 size = asked->mode == TH_FULL      ? (__int128)(input - 1) * step + kernel
                        : asked->mode == TH_DILATED ? input - (__int128)(kernel - 1) * step
                        : input < kernel            ? 0
                                                    : (input - kernel) / step + 1;
        if (size < 1)
            return th_fail(TH_EVALUE,
                           "an input of size %ld is too small for a kernel of size %ld%s", input,
                           kernel, asked->mode == TH_DILATED ? " and its steps" : "");
        if (size > LONG_MAX)
            return th_fail(TH_EOVERFLOW, "%ld steps of %ld overflow", input, step);
        sizes[d] = size;
    }
    return TH_OK;
}

static long volume(const th_view *view)
{
    const th_dim *space = view->dim + TH_SPACE;
    return space[DEPTH].size * space[ROWS].size * space[COLUMNS].size;
}

/* Makes `dense` describe a new block with the elements of `src`. */
static th_status copy_dense(char **block, th_view *dense, th_storage *storage, const th_view *src,
                            bool flipped)
{
    th_view_copy(dense, src);
    dense->offset = 0;
    TH_TRY(th_view_pack(dense));
    TH_TRY(th_alloc_array(block, th_view_count(src), th_item_size(src->dtype)));
    *storage = th_storage_over(*block, th_view_count(src));
    dense->storage = storage;
    if (!flipped)
        return th_copy_paired(dense, src);
    th_plan plan;
    TH_TRY(th_plan_flip(&plan, dense, src, (int[]){false, false, false, true, true, true}));
    th_plan_run(&plan);
    return TH_OK;
}

static th_status lay_out(job *job, th_view *packed, const th_view *input)
{
    th_view_init(packed, job->dtype, NULL);
    packed->rank = PACKED_RANK;
    memcpy(packed->dim, input->dim, TH_SPACE * sizeof *input->dim);
    for (int d = 0; d < 3; d++) {
        long size = input->dim[TH_SPACE + d].size, kernel = job->weights[TH_SPACE + d].size;
        long step = job->asked.steps[d], stride = job->asked.mode == TH_VALID ? step : 1;
        job->padding[d] = job->asked.mode == TH_FULL ? (kernel - 1) / step : 0;
        packed->dim[PHASES + d].size = th_min(stride, kernel);
        packed->dim[PACKED_SPACE + d].size = th_ceil_div(size, stride) + 2 * job->padding[d];
    }
    TH_TRY(th_view_pack(packed));
    memcpy(job->packed, packed->dim, sizeof job->packed);
    return TH_OK;
}

static th_status pack_input(job *job, const th_view *input)
{
    th_view to, from;
    ptrdiff_t count, size = th_item_size(job->dtype);
    TH_TRY(lay_out(job, &to, input));
    TH_TRY(th_view_measure(&to, &count));
    long spare = TH_CACHE_LINE / size,
         filled =
             count == th_view_count(input) && volume(input) == job->packed[PACKED_SPACE - 1].stride;
    TH_TRY(th_alloc_array(&job->input, th_min(count, LONG_MAX - spare) + spare, size));
    memset(job->input + filled * count * size, 0, (!filled * count + spare) * size);

    th_storage storage = th_storage_over(job->input, count);
    to.storage = &storage;
    to.rank = TH_CONVOLUTION_RANK;
    const th_dim *phases = job->packed + PHASES;
    for (long p = 0; p < phases[DEPTH].size * phases[ROWS].size * phases[COLUMNS].size; p++) {
        th_view_copy(&from, input);
        to.offset = p * phases[COLUMNS].stride;
        for (long d = COLUMNS, rest = p; d >= DEPTH; rest /= phases[d--].size) {
            long phase = rest % phases[d].size;
            long stride = job->asked.mode == TH_VALID ? job->asked.steps[d] : 1;
            th_dim *taken = &from.dim[TH_SPACE + d];
            from.offset += phase * taken->stride;
            taken->size = th_ceil_div(taken->size - phase, stride);
            taken->stride *= taken->size > 1 ? stride : 1;
            to.dim[TH_SPACE + d] = (th_dim){taken->size, job->packed[PACKED_SPACE + d].stride};
            to.offset += job->padding[d] * job->packed[PACKED_SPACE + d].stride;
        }
        TH_TRY(th_copy_paired(&to, &from));
    }
    return TH_OK;
}

/* Where element `k` of the kernel reads along `d`, or -1 if it adds nothing to this phase. */
static long tap_offset(const job *job, int d, long k, long phase)
{
    long step = job->asked.steps[d], stride = job->packed[PACKED_SPACE + d].stride;
    switch (job->asked.mode) {
    case TH_VALID: return k % step * job->packed[PHASES + d].stride + k / step * stride;
    case TH_DILATED: return k * step * stride;
    default: return k % step == phase ? (job->padding[d] - k / step) * stride : -1;
    }
}

static void list_taps(job *job, const long *phase)
{
    const th_dim *kernel = job->weights + TH_SPACE;
    th_tap *tap = job->taps;
    for (long z = 0; z < kernel[DEPTH].size; z++) {
        long slice = tap_offset(job, DEPTH, z, phase[DEPTH]);
        for (long y = 0; slice >= 0 && y < kernel[ROWS].size; y++) {
            long row = tap_offset(job, ROWS, y, phase[ROWS]);
            for (long x = 0; row >= 0 && x < kernel[COLUMNS].size; x++) {
                long column = tap_offset(job, COLUMNS, x, phase[COLUMNS]);
                if (column >= 0)
                    *tap++ = (th_tap){slice + row + column,
                                      z * kernel[DEPTH].stride + y * kernel[ROWS].stride + x};
            }
        }
    }
    job->stencil = (th_stencil){job->taps,
                                tap - job->taps,
                                job->packed[TH_PLANES].size,
                                {job->packed[TH_PLANES].stride, job->weights[TH_PLANES].stride}};
}

static long offset_in(const th_dim *dims, long outer, long inner)
{
    return (dims[TH_OUTER].size > 1) * outer * dims[TH_OUTER].stride +
           (dims[TH_INNER].size > 1) * inner * dims[TH_INNER].stride;
}

/* For a full convolution, where `place` counts elements of the packed input. */
static bool is_padding(const job *job, long place)
{
    for (int d = 0; d < 3; d++) {
        th_dim dim = job->packed[PACKED_SPACE + d];
        long position = place / dim.stride % dim.size;
        if (position < job->padding[d] || position >= dim.size - job->padding[d])
            return true;
    }
    return false;
}

/* The slow twin of th_apply_stencil, for floats. */
static void apply_inside(const job *job, char *sums, long start, const char *weights, long count)
{
    const th_stencil *stencil = &job->stencil;
    long size = th_item_size(job->dtype);
    for (long i = 0; i < count; i++) {
        double sum = 0;
        for (const th_tap *tap = stencil->taps; tap < stencil->taps + stencil->tap_count; tap++) {
            th_tap at = {start + i + tap->input, tap->weight};
            for (long left = is_padding(job, at.input) ? 0 : stencil->planes; left > 0; left--) {
                sum += th_load_double(job->dtype, job->input + at.input * size) *
                       th_load_double(job->dtype, weights + at.weight * size);
                at.input += stencil->plane_step.input, at.weight += stencil->plane_step.weight;
            }
        }
        th_convert_element(job->dtype, sums + i * size, TH_Double, &sum);
    }
}

static bool is_finite(const th_view *dense)
{
    const char *data = th_view_data(dense);
    long count = th_is_floating(dense->dtype) ? th_view_count(dense) : 0;
    int finite = true;
    for (long i = 0; i < count; i++)
        finite &= dense->dtype == TH_Float ? isfinite(((const float *)data)[i])
                                           : isfinite(((const double *)data)[i]);
    return finite;
}

static void compute_chunk(const job *job, long task)
{
    const th_dim *out = job->result, *space = out + 2, *packed = job->packed + PACKED_SPACE;
    long size = th_item_size(job->dtype), pitch = packed[ROWS].stride, width = space[COLUMNS].size;
    long begin = task % job->chunks * (CHUNK_BYTES / size);
    long top = (task /= job->chunks) % job->runs, z = (task /= job->runs) % space[DEPTH].size;
    long inner = (task /= space[DEPTH].size) % out[TH_INNER].size,
         outer = task / out[TH_INNER].size;
    long end = th_min(begin + CHUNK_BYTES / size, (job->run_rows - 1) * pitch + width);

    _Alignas(TH_CACHE_LINE) char sums[CHUNK_BYTES];
    long start = offset_in(job->packed, outer, inner) + z * packed[DEPTH].stride + top * pitch;
    const char *weights = job->kernel + offset_in(job->weights, outer, inner) * size;
    if (job->skips_padding)
        apply_inside(job, sums, start + begin, weights, end - begin);
    else
        TH_WIDEST(th_apply_stencil)(job->dtype, sums, job->input + (start + begin) * size, weights,
                                    &job->stencil, end - begin);

    long corner = offset_in(out, outer, inner) + z * space[DEPTH].stride;
    for (long y = begin / pitch; y * pitch < end; y++) {
        long first = th_max(begin - y * pitch, 0), last = th_min(end - y * pitch, width);
        long place = corner + (top + y) * space[ROWS].stride + first * space[COLUMNS].stride;
        if (first < last)
            TH_WIDEST(th_blend_sums)(job->dtype, job->out + place * size, space[COLUMNS].stride,
                                     sums + (y * pitch + first - begin) * size, last - first,
                                     job->asked.alpha, job->asked.beta);
    }
}

static void compute_chunks(void *context, long begin, long end)
{
    for (long task = begin; task < end; task++)
        compute_chunk(context, task);
}

static void compute_phase(job *job, const th_view *dst, const long *phase)
{
    long size = th_item_size(job->dtype);
    th_dim *space = job->result + 2;
    memcpy(job->result, dst->dim, sizeof job->result);
    job->out = th_view_data(dst);
    for (int d = 0; d < 3 && job->asked.mode == TH_FULL; d++) {
        job->out += phase[d] * space[d].stride * size;
        space[d].size = th_ceil_div(space[d].size - phase[d], job->asked.steps[d]);
        space[d].stride *= space[d].size > 1 ? job->asked.steps[d] : 1;
    }
    list_taps(job, phase);

    long pitch = job->packed[PACKED_SPACE + ROWS].stride, width = space[COLUMNS].size;
    bool joined = (pitch - width) * size <= 2 * TH_CACHE_LINE;
    job->run_rows = joined ? space[ROWS].size : 1;
    job->runs = joined ? 1 : space[ROWS].size;
    long length = (job->run_rows - 1) * pitch + width;
    job->chunks = th_ceil_div(length * size, CHUNK_BYTES);
    long runs = dst->dim[TH_OUTER].size * dst->dim[TH_INNER].size * space[DEPTH].size * job->runs;
    double terms = (double)job->stencil.planes * job->stencil.tap_count;
    th_parallel_for(runs * job->chunks, fmin((terms / 4 + 2) * runs * length * size, 0x1p60),
                    compute_chunks, job);
}

static th_status convolve(job *job, const th_view *dst, char **flipped)
{
    const th_convolution *asked = &job->asked;
    const th_view *input = asked->input, *kernel = asked->kernel;
    bool flips = asked->flipped;
    th_view turned, weights;
    th_storage storages[2];
    /* These commute, and padding the smaller of the two for the larger would be waste. */
    bool unit_steps =
        asked->steps[DEPTH] == 1 && asked->steps[ROWS] == 1 && asked->steps[COLUMNS] == 1;
    if (asked->mode == TH_FULL && unit_steps && volume(kernel) > volume(input)) {
        TH_TRY(copy_dense(flipped, &turned, &storages[0], kernel, flips));
        kernel = input, input = &turned, flips = false;
    }
    TH_TRY(copy_dense(&job->kernel, &weights, &storages[1], kernel, flips));
    memcpy(job->weights, weights.dim, sizeof job->weights);
    job->skips_padding = asked->mode == TH_FULL && !is_finite(&weights);
    TH_TRY(pack_input(job, input));
    TH_TRY(th_alloc_array(&job->taps, volume(kernel), sizeof *job->taps));

    long phases[3];
    for (int d = 0; d < 3; d++)
        phases[d] = asked->mode == TH_FULL ? th_min(asked->steps[d], dst->dim[2 + d].size) : 1;
    for (long z = 0; z < phases[DEPTH]; z++)
        for (long y = 0; y < phases[ROWS]; y++)
            for (long x = 0; x < phases[COLUMNS]; x++)
                compute_phase(job, dst, (long[]){z, y, x});
    return TH_OK;
}

th_status th_convolve(const th_view *dst, const th_convolution *convolution)
{
    job job = {.asked = *convolution, .dtype = dst->dtype};
    char *flipped = NULL;
    th_status status = convolve(&job, dst, &flipped);
    th_free(flipped);
    th_free(job.input);
    th_free(job.kernel);
    th_free(job.taps);
    return status;
}
