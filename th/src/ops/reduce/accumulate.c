#include "ops/reduce/accumulate.h"

#include "base/threads.h"
#include "core/element.h"
#include "ops/reduce/staging.h"

enum {
    WIDENED_COLUMNS = 256,
    FEWEST_WIDENED_ROWS = 16,
    GLANCE = 1024, /* elements that are worth a look before any thread is woken */
};

typedef struct {
    const th_panel *panel;
    const th_pass *pass;
    th_totals totals;
} folding;

th_pass th_extreme_pass(th_dtype dtype, bool smallest)
{
    th_ranking ranking = {.keep = -1, .flip = smallest ? -1 : 0};
    if (th_is_floating(dtype)) {
        /* The offset wraps the NaNs that lie below the worst infinity round to the top. */
        ranking.sign_magnitude = true;
        ranking.offset = (1L << (th_dtypes[dtype].digits - 1)) - 1;
    } else if (th_dtypes[dtype].kind != TH_SIGNED) {
        ranking.flip ^= th_lowest_key(th_item_size(dtype));
    }
    return (th_pass){.fold = {TH_FOLD_BEST, dtype, ranking}};
}

th_pass th_magnitude_pass(th_dtype dtype, bool smallest)
{
    th_pass pass = th_extreme_pass(dtype, smallest);
    pass.fold.ranking.sign_magnitude = false;
    pass.fold.ranking.keep = ~th_lowest_key(th_item_size(dtype));
    return pass;
}

void th_keys_to_doubles(double *dst, const th_pass *pass, void *keys, long count)
{
    th_dtype dtype = pass->fold.dtype;
    TH_WIDEST(th_restore_elements)(&pass->fold, keys, keys, count);
    th_convert_run(TH_Double, dst, sizeof *dst, dtype, keys, th_item_size(dtype), count);
}

static long value_size(const th_fold *fold)
{
    return th_fold_ranks(fold) ? th_item_size(fold->dtype) : 8;
}

static bool has_extras(const th_fold *fold)
{
    return fold->kind == TH_FOLD_FIRST_BEST || th_fold_keeps_errors(fold->kind, fold->dtype);
}

static th_totals totals_from(const th_fold *fold, const th_totals *totals, long first)
{
    return (th_totals){(char *)totals->values + first * value_size(fold),
                       (long *)totals->extras + first,
                       totals->centres ? totals->centres + first : NULL};
}

static void start(const th_fold *fold, const th_totals *totals, long count)
{
    th_element initial = {0};
    if (th_fold_ranks(fold))
        initial.integer = th_lowest_key(value_size(fold));
    else if (fold->kind == TH_FOLD_PRODUCT)
        initial = fold->dtype == TH_Long ? (th_element){.integer = 1} : (th_element){.floating = 1};
    TH_WIDEST(th_start_totals)(value_size(fold), totals->values, count, initial.integer);
    if (has_extras(fold))
        TH_WIDEST(th_start_totals)(8, totals->extras, count, 0);
}

static void settle(const th_fold *fold, const th_totals *totals, long count)
{
    if (th_fold_keeps_errors(fold->kind, fold->dtype))
        TH_WIDEST(th_settle)(totals->values, totals->extras, count);
}

static void run_kernel(const th_fold *fold, const th_totals *totals, const th_block *block)
{
    (th_fold_ranks(fold) ? TH_WIDEST(th_fold_keys) : TH_WIDEST(th_fold_sums))(fold, totals, block);
}

static bool is_decided(const folding *job)
{
    const th_fold *fold = &job->pass->fold;
    return fold->ranking.stops_early && job->panel->width == 1 &&
           th_load_bits(value_size(fold), job->totals.values) >= fold->ranking.enough;
}

/* Folds `rows` settled totals into each of the job's. The positions in row n are n * stride short.
 */
static void merge(const folding *job, const th_totals *parts, long rows, long stride)
{
    const th_fold *fold = &job->pass->fold;
    long size = value_size(fold), width = job->panel->width;
    if (fold->kind == TH_FOLD_FIRST_BEST) {
        for (long row = 0, part = 0; row < rows; row++)
            for (long i = 0; i < width; i++, part++) {
                char *best = (char *)job->totals.values + i * size;
                long *position = (long *)job->totals.extras + i;
                long place = ((long *)parts->extras)[part] + row * stride;
                int64_t key = th_load_bits(size, (char *)parts->values + part * size);
                int64_t theirs = th_lowest_tie(&fold->ranking, size, key);
                int64_t ours = th_lowest_tie(&fold->ranking, size, th_load_bits(size, best));
                if (theirs > ours || (theirs == ours && place < *position)) {
                    th_store_bits(size, best, key);
                    *position = place;
                }
            }
        return;
    }
    th_fold merger = {fold->kind, fold->dtype, {.keep = -1}};
    if (!th_fold_ranks(fold)) {
        merger.kind = fold->kind == TH_FOLD_PRODUCT ? TH_FOLD_PRODUCT : TH_FOLD_SUM;
        merger.dtype = fold->dtype == TH_Long ? TH_Long : TH_Double;
        if (!has_extras(fold))
            TH_WIDEST(th_start_totals)(8, job->totals.extras, width, 0);
    }
    run_kernel(&merger, &job->totals,
               &(th_block){parts->values, width * size, rows, width, true, 0, 0});
}

typedef struct {
    const folding *job;
    long step;
} staging;

static void fold_tile(const void *context, th_block *tile, long first_total, char *buffer)
{
    const staging *staged = context;
    const th_pass *pass = staged->job->pass;
    if (is_decided(staged->job))
        return;
    th_dtype to = pass->fold.dtype, from = staged->job->panel->all->kept.dtype[TH_PANEL_ELEMENTS];
    th_totals totals = totals_from(&pass->fold, &staged->job->totals, first_total);
    th_block place = *tile;
    if (pass->map == TH_MAP_EXP)
        th_stage_distances(to, buffer, from, tile, staged->step, totals.centres);
    else
        th_stage(to, buffer, from, tile, staged->step);
    if (pass->map)
        TH_WIDEST(th_map_in_place)(pass->map, to, buffer, tile->rows * tile->columns, pass->power);
    if (pass->keeps)
        th_unstage(from, (char *)((uintptr_t)place.data + pass->keep_at), place.pitch, staged->step,
                   to, tile);
    run_kernel(&pass->fold, &totals, tile);
}

static bool reads_directly(const folding *job, long step, long columns)
{
    th_dtype dtype = job->panel->all->kept.dtype[TH_PANEL_ELEMENTS];
    bool adjacent = step == th_item_size(dtype) || columns == 1;
    return adjacent && dtype == job->pass->fold.dtype && !job->pass->map;
}

static void fold_block(const folding *job, const th_block *block, long step)
{
    if (reads_directly(job, step, block->columns))
        run_kernel(&job->pass->fold, &job->totals, block);
    else
        th_visit_tiles(job->pass->fold.dtype, block, step, fold_tile, &(staging){job, step});
}

/* Narrow rows without gaps between them are taken `abreast` at a time, to fill the vectors. */
static TH_NOINLINE void fold_widened(const folding *job, const th_block *block, long step,
                                     long abreast)
{
    TH_TOTALS_ROOM(WIDENED_COLUMNS) room;
    double centres[WIDENED_COLUMNS + TH_SPARE_TOTALS] = {0};
    long width = block->columns, columns = abreast * width;
    for (long i = 0; job->totals.centres && i < columns; i++)
        centres[i] = i < width ? job->totals.centres[i] : centres[i - width];
    folding wide = {job->panel, job->pass, {room.values, room.extras, centres}};
    th_block part = {block->data, abreast * block->pitch, block->rows / abreast,  columns,
                     true,        block->position,        abreast * block->stride};
    start(&job->pass->fold, &wide.totals, columns);
    fold_block(&wide, &part, step);
    settle(&job->pass->fold, &wide.totals, columns);
    merge(job, &wide.totals, abreast, block->stride);

    long done = part.rows * abreast;
    if (done < block->rows)
        fold_block(job,
                   &(th_block){block->data + done * block->pitch, block->pitch, block->rows - done,
                               width, true, block->position + done * block->stride, block->stride},
                   step);
}

static void fold_run(const folding *job, const char *src, long length, long position)
{
    const th_panels *all = job->panel->all;
    long step, width = job->panel->width;
    th_block block = th_block_of_run(job->panel, src, length, position, &step);
    bool narrow = all->across && all->kept.axis[0].size < TH_WIDEST_NARROW_PANEL;
    if (narrow && block.pitch == width * step) {
        long abreast = WIDENED_COLUMNS >> (64 - __builtin_clzl((width - 1) | 1));
        if (length >= FEWEST_WIDENED_ROWS * abreast) {
            fold_widened(job, &block, step, abreast);
            return;
        }
    }
    fold_block(job, &block, step);
}

/* Takes each result's elements from `begin` to `end`, in the order of the reduced axes. */
static void fold_range(const folding *job, long begin, long end)
{
    const th_loop *reduced = &job->panel->all->reduced;
    while (begin < end && !is_decided(job)) {
        const char *src = job->panel->data[TH_PANEL_ELEMENTS];
        long position = 0, length = end - begin, rest = begin;
        for (int a = 0; a < reduced->rank; a++) {
            const th_axis *axis = &reduced->axis[a];
            long place = rest < axis->size ? rest : rest % axis->size;
            rest = rest < axis->size ? 0 : rest / axis->size;
            src += place * axis->step[TH_PANEL_ELEMENTS];
            position += place * axis->step[TH_PANEL_POSITIONS];
            length = a == 0 ? th_min(length, axis->size - place) : length;
        }
        fold_run(job, src, length, position);
        begin += length;
    }
}

/* The job's totals are those of all the pieces, one after another. */
static void fold_pieces(void *context, long begin, long end)
{
    const folding *job = context;
    const th_fold *fold = &job->pass->fold;
    const th_panels *all = job->panel->all;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    folding own = {job->panel, job->pass, {room.values, room.extras, job->totals.centres}};
    long width = job->panel->width;
    for (long piece = begin; piece < end; piece++) {
        long first = piece * all->piece;
        start(fold, &own.totals, width);
        fold_range(&own, first, first + th_min(all->piece, all->reduced.count - first));
        settle(fold, &own.totals, width);
        th_totals kept = totals_from(
            fold, &(th_totals){job->totals.values, job->totals.extras, NULL}, piece * width);
        memcpy(kept.values, room.values, width * value_size(fold));
        if (fold->kind == TH_FOLD_FIRST_BEST)
            memcpy(kept.extras, room.extras, width * sizeof(long));
    }
}

/* Whether the pieces are parts of one distant run, and so can be the rows of a kernel's block. */
static bool pieces_are_rows(const folding *job)
{
    const th_panels *all = job->panel->all;
    const th_fold *fold = &job->pass->fold;
    long step = all->reduced.axis[0].step[TH_PANEL_ELEMENTS];
    return job->panel->width == 1 && !all->across && all->reduced.rank == 1 &&
           reads_directly(job, step, all->piece) && th_outgrows_core(all->reduced.count * step) &&
           fold->kind != TH_FOLD_FIRST_BEST && !fold->ranking.stops_early && !job->totals.centres;
}

/* As fold_pieces, for sets of TH_STREAMS. */
static void fold_sets_of_pieces(void *context, long begin, long end)
{
    const folding *job = context;
    const th_fold *fold = &job->pass->fold;
    const th_panels *all = job->panel->all;
    TH_TOTALS_ROOM(TH_STREAMS) room;
    th_totals own = {room.values, room.extras, NULL};
    long pitch = all->piece * th_item_size(fold->dtype), size = value_size(fold);
    for (long piece = begin * TH_STREAMS; piece < end * TH_STREAMS; piece += TH_STREAMS) {
        if ((piece + TH_STREAMS) * all->piece > all->reduced.count) {
            fold_pieces(context, piece, th_ceil_div(all->reduced.count, all->piece));
            return;
        }
        const char *src = job->panel->data[TH_PANEL_ELEMENTS] + piece * pitch;
        start(fold, &own, TH_STREAMS);
        run_kernel(fold, &own, &(th_block){src, pitch, TH_STREAMS, all->piece, false, 0, 0});
        settle(fold, &own, TH_STREAMS);
        memcpy((char *)job->totals.values + piece * size, room.values, TH_STREAMS * size);
    }
}

static TH_NOINLINE void fold_in_pieces(const folding *job)
{
    const th_panels *all = job->panel->all;
    if (job->pass->fold.ranking.stops_early && job->panel->width == 1) {
        fold_range(job, 0, th_min(GLANCE, all->piece));
        if (is_decided(job))
            return;
    }
    TH_TOTALS_ROOM(TH_MOST_PIECE_TOTALS) room;
    folding pieces = {job->panel, job->pass, {room.values, room.extras, job->totals.centres}};
    long count = th_ceil_div(all->reduced.count, all->piece);
    long elements = th_min(all->reduced.count * job->panel->width, LONG_MAX / 8);
    long work = elements * th_item_size(all->kept.dtype[TH_PANEL_ELEMENTS]);
    if (pieces_are_rows(job))
        th_parallel_for(th_ceil_div(count, TH_STREAMS), work, fold_sets_of_pieces, &pieces);
    else
        th_parallel_for(count, work, fold_pieces, &pieces);
    merge(job, &pieces.totals, count, 0);
}

void th_fold_panel(const th_panel *panel, const th_pass *pass, const th_totals *totals)
{
    folding job = {panel, pass, *totals};
    start(&pass->fold, totals, panel->width);
    if (panel->all->piece < panel->all->reduced.count)
        fold_in_pieces(&job);
    else
        fold_range(&job, 0, panel->all->reduced.count);
    settle(&pass->fold, totals, panel->width);
}
