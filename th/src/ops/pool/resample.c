/* Averages and interpolation are separable, so each axis takes a pass of its own. */
#include "base/memory.h"
#include "core/parallel.h"
#include "ops/pool/gather.h"
#include "ops/pool/layout.h"
#include "ops/pool/pool.h"
#include "ops/pool/tiling.h"

/* Planes go through all the passes a group at a time, so what lies between stays in the cache. */
enum { GROUP_BYTES = 256 << 10 };

typedef struct {
    th_windows table;
    long outer, inner; /* the elements of one plane before and after the axis */
} pass;

typedef struct {
    th_dtype dtype;
    int count;
    pass passes[TH_MAX_AXES];
    long src_bytes, dst_bytes, between_bytes; /* for one plane */
    long planes, group;
    const char *src;
    char *dst;
    _Atomic bool failed;
} job;

static bool is_identity(const th_pool_axis *axis, th_dtype dtype)
{
    if (axis->input != axis->output)
        return false;
    if (axis->kind == TH_SLIDING)
        return axis->kernel == 1 && axis->stride == 1 && (axis->divisor == 0 || axis->divisor == 1);
    /* As in PyTorch, only some modes heed a factor that is too near 1 to change the size. */
    return axis->factor == 0 || axis->factor == 1 || axis->antialias || axis->kind == TH_LINEAR ||
           dtype == TH_Byte;
}

/* Inner axes cost the most, so they go when the plane is smallest: after the others that shrink,
 * and before those that grow. Bytes are rounded in each pass, and so keep PyTorch's order. */
static int order_passes(int *order, const th_pooling *pooling, th_dtype dtype, bool transposed)
{
    int count = 0;
    bool early[TH_MAX_AXES];
    for (int a = 0; a < pooling->dims; a++) {
        const th_pool_axis *axis = &pooling->axes[a];
        bool shrinks = transposed ? axis->input < axis->output : axis->output < axis->input;
        early[a] = shrinks && dtype != TH_Byte;
        if (early[a])
            order[count++] = a;
    }
    for (int a = pooling->dims - 1; a >= 0; a--)
        if (!early[a] && !is_identity(&pooling->axes[a], dtype))
            order[count++] = a;
    return count;
}

static th_status plan(job *job, const th_pooling *pooling, long channels, bool transposed)
{
    int order[TH_MAX_AXES], count = order_passes(order, pooling, job->dtype, transposed);
    long sizes[TH_MAX_AXES];
    for (int a = 0; a < pooling->dims; a++)
        sizes[a] = transposed ? pooling->axes[a].output : pooling->axes[a].input;
    for (int i = 0; i < count; i++) {
        pass *next = &job->passes[job->count++];
        int axis = order[i];
        TH_TRY(th_windows_weigh(&next->table, &pooling->axes[axis], job->dtype, transposed));
        next->outer = 1;
        next->inner = channels;
        for (int a = 0; a < pooling->dims; a++)
            if (a != axis)
                *(a < axis ? &next->outer : &next->inner) *= sizes[a];
        sizes[axis] = next->table.output;
        long bytes = th_work(next->outer * next->inner, sizes[axis] * th_item_size(job->dtype));
        if (i < count - 1)
            job->between_bytes = th_max(job->between_bytes, bytes);
    }
    return TH_OK;
}

static th_status run_groups(const job *job, long begin, long end)
{
    char *between;
    TH_TRY(th_alloc_array(&between, job->group * (job->count - 1), job->between_bytes));
    th_status status = TH_OK;
    for (long first = begin * job->group; begin < end; begin++, first += job->group) {
        const char *src = job->src + first * job->src_bytes;
        for (int i = 0; status == TH_OK && i < job->count; i++) {
            const pass *pass = &job->passes[i];
            th_planes planes = {
                .kernel = TH_BEST(th_band_sums),
                .dtype = job->dtype,
                .dims = 1,
                .axes[TH_MAX_AXES - 1] = pass->table,
                .planes = th_min(job->group, job->planes - first) * pass->outer,
                .inner = pass->inner,
                .src = src,
                .dst = i == job->count - 1 ? job->dst + first * job->dst_bytes
                                           : between + i * job->group * job->between_bytes,
            };
            status = th_run_in_bands(&planes);
            src = planes.dst;
        }
    }
    th_free(between);
    return status;
}

/* The passes find the pool busy, and so stay on this thread. */
static void run_some_groups(void *context, long begin, long end)
{
    job *job = context;
    if (run_groups(job, begin, end) != TH_OK)
        job->failed = true;
}

static th_status run(job *job)
{
    if (job->count == 0) {
        memcpy(job->dst, job->src, job->planes * job->src_bytes);
        return TH_OK;
    }
    long fitting = job->count > 1 ? th_max(GROUP_BYTES / job->between_bytes, 1) : job->planes;
    job->group = th_min(fitting, job->planes);
    long groups = th_ceil_div(job->planes, job->group);
    if (groups < 4 * th_thread_count())
        return run_groups(job, 0, groups);
    th_parallel_for(groups, th_work(job->planes, job->src_bytes + job->dst_bytes), run_some_groups,
                    job);
    return job->failed ? th_fail(TH_ENOMEM, "out of memory for the passes of a resampling") : TH_OK;
}

th_status th_resample(const th_view *dst, const th_view *src, const th_pooling *pooling,
                      bool transposed, bool channels_last)
{
    if (th_axis_copies(pooling->axes) && !transposed)
        return th_gather_positions(dst, src, pooling, channels_last);
    th_plane_layout layout = th_plane_layout_of(src, pooling->dims, channels_last);
    long size = th_item_size(src->dtype);
    job job = {
        .dtype = src->dtype,
        .src_bytes = th_view_count(src) / layout.planes * size,
        .dst_bytes = th_view_count(dst) / layout.planes * size,
        .planes = layout.planes,
        .src = th_view_data(src),
        .dst = th_view_data(dst),
    };
    th_status status = plan(&job, pooling, layout.inner, transposed);
    if (status == TH_OK)
        status = run(&job);
    for (int i = 0; i < job.count; i++)
        th_windows_free(&job.passes[i].table);
    return status;
}
