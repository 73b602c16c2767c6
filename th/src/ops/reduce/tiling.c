#include "ops/reduce/tiling.h"

#include "core/parallel.h"

enum {
    SHORT_SPAN = 16,          /* gathering this few elements is mostly overhead */
    SMALL_BLOCK = 96,         /* and so is a kernel's call for this few */
    MAX_TRANSPOSED_SPAN = 10, /* shorter rows are cheaper to transpose than to reduce singly */
    MAX_TRANSPOSED_ARGMAX_SPAN = 48,
    UNSPLIT_BYTES = 16 << 10,
    TILE_BYTES = 128 << 10, /* what a tile of rows reads of each span, so that it stays cached */
    FEW_ROWS = 16,          /* too few to keep the threads evenly busy */
    FEW_COLUMNS = 1024,     /* too few for each thread to read long spans */
    CHUNK_GRAIN = 128,      /* makes merging cheap beside accumulating */
    TILES_PER_THREAD = 4,
};

/* A broadcast axis, whose step is 0, counts as the outermost. */
static bool is_inside(const th_axis *a, const th_axis *b)
{
    return (unsigned long)a->step[TH_TILE_INPUT] - 1 < (unsigned long)b->step[TH_TILE_INPUT] - 1;
}

static void insert_axis(th_loop *loop, th_axis axis)
{
    loop->count *= axis.size;
    if (axis.size <= 1)
        return;
    int at = loop->rank++;
    for (; at > 0 && is_inside(&axis, &loop->axis[at - 1]); at--)
        loop->axis[at] = loop->axis[at - 1];
    loop->axis[at] = axis;
}

/* The step of an output, which has either every dimension of the source or only the kept ones. */
static long step_of(const th_view *output, const th_view *src, int dim, int kept_after)
{
    if (!output)
        return 0;
    int output_dim = output->rank == src->rank ? dim : output->rank - 1 - kept_after;
    return output->dim[output_dim].stride * th_item_size(output->dtype);
}

void th_tiling_start(th_tiling *tiling, const th_view *values, const th_view *indices,
                     const th_view *src, const bool *reduced)
{
    const th_view *views[] = {src, values, indices};
    th_loop *kept = &tiling->kept, *reduced_loop = &tiling->reduced;
    bool empty = th_view_count(src) == 0;
    kept->operands = reduced_loop->operands = TH_TILE_INDICES + 1;
    kept->rank = reduced_loop->rank = 0;
    kept->count = reduced_loop->count = 1;
    for (int d = src->rank - 1, kept_after = 0; d >= 0; d--) {
        th_dim dim = src->dim[d];
        th_axis axis = {dim.size,
                        {empty || dim.size < 2 ? 0 : dim.stride * th_item_size(src->dtype)}};
        if (!reduced || reduced[d]) {
            axis.step[TH_TILE_INDICES] = views[TH_TILE_INDICES] ? reduced_loop->count : 0;
            insert_axis(reduced_loop, axis);
            continue;
        }
        for (int i = TH_TILE_VALUES; i <= TH_TILE_INDICES && dim.size > 1; i++)
            axis.step[i] = step_of(views[i], src, d, kept_after);
        insert_axis(kept, axis);
        kept_after++;
    }
    /* An absent operand has steps of 0, and any address. */
    for (int i = 0; i <= TH_TILE_INDICES; i++) {
        bool present = views[i] && !(i == TH_TILE_INPUT && empty);
        kept->data[i] = present ? th_view_data(views[i]) : (char *)tiling;
        kept->dtype[i] = views[i] ? views[i]->dtype : src->dtype;
    }
    th_loop_merge(kept);
    th_loop_merge(reduced_loop);
}

void th_tiling_reduce_parts(th_tiling *tiling)
{
    th_dtype part = tiling->kept.dtype[TH_TILE_INPUT] =
        th_to_real(tiling->kept.dtype[TH_TILE_INPUT]);
    insert_axis(&tiling->reduced, (th_axis){2, {th_item_size(part)}});
    th_loop_merge(&tiling->reduced);
}

static long accs_of(const th_tiling *tiling)
{
    return th_accs_per_result(tiling->kept.dtype[TH_TILE_VALUES]);
}

static void move_longest_axis_first(th_loop *loop)
{
    for (int a = 1; a < loop->rank; a++)
        if (loop->axis[a].size > loop->axis[0].size) {
            th_axis longer = loop->axis[a];
            memmove(&loop->axis[1], &loop->axis[0], a * sizeof longer);
            loop->axis[0] = longer;
        }
}

/* Kernels follow the memory order, unless that would leave them too little to do in each call. */
static void choose_direction(th_tiling *tiling, bool converts, long max_transposed)
{
    const th_axis *kept = tiling->kept.axis, *span = tiling->reduced.axis;
    if (kept->size < SMALL_BLOCK && span->size < SMALL_BLOCK &&
        kept->size * span->size < SMALL_BLOCK) {
        move_longest_axis_first(&tiling->kept);
        if (kept->size * span->size < SMALL_BLOCK)
            move_longest_axis_first(&tiling->reduced);
    }
    tiling->across = kept->size > 1 && (span->size == 1 || is_inside(kept, span));
    const th_axis *inner = tiling->across ? kept : span, *outer = tiling->across ? span : kept;
    long step = inner->step[TH_TILE_INPUT];
    bool gathers = converts || step != th_item_size(tiling->kept.dtype[TH_TILE_INPUT]);
    bool flat = outer->step[TH_TILE_INPUT] == inner->size * step;
    if (gathers && !flat && inner->size < SHORT_SPAN && outer->size > inner->size)
        tiling->across = !tiling->across;
    else if (!tiling->across && span->size <= max_transposed && kept->size >= SMALL_BLOCK)
        tiling->across = true;
}

static long count_chunks(const th_tiling *tiling, long size)
{
    long length = tiling->reduced.count;
    if (tiling->kept.count > (tiling->across ? FEW_COLUMNS : FEW_ROWS) || length < 2 * CHUNK_GRAIN)
        return 1;
    long limit = th_min(TH_MAX_CHUNKS, TH_MAX_CHUNK_ACCS / (tiling->width * accs_of(tiling)));
    long worthwhile = length * tiling->width / (TH_WORK_PER_THREAD / size);
    return th_max(1, th_min(limit, th_min(worthwhile, length / CHUNK_GRAIN)));
}

static long work_of(const th_tiling *tiling)
{
    long count = tiling->kept.count * th_max(tiling->reduced.count, 1);
    return th_work(count, th_item_size(tiling->kept.dtype[TH_TILE_INPUT]));
}

void th_tiling_split(th_tiling *tiling, bool has_indices, bool converts)
{
    choose_direction(tiling, converts,
                     has_indices ? MAX_TRANSPOSED_ARGMAX_SPAN : MAX_TRANSPOSED_SPAN);
    long size = th_item_size(tiling->kept.dtype[TH_TILE_INPUT]),
         results = tiling->kept.axis[0].size;
    tiling->width = th_min(results, TH_MAX_ACCS / accs_of(tiling));
    tiling->chunk = tiling->reduced.count;
    if (work_of(tiling) <= UNSPLIT_BYTES)
        return;

    if (!tiling->across)
        tiling->width =
            th_min(tiling->width, th_ceil_div(TILE_BYTES / size, tiling->reduced.axis[0].size));
    long chunks = count_chunks(tiling, size), threads = th_thread_count();
    if (chunks > 1)
        tiling->chunk = th_part_size(tiling->chunk, chunks, CHUNK_GRAIN);

    /* From here on only the width changes, which affects no result. */
    long grain = tiling->across ? TH_NARROW_TILE_WIDTH : 1;
    long wanted = th_ceil_div(results, tiling->width), outer = tiling->kept.count / results;
    if (chunks < threads && outer < TILES_PER_THREAD * threads &&
        work_of(tiling) >= 2 * TH_WORK_PER_THREAD)
        wanted = th_part_size(wanted, 1, threads);
    tiling->width = th_min(tiling->width, th_part_size(results, wanted, grain));
}

typedef struct {
    const th_tiling *tiling;
    th_reduce_function *function;
    const void *context;
} job;

static void run_tile(void *context, char *const *data, th_tile extent)
{
    const job *job = context;
    job->function(job->context, &(th_reduction_tile){job->tiling, data, extent.columns});
}

void th_tiling_run(const th_tiling *tiling, th_reduce_function *function, const void *context)
{
    if (tiling->kept.count == tiling->width) {
        function(context, &(th_reduction_tile){tiling, tiling->kept.data, tiling->width});
        return;
    }
    th_tile tile = {tiling->width, 1};
    long count = th_loop_tile_count(&tiling->kept, tile);
    long chunks = th_ceil_div(tiling->reduced.count, th_max(tiling->chunk, 1));
    /* The thread pool does not nest, so either the tiles or their chunks run in parallel. */
    bool by_chunks = chunks > count && count < TILES_PER_THREAD * th_thread_count();
    th_parallel_tiles(&tiling->kept, tile, by_chunks ? 0 : work_of(tiling), run_tile,
                      &(job){tiling, function, context});
}
