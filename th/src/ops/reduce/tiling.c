#include "ops/reduce/tiling.h"

#include "base/threads.h"

enum {
    SHORT_RUN = 16,          /* gathering this few elements is mostly overhead */
    SMALL_BLOCK = 96,        /* and so is a kernel's call for this few */
    LONGEST_TURNED_RUN = 10, /* rows this short are cheaper to transpose than to fold one by one */
    LONGEST_TURNED_SEARCH = 48,
    UNSPLIT_BYTES = 16 << 10,
    PANEL_BYTES = 128 << 10, /* what a panel of rows reads of each run, so that it stays cached */
    FEW_ROWS = 16,           /* too few to keep the threads evenly busy */
    FEW_COLUMNS = 1024,      /* too few for each thread to read long stretches */
    PIECE_GRAIN = 128,       /* makes merging cheap beside folding */
    PANELS_PER_THREAD = 4,
};

/* An axis that stands still counts as the outermost. */
static bool is_inside(const th_axis *a, const th_axis *b)
{
    return (unsigned long)a->step[TH_PANEL_ELEMENTS] - 1 <
           (unsigned long)b->step[TH_PANEL_ELEMENTS] - 1;
}

static void insert_axis(th_loop *loop, th_axis axis)
{
    loop->count *= axis.size;
    if (axis.size <= 1)
        return;
    int place = loop->rank++;
    for (; place > 0 && is_inside(&axis, &loop->axis[place - 1]); place--)
        loop->axis[place] = loop->axis[place - 1];
    loop->axis[place] = axis;
}

/* The step of an output, which has either every dimension of the source or only the kept ones. */
static long step_of(const th_view *output, const th_view *src, int dim, int kept_after)
{
    if (!output)
        return 0;
    int own = output->rank == src->rank ? dim : output->rank - 1 - kept_after;
    return output->dim[own].stride * th_item_size(output->dtype);
}

void th_panels_sort(th_panels *panels, const th_view *values, const th_view *positions,
                    const th_view *src, const bool *reduced)
{
    const th_view *views[] = {src, values, positions};
    th_loop *kept = &panels->kept, *folded = &panels->reduced;
    bool empty = th_view_count(src) == 0;
    kept->operands = folded->operands = TH_PANEL_POSITIONS + 1;
    kept->rank = folded->rank = 0;
    kept->count = folded->count = 1;
    for (int d = src->rank - 1, kept_after = 0; d >= 0; d--) {
        th_dim dim = src->dim[d];
        th_axis axis = {dim.size,
                        {empty || dim.size < 2 ? 0 : dim.stride * th_item_size(src->dtype)}};
        if (!reduced || reduced[d]) {
            axis.step[TH_PANEL_POSITIONS] = views[TH_PANEL_POSITIONS] ? folded->count : 0;
            insert_axis(folded, axis);
            continue;
        }
        for (int i = TH_PANEL_VALUES; i <= TH_PANEL_POSITIONS && dim.size > 1; i++)
            axis.step[i] = step_of(views[i], src, d, kept_after);
        insert_axis(kept, axis);
        kept_after++;
    }
    /* An operand that is absent stands still, on any address. */
    for (int i = 0; i <= TH_PANEL_POSITIONS; i++) {
        bool present = views[i] && !(i == TH_PANEL_ELEMENTS && empty);
        kept->data[i] = present ? th_view_data(views[i]) : (char *)panels;
        kept->dtype[i] = views[i] ? views[i]->dtype : src->dtype;
    }
    th_loop_merge(kept);
    th_loop_merge(folded);
}

static void bring_in_longest(th_loop *loop)
{
    for (int a = 1; a < loop->rank; a++)
        if (loop->axis[a].size > loop->axis[0].size) {
            th_axis longer = loop->axis[a];
            memmove(&loop->axis[1], &loop->axis[0], a * sizeof longer);
            loop->axis[0] = longer;
        }
}

/* Kernels follow the memory, unless that would leave them too little to do in each call. */
static void choose_direction(th_panels *panels, bool converts, long longest_turned)
{
    const th_axis *kept = panels->kept.axis, *run = panels->reduced.axis;
    if (kept->size < SMALL_BLOCK && run->size < SMALL_BLOCK &&
        kept->size * run->size < SMALL_BLOCK) {
        bring_in_longest(&panels->kept);
        if (kept->size * run->size < SMALL_BLOCK)
            bring_in_longest(&panels->reduced);
    }
    panels->across = kept->size > 1 && (run->size == 1 || is_inside(kept, run));
    const th_axis *inner = panels->across ? kept : run, *outer = panels->across ? run : kept;
    long step = inner->step[TH_PANEL_ELEMENTS];
    bool gathers = converts || step != th_item_size(panels->kept.dtype[TH_PANEL_ELEMENTS]);
    bool flat = outer->step[TH_PANEL_ELEMENTS] == inner->size * step;
    if (gathers && !flat && inner->size < SHORT_RUN && outer->size > inner->size)
        panels->across = !panels->across;
    else if (!panels->across && run->size <= longest_turned && kept->size >= SMALL_BLOCK)
        panels->across = true;
}

static long count_pieces(const th_panels *panels, long size)
{
    long length = panels->reduced.count;
    if (panels->kept.count > (panels->across ? FEW_COLUMNS : FEW_ROWS) || length < 2 * PIECE_GRAIN)
        return 1;
    long most = th_min(TH_MOST_PIECES, TH_MOST_PIECE_TOTALS / panels->width);
    long worthwhile = length * panels->width / (TH_WORK_PER_THREAD / size);
    return th_max(1, th_min(most, th_min(worthwhile, length / PIECE_GRAIN)));
}

/* An even share of `count`, rounded up to a multiple of `grain`. */
static long share_of(long count, long shares, long grain)
{
    return th_ceil_div(th_ceil_div(count, shares), grain) * grain;
}

/* In bytes. An expanded tensor can have more than a long holds. */
static long work_of(const th_panels *panels)
{
    long count = panels->kept.count * th_max(panels->reduced.count, 1);
    return th_min(count, LONG_MAX / 8) * th_item_size(panels->kept.dtype[TH_PANEL_ELEMENTS]);
}

void th_panels_cut(th_panels *panels, bool locates, bool converts)
{
    choose_direction(panels, converts, locates ? LONGEST_TURNED_SEARCH : LONGEST_TURNED_RUN);
    long size = th_item_size(panels->kept.dtype[TH_PANEL_ELEMENTS]),
         results = panels->kept.axis[0].size;
    panels->width = th_min(results, TH_MOST_TOTALS);
    panels->piece = panels->reduced.count;
    if (work_of(panels) <= UNSPLIT_BYTES)
        return;

    if (!panels->across)
        panels->width =
            th_min(panels->width, th_ceil_div(PANEL_BYTES / size, panels->reduced.axis[0].size));
    long pieces = count_pieces(panels, size), threads = th_thread_count();
    if (pieces > 1)
        panels->piece = share_of(panels->piece, pieces, PIECE_GRAIN);

    /* From here on only the widths change, which no result can tell. */
    long grain = panels->across ? TH_WIDEST_NARROW_PANEL : 1;
    long wanted = th_ceil_div(results, panels->width), lines = panels->kept.count / results;
    if (pieces < threads && lines < PANELS_PER_THREAD * threads &&
        work_of(panels) >= 2 * TH_WORK_PER_THREAD)
        wanted = share_of(wanted, 1, threads);
    panels->width = th_min(panels->width, share_of(results, wanted, grain));
}

typedef struct {
    const th_panels *panels;
    th_panel_function *function;
    const void *context;
} job;

static void run_panel(void *context, char *const *data, th_tile tile)
{
    const job *job = context;
    job->function(job->context, &(th_panel){job->panels, data, tile.columns});
}

static void run_panels(void *context, long begin, long end)
{
    const th_panels *panels = ((const job *)context)->panels;
    th_loop_visit(&panels->kept, (th_tile){panels->width, 1}, begin, end, run_panel, context);
}

void th_panels_run(const th_panels *panels, th_panel_function *function, const void *context)
{
    if (panels->kept.count == panels->width) {
        function(context, &(th_panel){panels, panels->kept.data, panels->width});
        return;
    }
    job job = {panels, function, context};
    long count = th_loop_tile_count(&panels->kept, (th_tile){panels->width, 1});
    long pieces = th_ceil_div(panels->reduced.count, th_max(panels->piece, 1));
    /* The pool takes one job at a time, so either the panels are shared out or their pieces are. */
    if (pieces > count && count < PANELS_PER_THREAD * th_thread_count())
        run_panels(&job, 0, count);
    else
        th_parallel_for(count, work_of(panels), run_panels, &job);
}
