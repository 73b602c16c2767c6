/* Each panel is read three times, mostly from the cache: for its peaks, for the sums of the
 * exponentials of the distances from them, and to write the result. For softmax the
 * exponentials wait in the result meanwhile. */
#include "ops/reduce/softmax.h"

#include "base/threads.h"
#include "ops/reduce/accumulate.h"
#include "ops/reduce/staging.h"

typedef struct {
    char *dst;
    const char *src;
    th_dtype dtype;
    bool logarithm;
} softmax;

typedef struct {
    const softmax *job;
    const th_panel *panel;
    const double *peaks;
    const double *scales; /* the logarithms of the sums, or their reciprocals */
    long step;
} writing;

static void write_tile(const void *context, th_block *tile, long first, char *buffer)
{
    const writing *own = context;
    const softmax *job = own->job;
    char *dst = job->dst + (tile->data - job->src);
    long pitch = tile->pitch;
    bool direct = own->step == th_item_size(job->dtype);
    if (job->logarithm) {
        th_stage_distances(job->dtype, buffer, job->dtype, tile, own->step, own->peaks + first);
    } else {
        tile->data = dst;
        if (!direct)
            th_stage(job->dtype, buffer, job->dtype, tile, own->step);
    }
    TH_WIDEST(th_spread)(job->logarithm ? TH_SPREAD_SUBTRACT : TH_SPREAD_MULTIPLY, job->dtype,
                         direct ? dst : buffer, direct ? pitch : tile->pitch, tile,
                         own->scales + first);
    if (!direct)
        th_unstage(job->dtype, dst, pitch, own->step, job->dtype, tile);
}

static void write_pieces(void *context, long begin, long end)
{
    writing own = *(const writing *)context;
    const th_panels *all = own.panel->all;
    long first = begin * all->piece, length = th_min(end * all->piece, all->reduced.count) - first;
    const char *src =
        own.panel->data[TH_PANEL_ELEMENTS] + first * all->reduced.axis[0].step[TH_PANEL_ELEMENTS];
    th_block block = th_block_of_run(own.panel, src, length, 0, &own.step);
    th_visit_tiles(own.job->dtype, &block, own.step, write_tile, &own);
}

static void normalise(const void *context, const th_panel *panel)
{
    const softmax *job = context;
    TH_TOTALS_ROOM(TH_MOST_TOTALS) room;
    _Alignas(TH_CACHE_LINE) double peaks[TH_MOST_TOTALS + TH_SPARE_TOTALS];
    th_totals totals = {room.values, room.extras, peaks};
    th_pass pass = th_extreme_pass(job->dtype, false);
    th_fold_panel(panel, &pass, &(th_totals){room.values, room.extras, NULL});
    th_keys_to_doubles(peaks, &pass, room.values, panel->width);

    pass = (th_pass){.fold = {.kind = TH_FOLD_SUM, .dtype = job->dtype},
                     .map = TH_MAP_EXP,
                     .keeps = !job->logarithm,
                     .keep_at = (uintptr_t)job->dst - (uintptr_t)job->src};
    th_fold_panel(panel, &pass, &totals);
    th_map_kind logarithm = job->dtype == TH_Float ? TH_MAP_FLOAT_LOG : TH_MAP_LOG;
    TH_WIDEST(th_map_in_place)(job->logarithm ? logarithm : TH_MAP_RECIPROCAL, TH_Double,
                               room.values, panel->width, 0);

    long length = panel->all->reduced.count;
    th_parallel_for(th_ceil_div(length, panel->all->piece),
                    2 * length * panel->width * th_item_size(job->dtype), write_pieces,
                    &(writing){job, panel, peaks, room.values, 0});
}

void th_softmax(const th_view *dst, const th_view *src, int dim, bool logarithm)
{
    if (th_view_count(src) == 0)
        return;
    bool reduced[TH_MAX_RANK];
    for (int d = 0; d < src->rank; d++)
        reduced[d] = d == dim;
    softmax job = {th_view_data(dst), th_view_data(src), src->dtype, logarithm};
    th_panels panels;
    th_panels_sort(&panels, NULL, NULL, src, reduced);
    th_panels_cut(&panels, false, true);
    th_panels_run(&panels, normalise, &job);
}
