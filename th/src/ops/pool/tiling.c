#include "ops/pool/tiling.h"

#include <math.h>

#include "base/scratch.h"
#include "core/parallel.h"
#include "ops/copy/kernels/transpose.h"

/* Where positions are narrow, as they are unless channels come last, a band of several planes is
 * transposed so that each plane takes a lane, and the results are transposed back. */
enum {
    LANE_BYTES = 32,
    BAND_BYTES = 32 << 10,
    MAX_SCRATCH_BYTES = 4 << 20, /* a larger window is read where it lies */
    PREFETCH_BYTES = 512,
};

/* A row is all that has one index along the first axis in use, which is the one cut into bands. */
typedef struct {
    const th_planes *of;
    int axis;
    long size, lanes;
    long src_row, dst_row; /* in positions */
    long rows, bands;      /* the output rows in a band, and the bands in a plane */
} job;

/* The input rows that some consecutive output rows read. */
static th_window rows_read(const th_windows *axis, long begin, long end)
{
    long first = axis->input - 1, last = 0;
    for (long j = begin; j < end; j++) {
        first = th_min(first, axis->at[j].start);
        last = th_max(last, axis->at[j].start + th_max(axis->at[j].count - 1, 0) * axis->dilation);
    }
    return (th_window){first, last + 1 - first};
}

static void unpack(const job *job, char *dst, long pitch, const char *packed, long planes,
                   long count)
{
    th_transposition block = {dst, pitch, packed, LANE_BYTES, planes, count};
    TH_BEST(th_transpose)(job->size, &block, 0);
}

/* `band` describes the first of `planes`, where it lies. */
static void run_packed(const job *job, th_band band, long planes, th_window read, char *scratch)
{
    const th_windows *axis = &job->of->axes[job->axis];
    long inner = job->of->inner, src_count = read.count * job->src_row * inner;
    long dst_count = (band.end[job->axis] - band.begin[job->axis]) * job->dst_row * inner;
    long src_pitch = axis->input * job->src_row * band.bytes;
    long dst_pitch = axis->output * job->dst_row * band.bytes;

    th_band packed = band;
    packed.bytes = inner * LANE_BYTES;
    packed.origin = read.start * job->src_row;
    packed.src = scratch;
    packed.dst = scratch + src_count * LANE_BYTES;
    packed.indices = band.indices ? packed.dst + dst_count * LANE_BYTES : NULL;

    if (planes < job->lanes) /* or the idle lanes might hold subnormals, which are slow */
        memset(scratch, 0, src_count * LANE_BYTES);
    const char *src = band.src + packed.origin * band.bytes;
    th_transposition block = {scratch, LANE_BYTES, src, src_pitch, src_count, planes};
    TH_BEST(th_transpose)(job->size, &block, job->bands > 1 ? PREFETCH_BYTES : planes * src_pitch);
    job->of->kernel(&packed);
    unpack(job, band.dst, dst_pitch, packed.dst, planes, dst_count);
    if (band.indices)
        unpack(job, band.indices, dst_pitch, packed.indices, planes, dst_count);
}

static void run_bands(void *context, char *scratch, long begin, long end)
{
    const job *job = context;
    const th_planes *of = job->of;
    const th_windows *axis = &of->axes[job->axis];
    th_band band = {.dtype = of->dtype, .axes = of->axes, .bytes = of->inner * job->size};
    for (int a = 0; a < TH_MAX_AXES; a++)
        band.end[a] = of->axes[a].output;
    long plane = begin / job->bands * job->lanes, row = begin % job->bands * job->rows;
    for (long task = begin; task < end; task++) {
        long stop = th_min(row + job->rows, axis->output);
        long offset = (plane * axis->output + row) * job->dst_row * band.bytes;
        band.begin[job->axis] = row;
        band.end[job->axis] = stop;
        band.src = of->src + plane * axis->input * job->src_row * band.bytes;
        band.dst = of->dst + offset;
        band.indices = of->indices ? of->indices + offset : NULL;
        if (job->lanes == 1) {
            of->kernel(&band);
        } else {
            th_window read =
                job->bands > 1 ? rows_read(axis, row, stop) : (th_window){0, axis->input};
            run_packed(job, band, th_min(job->lanes, of->planes - plane), read, scratch);
        }
        row = stop < axis->output ? stop : 0;
        plane += row ? 0 : job->lanes;
    }
}

/* Chooses the bands for `lanes` planes at a time, and returns the bytes that one takes. */
static long choose_bands(job *job, long lanes)
{
    const th_planes *of = job->of;
    const th_windows *axis = &of->axes[job->axis];
    long position = of->inner * job->size * lanes, results = of->indices ? 2 : 1;
    long src_bytes = job->src_row * position, dst_bytes = job->dst_row * position * results;
    double stride = (double)axis->input / axis->output;
    double fitting = BAND_BYTES / (stride * src_bytes + dst_bytes);
    /* The rows that neighbouring bands share are transposed twice, so they must be few. */
    double shared = axis->at[axis->output / 2].count * axis->dilation - stride;
    double wanted = fmax(fitting, lanes > 1 ? 4 * shared / stride : 0);
    job->lanes = lanes;
    job->bands = th_ceil_div(axis->output, fmax(1, fmin(wanted, axis->output)));
    job->rows = th_ceil_div(axis->output, job->bands);
    job->bands = th_ceil_div(axis->output, job->rows);

    long most = job->bands > 1 ? 0 : axis->input;
    for (long row = 0; lanes > 1 && job->bands > 1 && row < axis->output; row += job->rows)
        most = th_max(most, rows_read(axis, row, th_min(row + job->rows, axis->output)).count);
    return most * src_bytes + job->rows * dst_bytes;
}

th_status th_run_in_bands(th_planes *of)
{
    static th_window whole = {0, 1};
    job job = {of, TH_MAX_AXES - of->dims, th_item_size(of->dtype), .src_row = 1, .dst_row = 1};
    for (int a = 0; a < job.axis; a++)
        of->axes[a] = (th_windows){.input = 1, .output = 1, .dilation = 1, .at = &whole};
    for (int a = job.axis + 1; a < TH_MAX_AXES; a++) {
        job.src_row *= of->axes[a].input;
        job.dst_row *= of->axes[a].output;
    }
    long scratch = 0;
    if (of->inner * job.size < LANE_BYTES && of->planes > 1)
        scratch = choose_bands(&job, LANE_BYTES / job.size);
    if (scratch == 0 || scratch > MAX_SCRATCH_BYTES) {
        choose_bands(&job, 1);
        scratch = 0;
    }
    const th_windows *axis = &of->axes[job.axis];
    long positions = axis->input * job.src_row + axis->output * job.dst_row;
    long work = th_work(of->planes * positions, of->inner * job.size);
    long tasks = th_ceil_div(of->planes, job.lanes) * job.bands;
    return th_parallel_with_scratch(tasks, work, scratch, run_bands, &job);
}
