#include "core/parallel.h"

typedef struct {
    const th_loop *loop;
    th_tile tile;
    th_tile_function *function;
    void *context;
} job;

static void visit_tiles(void *context, long begin, long end)
{
    const job *job = context;
    th_loop_visit(job->loop, job->tile, begin, end, job->function, job->context);
}

void th_parallel_tiles(const th_loop *loop, th_tile tile, long work, th_tile_function *function,
                       void *context)
{
    th_parallel_for(th_loop_tile_count(loop, tile), work, visit_tiles,
                    &(job){loop, tile, function, context});
}
