/* A kernel plans anew at each call, and is vectorized across signals, so each call gets as many as
 * it can. Signals that it would read slowly, or not at all, are staged through scratch memory. */
#include "ops/fft/pass.h"

#include <errno.h>
#include <math.h>

#include "base/scratch.h"
#include "core/parallel.h"
#include "ops/copy/strided_copy.h"

enum {
    VECTOR_BYTES = 16, /* of the kernels */
    MIN_SIGNALS = 32,  /* that repay the cost of a plan */
    TILE_BYTES = 512 << 10,
    MAX_TILE_BYTES = 8 << 20,
    MAX_TILES_PER_THREAD = 8,
    ALIASING_STEP = 512, /* elements a multiple of this apart compete for a few cache sets */
    MIN_ALIASING_LENGTH = 64,
};

typedef struct {
    th_dtype dtype, kernel_dtype;
    long length, kernel_length;
    long step;   /* in bytes, along a signal */
    long pitch;  /* the bytes between staged signals, or 0 if they are not staged */
    long offset; /* of the staged signals in the scratch memory */
    bool conjugated;
} operand;

typedef struct {
    th_loop batch; /* over the signals */
    th_tile tile;
    operand output, input;
    th_fft_kernel kernel;
    union {
        float single;
        double twice;
    } scale;
    atomic_bool *failed;
} pass;

typedef struct {
    const pass *pass;
    char *scratch;
} task;

typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));

/* Moves `bytes` at a time, and flips the sign bits of the imaginary parts. */
TH_INLINE void flip_signs(long bytes, bits signs, char *to, const char *from, th_axis axis)
{
    for (long i = 0; i < axis.size; i++, to += axis.step[0], from += axis.step[1]) {
        bits value = {0};
        memcpy(&value, from, bytes);
        value ^= signs;
        memcpy(to, &value, bytes);
    }
}

void th_fft_conjugate(th_dtype dtype, char *const *data, th_axis inner, th_axis outer)
{
    const uint64_t sign = UINT64_C(1) << 63;
    bool is_dense = inner.step[0] == 8 && inner.step[1] == 8;
    th_axis pairs = {is_dense ? inner.size / 2 : 0, {VECTOR_BYTES, VECTOR_BYTES}};
    long paired = pairs.size * VECTOR_BYTES;
    inner.size -= 2 * pairs.size;
    for (long i = 0; i < outer.size; i++) {
        char *to = data[0] + i * outer.step[0], *from = data[1] + i * outer.step[1];
        if (dtype == TH_ComplexDouble) {
            flip_signs(16, (bits){0, sign}, to, from, inner);
        } else {
            flip_signs(16, (bits){sign, sign}, to, from, pairs);
            flip_signs(8, (bits){sign}, to + paired, from + paired, inner);
        }
    }
}

/* Where the kernel finds the signals of a tile. */
typedef struct {
    char *data;
    long pitch, step;
} signals;

static signals locate(const task *task, const operand *side, int index, char *const *data)
{
    if (side->pitch)
        return (signals){task->scratch + side->offset, side->pitch,
                         th_item_size(side->kernel_dtype)};
    return (signals){data[index], task->pass->batch.axis[0].step[index], side->step};
}

static void conjugate(const operand *side, signals at, long count)
{
    th_axis along = {side->length, {at.step, at.step}}, across = {count, {at.pitch, at.pitch}};
    bool crosswise = count > 1 && at.pitch < at.step;
    th_fft_conjugate(side->kernel_dtype, (char *[]){at.data, at.data}, crosswise ? across : along,
                     crosswise ? along : across);
}

/* Copies operand 1 into scratch memory, or operand 0 out of it. */
static void stage(const pass *pass, int index, char *data, signals staged, th_tile tile)
{
    const operand *side = index ? &pass->input : &pass->output;
    long outside[] = {side->step, pass->batch.axis[0].step[index], pass->batch.axis[1].step[index]};
    long inside[] = {staged.step, staged.pitch, staged.pitch * tile.columns};
    th_axis axes[] = {{.size = side->length}, {.size = tile.columns}, {.size = tile.rows}};
    for (int a = 0; a < 3; a++) {
        axes[a].step[index] = outside[a];
        axes[a].step[!index] = inside[a];
    }
    if (index)
        th_copy_nd(side->kernel_dtype, staged.data, side->dtype, data, axes, 3);
    else
        th_copy_nd(side->dtype, data, side->kernel_dtype, staged.data, axes, 3);
}

static void transform_tile(void *context, char *const *data, th_tile tile)
{
    const task *task = context;
    const pass *pass = task->pass;
    const operand *input = &pass->input, *output = &pass->output;
    signals from = locate(task, input, 1, data), to = locate(task, output, 0, data);
    long count = tile.columns * tile.rows, length = input->length;
    if (input->pitch) {
        stage(pass, 1, data[1], from, tile);
        for (long i = 0; length < input->kernel_length && i < count; i++)
            memset(from.data + i * from.pitch + length * from.step, 0,
                   (input->kernel_length - length) * from.step);
        length = input->kernel_length;
    }
    if (input->conjugated)
        conjugate(input, from, count);

    errno = 0;
    pass->kernel.loop((char *[]){from.data, (char *)&pass->scale, to.data},
                      (long[]){count, length, output->length},
                      (long[]){from.pitch, 0, to.pitch, from.step, to.step}, pass->kernel.data);
    if (errno && pass->failed)
        *pass->failed = true;

    if (output->conjugated)
        conjugate(output, to, count);
    if (output->pitch)
        stage(pass, 0, data[0], to, tile);
}

static void transform_tiles(void *context, char *scratch, long begin, long end)
{
    const pass *pass = context;
    th_loop_visit(&pass->batch, pass->tile, begin, end, transform_tile, &(task){pass, scratch});
}

static operand describe(const th_view *view, int dim, th_dtype kernel_dtype, long kernel_length)
{
    return (operand){view->dtype, kernel_dtype, view->dim[dim].size, kernel_length,
                     .step = view->dim[dim].stride * th_item_size(view->dtype)};
}

static void loop_over_signals(th_loop *loop, const th_view *dst, const th_view *src, int dim)
{
    th_view to, from;
    th_view_copy(&to, dst);
    th_view_copy(&from, src);
    to.dim[dim].size = from.dim[dim].size = 1;
    th_loop_start(loop, &to);
    th_loop_add_broadcast(loop, &to, &from);
    th_loop_sort(loop);
    th_loop_merge(loop);
}

/* An odd number of cache lines, so that neighbouring signals fall in different sets. */
static long pitch_of(const operand *side)
{
    long bytes = side->kernel_length * th_item_size(side->kernel_dtype);
    return bytes < ALIASING_STEP ? bytes : th_round_to_cache_line(bytes) | TH_CACHE_LINE;
}

static bool thrashes_cache(const pass *pass, const operand *side)
{
    return side->step % ALIASING_STEP == 0 && side->length >= MIN_ALIASING_LENGTH &&
           side->step * side->length >= TILE_BYTES && pass->batch.axis[0].size >= MIN_SIGNALS &&
           pitch_of(side) <= MAX_TILE_BYTES / MIN_SIGNALS;
}

/* Chooses what to stage, and the tile, and gives the bytes of scratch memory that it takes. Tiles
 * start at whole vectors of signals, so the threads never change which of them are vectorized. */
static long plan_tiles(pass *pass, bool is_aligned, long threads)
{
    operand *input = &pass->input, *output = &pass->output;
    const th_loop *batch = &pass->batch;
    long lanes = VECTOR_BYTES / th_item_size(th_to_real(output->dtype));
    long columns = batch->axis[0].size, widest = th_max(pitch_of(input), pitch_of(output));
    bool joins_rows = batch->rank > 1 && columns < MIN_SIGNALS / 2 &&
                      widest <= MAX_TILE_BYTES / (columns * lanes);
    /* The kernels pad only out of place, and without their vectors. */
    bool pads = input->length < input->kernel_length &&
                (batch->data[0] == batch->data[1] ||
                 (columns >= lanes && widest <= MAX_TILE_BYTES / lanes));
    if (joins_rows || pads || input->conjugated || input->dtype != input->kernel_dtype ||
        !is_aligned || thrashes_cache(pass, input))
        input->pitch = pitch_of(input);
    if (joins_rows || thrashes_cache(pass, output))
        output->pitch = pitch_of(output);

    long share = th_ceil_div(batch->count, threads);
    long parts = threads > 1 ? th_min(1 + share / (8 * MIN_SIGNALS), MAX_TILES_PER_THREAD) : 1;
    long count = th_ceil_div(share, parts);
    if (input->pitch || output->pitch)
        count = th_min(count, th_min(th_max(TILE_BYTES / widest, MIN_SIGNALS),
                                     th_max(MAX_TILE_BYTES / widest, 1)));
    if (joins_rows) {
        long rows = th_part_size(count, columns, lanes);
        pass->tile = (th_tile){columns, th_min(rows, batch->axis[1].size)};
    } else {
        long grain = columns < lanes ? 1 : lanes;
        pass->tile = (th_tile){th_min(th_part_size(count, 1, grain), columns), 1};
    }

    count = pass->tile.columns * pass->tile.rows;
    bool in_place = input->kernel_dtype == output->kernel_dtype;
    output->offset = in_place ? 0 : th_round_to_cache_line(count * input->pitch);
    return th_max(count * input->pitch, output->offset + count * output->pitch);
}

th_status th_fft_pass(const th_view *dst, const th_view *src, const th_fft_spec *spec, int index,
                      th_fft_domain domain, atomic_bool *failed)
{
    int dim = spec->dims[index];
    long size = spec->sizes[index];
    th_dtype real = th_to_real(dst->dtype), complex = th_to_complex(real);
    bool from_real = domain == TH_REAL_TO_COMPLEX, to_real = domain == TH_COMPLEX_TO_REAL;

    pass pass;
    pass.failed = failed;
    pass.output = describe(dst, dim, dst->dtype, dst->dim[dim].size);
    pass.input = describe(src, dim, from_real ? real : complex, to_real ? size / 2 + 1 : size);
    /* The real kernels go one way only, and the other way is their conjugate. */
    pass.output.conjugated = from_real && spec->inverse;
    pass.input.conjugated = to_real && !spec->inverse;
    pass.kernel = spec->kernels[from_real       ? TH_RFFT_EVEN + size % 2
                                : to_real       ? TH_IRFFT
                                : spec->inverse ? TH_IFFT
                                                : TH_FFT];
    double scale = spec->power == 0 ? 1 : 1 / (spec->power == 1 ? size : sqrt(size));
    if (real == TH_Float)
        pass.scale.single = scale;
    else
        pass.scale.twice = scale;

    loop_over_signals(&pass.batch, dst, src, dim);
    long stages = 64 - __builtin_clzl(size);
    long work = failed ? th_work(th_view_count(dst), th_item_size(dst->dtype) * stages) / 2 : 0;
    long threads = work < 2 * TH_WORK_PER_THREAD ? 1 : th_thread_count();
    threads = th_min(threads, th_max(work / TH_WORK_PER_THREAD, 1));
    long bytes = plan_tiles(&pass, th_view_is_aligned(src), threads);
    return th_parallel_with_scratch(th_loop_tile_count(&pass.batch, pass.tile), work, bytes,
                                    transform_tiles, &pass);
}
