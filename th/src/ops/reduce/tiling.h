/* How a reduction is cut up. A panel is a run of neighbouring results, with all the elements that
 * go into them. Where results are few, their elements are cut into pieces too. Whatever can change
 * a result's bits depends only on the layout, never on the number of threads. */
#pragma once

#include "core/loop.h"
#include "ops/reduce/kernels/accumulate.h"

enum {
    TH_MOST_PIECES = 64,
    TH_MOST_PIECE_TOTALS = 2048, /* of all the pieces of a panel */
    TH_WIDEST_NARROW_PANEL = 64,
};

/* The operands of the kept axes. A reduced axis has steps for the first and the last, and its step
 * in positions is counted in elements. */
enum { TH_PANEL_ELEMENTS, TH_PANEL_VALUES, TH_PANEL_POSITIONS };

typedef struct {
    th_loop kept;    /* a panel lies along axis 0 */
    th_loop reduced; /* kernels take runs along axis 0 */
    bool across;     /* the kernels' rows cross the panel, and do not lie along the runs */
    long width;      /* of a whole panel */
    long piece;      /* the elements that a piece gives to each result */
} th_panels;

typedef struct {
    const th_panels *all;
    char *const *data; /* of each operand */
    long width;
} th_panel;

/* Takes the operands of th_reduce, which has at least one result, and fills in the loops, each in
 * the source's order in memory. */
void th_panels_sort(th_panels *panels, const th_view *values, const th_view *positions,
                    const th_view *src, const bool *reduced);
/* Fills in the rest. `converts` says that elements will pass through a buffer even where they are
 * adjacent. */
void th_panels_cut(th_panels *panels, bool locates, bool converts);

/* A run of each result's elements, as kernels see it, except that its columns are `step` apart. */
static inline th_block th_block_of_run(const th_panel *panel, const char *src, long length,
                                       long position, long *step)
{
    const long *kept = panel->all->kept.axis[0].step, *run = panel->all->reduced.axis[0].step;
    long stride = run[TH_PANEL_POSITIONS];
    *step = (panel->all->across ? kept : run)[TH_PANEL_ELEMENTS];
    if (panel->all->across)
        return (th_block){src,   run[TH_PANEL_ELEMENTS], length, panel->width, true, position,
                          stride};
    return (th_block){src, kept[TH_PANEL_ELEMENTS], panel->width, length, false, position, stride};
}

typedef void th_panel_function(const void *context, const th_panel *panel);
void th_panels_run(const th_panels *panels, th_panel_function *function, const void *context);
