#include "ops/normalize/tiles.h"

#include "base/scratch.h"
#include "core/parallel.h"

enum {
    TILE_BYTES = 16 << 10,
    STREAMED_BYTES = 64 << 10,
    MIN_ROW_BYTES = 4 << 10, /* for the processor's prefetcher */
    MAX_CELLS = 512,
    MIN_PLANE = 16,
    MIN_WEIGHTED_CELLS = 8, /* to repay a pass over the sums of the parameters' gradients */
    CHUNK_BYTES = 64 << 10,
    MIN_CHUNK_ROWS = 4,
    MAX_CHUNKS = 32,
};

th_norm_tiling th_split_normalization(const th_normalization *job, long max_parts, long min_tiles)
{
    th_norm_tiling tiling = {.job = job};
    bool has_tiny_planes = job->plane < MIN_PLANE && job->rows >= MIN_CHUNK_ROWS;
    tiling.repeat = has_tiny_planes ? job->plane : 1;

    long plane_bytes = job->plane * th_item_size(job->dtype);
    bool has_one_pass = job->is_fixed && !job->grad; /* and so no use for the cache */
    long row_bytes = has_one_pass ? STREAMED_BYTES : th_max(TILE_BYTES / job->rows, MIN_ROW_BYTES);
    long width = row_bytes / plane_bytes;
    width = th_min(width, MAX_CELLS / tiling.repeat);
    if (job->is_layer && job->grad)
        width = th_min(th_max(width, MIN_WEIGHTED_CELLS), TH_MAX_WEIGHTED_CELLS);
    tiling.width = th_min(th_max(width / job->group, 1) * job->group, job->channels);

    long chunk =
        th_max(CHUNK_BYTES / (tiling.width * plane_bytes), has_one_pass ? 1 : MIN_CHUNK_ROWS);
    tiling.chunk = th_max(chunk, th_ceil_div(job->rows, MAX_CHUNKS));
    tiling.tiles = job->samples * th_ceil_div(job->channels, tiling.width);
    tiling.part = th_max(th_ceil_div(tiling.tiles, max_parts), min_tiles);
    return tiling;
}

static long array_length(const th_norm_tiling *tiling)
{
    return th_padded_cells(tiling->width * tiling->repeat);
}

static long chunk_count(const th_norm_tiling *tiling)
{
    return th_ceil_div(tiling->job->rows, tiling->chunk);
}

static long work_of(const th_normalization *job, long channels)
{
    return th_work(job->rows * channels * job->plane, 2 * th_item_size(job->dtype));
}

static th_cell_block moved(th_cell_block block, long bytes)
{
    block.dst += bytes;
    block.src += bytes;
    block.grad = block.grad ? block.grad + bytes : NULL;
    return block;
}

static void place(th_norm_tile *tile, long index)
{
    const th_norm_tiling *tiling = tile->tiling;
    const th_normalization *job = tiling->job;
    long per_sample = th_ceil_div(job->channels, tiling->width);
    tile->part = index / tiling->part;
    tile->sample = index / per_sample;
    tile->first_channel = index % per_sample * tiling->width;
    tile->channels = th_min(job->channels - tile->first_channel, tiling->width);
    tile->first_set = (tile->sample * job->channels + tile->first_channel) / job->group;
    tile->sets = tile->channels / job->group;

    long plane_bytes = job->plane * th_item_size(job->dtype), pitch = job->channels * plane_bytes;
    th_cell_block block = {job->dtype,
                           job->dst,
                           job->src,
                           job->grad,
                           job->rows,
                           pitch,
                           .cells = tile->channels * tiling->repeat,
                           .length = job->plane / tiling->repeat,
                           .weight = job->is_layer ? job->weight : NULL,
                           .bias = job->is_layer ? job->bias : NULL};
    tile->block =
        moved(block, tile->sample * job->rows * pitch + tile->first_channel * plane_bytes);
}

typedef struct {
    const th_norm_tiling *tiling;
    void (*visit)(const th_norm_tile *);
} visitor;

/* The sums and products of further chunks follow those of the first. */
static void visit_parts(void *context, char *scratch, long begin, long end)
{
    const visitor *visitor = context;
    const th_norm_tiling *tiling = visitor->tiling;
    th_norm_tile tile = {.tiling = tiling, .inverse_deviations = (double *)scratch};
    long length = array_length(tiling);
    for (int i = 0; i < TH_COEFFICIENTS; i++)
        tile.coefficients[i] = tile.inverse_deviations + (1 + i) * length;
    tile.sums = tile.inverse_deviations + (1 + TH_COEFFICIENTS) * length;
    tile.products = tile.sums + length;
    /* Kernels read the centers' padding, where a stray subnormal would be slow. */
    memset(tile.coefficients[TH_CENTER], 0, length * sizeof(double));
    for (long i = begin * tiling->part; i < th_min(end * tiling->part, tiling->tiles); i++) {
        place(&tile, i);
        visitor->visit(&tile);
    }
}

th_status th_visit_norm_tiles(const th_norm_tiling *tiling, void (*visit)(const th_norm_tile *))
{
    const th_normalization *job = tiling->job;
    long parts = th_ceil_div(tiling->tiles, tiling->part), chunks = chunk_count(tiling);
    bool shares_chunks = parts < 2 * th_thread_count() && chunks > parts;
    long work = shares_chunks ? 0 : work_of(job, job->samples * job->channels);
    long bytes = (1 + TH_COEFFICIENTS + 2 * chunks) * array_length(tiling) * sizeof(double);
    return th_parallel_with_scratch(parts, work, bytes, visit_parts, &(visitor){tiling, visit});
}

static th_cell_block block_of_chunks(const th_norm_tile *tile, long begin, long end)
{
    long first = begin * tile->tiling->chunk;
    th_cell_block block = moved(tile->block, first * tile->block.pitch);
    block.rows = th_min(end * tile->tiling->chunk, block.rows) - first;
    return block;
}

static void sum_chunks(void *context, long begin, long end)
{
    const th_norm_tile *tile = context;
    for (long chunk = begin; chunk < end; chunk++) {
        th_cell_block block = block_of_chunks(tile, chunk, chunk + 1);
        long at = 2 * chunk * array_length(tile->tiling);
        TH_WIDEST(th_cell_sums)(&block, tile->coefficients[TH_CENTER], tile->sums + at,
                                tile->products + at);
    }
}

void th_sum_tile(const th_norm_tile *tile)
{
    long chunks = chunk_count(tile->tiling), step = 2 * array_length(tile->tiling);
    th_parallel_for(chunks, work_of(tile->tiling->job, tile->channels), sum_chunks, (void *)tile);
    for (long at = step; at < chunks * step; at += step)
        for (long cell = 0; cell < tile->block.cells; cell++) {
            tile->sums[cell] += tile->sums[at + cell];
            tile->products[cell] += tile->products[at + cell];
        }
}

typedef struct {
    const th_norm_tile *tile;
    th_cell_formula formula;
} mapping;

static void map_chunks(void *context, long begin, long end)
{
    const mapping *map = context;
    th_cell_block block = block_of_chunks(map->tile, begin, end);
    TH_WIDEST(th_map_cells)(map->formula, &block, map->tile->coefficients);
}

void th_map_tile(const th_norm_tile *tile, th_cell_formula formula)
{
    th_parallel_for(chunk_count(tile->tiling), work_of(tile->tiling->job, tile->channels),
                    map_chunks, &(mapping){tile, formula});
}
