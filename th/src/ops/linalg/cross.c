#include "core/geometry.h"
#include "core/parallel.h"
#include "ops/linalg/kernels/gemm.h"
#include "ops/linalg/matmul.h"

enum { VECTORS_PER_TILE = 2048 };

typedef struct {
    th_loop loop;
    th_axis component;
} cross_job;

static void cross_tile(void *context, char *const *data, th_tile tile)
{
    const cross_job *job = context;
    th_axis vectors = job->loop.axis[0];
    vectors.size = tile.columns;
    TH_BEST(th_cross_vectors)(job->loop.dtype[0], data, &vectors, &job->component);
}

void th_cross(const th_view *dst, const th_view *a, const th_view *b, int dim)
{
    if (th_view_count(dst) == 0)
        return;
    const th_view *operands[] = {dst, a, b};
    cross_job job;
    th_view first_components;
    for (int i = 0; i < 3; i++) {
        job.component.step[i] = operands[i]->dim[dim].stride * th_item_size(dst->dtype);
        th_view_copy(&first_components, operands[i]);
        th_view_select(&first_components, dim, 0);
        if (i == 0)
            th_loop_start(&job.loop, &first_components);
        else
            th_loop_add_broadcast(&job.loop, &first_components, &first_components);
    }
    th_loop_sort(&job.loop);
    th_loop_merge(&job.loop);
    th_parallel_tiles(&job.loop, (th_tile){VECTORS_PER_TILE, 1}, 3 * th_loop_work(&job.loop),
                      cross_tile, &job);
}
