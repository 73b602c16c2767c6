/* Every mode becomes stride-1 stencils over a packed copy of the input. A stride splits that copy
 * into phases in a valid convolution, and the result in a full (transposed) one. */
#include "ops/conv/convolution.h"

#include "base/memory.h"
#include "base/threads.h"
#include "core/element.h"
#include "ops/conv/kernels/stencil.h"
#include "ops/copy/copy.h"

enum { DEPTH, ROWS, COLUMNS, CHUNK_BYTES = 4096 };

/* The packed input has a dimension of phases for each spatial one. */
enum { PHASES = TH_SPACE, PACKED_SPATIAL = PHASES + 3, PACKED_RANK = PACKED_SPATIAL + 3 };

typedef struct {
    th_convolution args;
    th_dtype dtype;
    th_dim packed[PACKED_RANK], weights[TH_CONVOLUTION_RANK];
    long padding[3];
    char *input, *kernel;
    th_tap *taps;
    bool skips_padding; /* since its zeros would turn a weight that is not finite into NaN */

    /* For the current phase of the result. Rows that lie close in the input form one span, whose
     * sums include some that straddle two rows and are dropped. */
    th_stencil stencil;
    char *out;
    th_dim result[5];
    long span_rows, spans, chunks;
} job;

th_status th_convolution_sizes(long *sizes, const th_convolution *args)
{
    for (int d = 0; d < 3; d++) {
        long input = args->input->dim[TH_SPACE + d].size, stride = args->steps[d];
        long kernel = args->kernel->dim[TH_SPACE + d].size;
        __int128 size = args->mode == TH_FULL      ? (__int128)(input - 1) * stride + kernel
                        : args->mode == TH_DILATED ? input - (__int128)(kernel - 1) * stride
                        : input < kernel           ? 0
                                                   : (input - kernel) / stride + 1;
        if (size < 1)
            return th_fail(TH_EVALUE,
                           "an input of size %ld is too small for a kernel of size %ld%s", input,
                           kernel, args->mode == TH_DILATED ? " and its dilation" : "");
        if (size > LONG_MAX)
            return th_fail(TH_EOVERFLOW, "an input of size %ld with stride %ld overflows", input,
                           stride);
        sizes[d] = size;
    }
    return TH_OK;
}

static long volume(const th_view *view)
{
    const th_dim *dims = view->dim + TH_SPACE;
    return dims[DEPTH].size * dims[ROWS].size * dims[COLUMNS].size;
}

/* Makes `dense` a contiguous copy of `src`, in a new block. */
static th_status copy_contiguous(char **block, th_view *dense, th_storage *storage,
                                 const th_view *src, bool flipped)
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

static th_status lay_out_packed(job *job, th_view *packed, const th_view *input)
{
    th_view_init(packed, job->dtype, NULL);
    packed->rank = PACKED_RANK;
    memcpy(packed->dim, input->dim, TH_SPACE * sizeof *input->dim);
    for (int d = 0; d < 3; d++) {
        long size = input->dim[TH_SPACE + d].size, kernel = job->weights[TH_SPACE + d].size;
        long stride = job->args.mode == TH_VALID ? job->args.steps[d] : 1;
        job->padding[d] = job->args.mode == TH_FULL ? (kernel - 1) / job->args.steps[d] : 0;
        packed->dim[PHASES + d].size = th_min(stride, kernel);
        packed->dim[PACKED_SPATIAL + d].size = th_ceil_div(size, stride) + 2 * job->padding[d];
    }
    TH_TRY(th_view_pack(packed));
    memcpy(job->packed, packed->dim, sizeof job->packed);
    return TH_OK;
}

static th_status pack_input(job *job, const th_view *input)
{
    th_view to, from;
    ptrdiff_t count, size = th_item_size(job->dtype);
    TH_TRY(lay_out_packed(job, &to, input));
    TH_TRY(th_view_measure(&to, &count));
    long spare = TH_CACHE_LINE / size,
         filled = count == th_view_count(input) &&
                  volume(input) == job->packed[PACKED_SPATIAL - 1].stride;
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
            long stride = job->args.mode == TH_VALID ? job->args.steps[d] : 1;
            th_dim *taken = &from.dim[TH_SPACE + d];
            from.offset += phase * taken->stride;
            taken->size = th_ceil_div(taken->size - phase, stride);
            taken->stride *= taken->size > 1 ? stride : 1;
            to.dim[TH_SPACE + d] = (th_dim){taken->size, job->packed[PACKED_SPATIAL + d].stride};
            to.offset += job->padding[d] * job->packed[PACKED_SPATIAL + d].stride;
        }
        TH_TRY(th_copy_paired(&to, &from));
    }
    return TH_OK;
}

/* Where element `k` of the kernel reads along `d`, or -1 if it adds nothing to this phase. */
static long tap_offset(const job *job, int d, long k, long phase)
{
    long stride = job->args.steps[d], pitch = job->packed[PACKED_SPATIAL + d].stride;
    if (job->args.mode == TH_FULL)
        return k % stride == phase ? (job->padding[d] - k / stride) * pitch : -1;
    if (job->args.mode == TH_DILATED)
        return k * stride * pitch;
    return k % stride * job->packed[PHASES + d].stride + k / stride * pitch;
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

/* For a full convolution, where `offset` counts elements of the packed input. */
static bool is_padding(const job *job, long offset)
{
    for (int d = 0; d < 3; d++) {
        th_dim dim = job->packed[PACKED_SPATIAL + d];
        long position = offset / dim.stride % dim.size;
        if (position < job->padding[d] || position >= dim.size - job->padding[d])
            return true;
    }
    return false;
}

/* The slow path of th_apply_stencil, which skips the padding. For floats. */
static void apply_without_padding(const job *job, char *sums, long start, const char *weights,
                                  long count)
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
        finite &=
            isfinite(th_load_double(dense->dtype, data + i * th_item_size(dense->dtype))) != 0;
    return finite;
}

static void compute_chunk(const job *job, long task)
{
    const th_dim *out = job->result, *dims = out + 2, *packed = job->packed + PACKED_SPATIAL;
    long size = th_item_size(job->dtype), pitch = packed[ROWS].stride, width = dims[COLUMNS].size;
    long begin = task % job->chunks * (CHUNK_BYTES / size);
    long top = (task /= job->chunks) % job->spans, z = (task /= job->spans) % dims[DEPTH].size;
    long inner = (task /= dims[DEPTH].size) % out[TH_INNER].size, outer = task / out[TH_INNER].size;
    long end = th_min(begin + CHUNK_BYTES / size, (job->span_rows - 1) * pitch + width);

    _Alignas(TH_CACHE_LINE) char sums[CHUNK_BYTES];
    long start = offset_in(job->packed, outer, inner) + z * packed[DEPTH].stride + top * pitch;
    const char *weights = job->kernel + offset_in(job->weights, outer, inner) * size;
    if (job->skips_padding)
        apply_without_padding(job, sums, start + begin, weights, end - begin);
    else
        TH_WIDEST(th_apply_stencil)(job->dtype, sums, job->input + (start + begin) * size, weights,
                                    &job->stencil, end - begin);

    long origin = offset_in(out, outer, inner) + z * dims[DEPTH].stride;
    for (long y = begin / pitch; y * pitch < end; y++) {
        long first = th_max(begin - y * pitch, 0), last = th_min(end - y * pitch, width);
        long offset = origin + (top + y) * dims[ROWS].stride + first * dims[COLUMNS].stride;
        if (first < last)
            TH_WIDEST(th_blend_sums)(job->dtype, job->out + offset * size, dims[COLUMNS].stride,
                                     sums + (y * pitch + first - begin) * size, last - first,
                                     job->args.alpha, job->args.beta);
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
    th_dim *dims = job->result + 2;
    memcpy(job->result, dst->dim, sizeof job->result);
    job->out = th_view_data(dst);
    for (int d = 0; d < 3 && job->args.mode == TH_FULL; d++) {
        job->out += phase[d] * dims[d].stride * size;
        dims[d].size = th_ceil_div(dims[d].size - phase[d], job->args.steps[d]);
        dims[d].stride *= dims[d].size > 1 ? job->args.steps[d] : 1;
    }
    list_taps(job, phase);

    long pitch = job->packed[PACKED_SPATIAL + ROWS].stride, width = dims[COLUMNS].size;
    bool joined = (pitch - width) * size <= 2 * TH_CACHE_LINE;
    job->span_rows = joined ? dims[ROWS].size : 1;
    job->spans = joined ? 1 : dims[ROWS].size;
    long length = (job->span_rows - 1) * pitch + width;
    job->chunks = th_ceil_div(length * size, CHUNK_BYTES);
    long spans = dst->dim[TH_OUTER].size * dst->dim[TH_INNER].size * dims[DEPTH].size * job->spans;
    double terms = (double)job->stencil.planes * job->stencil.tap_count;
    th_parallel_for(spans * job->chunks, fmin((terms / 4 + 2) * spans * length * size, 0x1p60),
                    compute_chunks, job);
}

static th_status convolve(job *job, const th_view *dst, char **flipped)
{
    const th_convolution *args = &job->args;
    const th_view *input = args->input, *kernel = args->kernel;
    bool flips = args->flipped;
    th_view swapped, weights;
    th_storage storages[2];
    /* Convolution commutes, and padding the smaller operand for the larger would waste work. */
    bool unit_strides =
        args->steps[DEPTH] == 1 && args->steps[ROWS] == 1 && args->steps[COLUMNS] == 1;
    if (args->mode == TH_FULL && unit_strides && volume(kernel) > volume(input)) {
        TH_TRY(copy_contiguous(flipped, &swapped, &storages[0], kernel, flips));
        kernel = input, input = &swapped, flips = false;
    }
    TH_TRY(copy_contiguous(&job->kernel, &weights, &storages[1], kernel, flips));
    memcpy(job->weights, weights.dim, sizeof job->weights);
    job->skips_padding = args->mode == TH_FULL && !is_finite(&weights);
    TH_TRY(pack_input(job, input));
    TH_TRY(th_alloc_array(&job->taps, volume(kernel), sizeof *job->taps));

    long phases[3];
    for (int d = 0; d < 3; d++)
        phases[d] = args->mode == TH_FULL ? th_min(args->steps[d], dst->dim[2 + d].size) : 1;
    for (long z = 0; z < phases[DEPTH]; z++)
        for (long y = 0; y < phases[ROWS]; y++)
            for (long x = 0; x < phases[COLUMNS]; x++)
                compute_phase(job, dst, (long[]){z, y, x});
    return TH_OK;
}

th_status th_convolve(const th_view *dst, const th_convolution *convolution)
{
    job job = {.args = *convolution, .dtype = dst->dtype};
    char *flipped = NULL;
    th_status status = convolve(&job, dst, &flipped);
    th_free(flipped);
    th_free(job.input);
    th_free(job.kernel);
    th_free(job.taps);
    return status;
}
