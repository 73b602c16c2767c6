#include "ops/sort/slices.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"
#include "ops/copy/strided_copy.h"

enum {
    /* Lines that are not dense are copied a panel at a time, so that whole cache lines are used. */
    PANEL_BYTES = 128 << 10,
    LARGEST_PANEL_BYTES = 8 << 20,
    LINES_PER_WIDE_PANEL = 16,
    WORK_PER_ELEMENT = 32,
    LONG_LINE = 1 << 15,
    SMALL_MEMORY_WORDS = 512,
};

typedef struct {
    long length;
    long step;
    long bytes;  /* of a dense line */
    long staged; /* where a worker's memory holds its copy of a panel, or -1 if it needs none */
} line_layout;

typedef struct {
    const th_line_method *method;
    const th_loop *loop; /* over the lines */
    line_layout line[TH_LINE_OPERANDS];
    th_tile panel;
    long panels;
    long workers;
    atomic_long next_panel;
    char *memory;
    long memory_each;
} line_job;

typedef struct {
    const line_job *job;
    char *memory; /* the method's scratch, then the panels */
} worker;

static void copy_panel(const line_job *job, int operand, char *data, char *copy, th_tile panel)
{
    const line_layout *line = &job->line[operand];
    th_dtype dtype = job->loop->dtype[operand];
    th_dim axes[] = {{line->length, line->step},
                     {panel.columns, job->loop->axis[0].step[operand]},
                     {panel.rows, job->loop->axis[1].step[operand]}};
    int dense = operand != TH_SOURCE;
    th_loop loop;
    loop.operands = 2;
    loop.rank = 0;
    loop.count = 1;
    loop.data[dense] = copy;
    loop.data[!dense] = data;
    loop.dtype[0] = loop.dtype[1] = dtype;
    for (int a = 0; a < 3; loop.count *= axes[a++].size) {
        if (axes[a].size == 1)
            continue;
        th_axis *axis = &loop.axis[loop.rank++];
        *axis = (th_axis){.size = axes[a].size};
        axis->step[dense] = loop.count * th_item_size(dtype);
        axis->step[!dense] = axes[a].stride;
    }
    th_transfer(&loop);
}

static void order_panel(void *context, char *const *data, th_tile panel)
{
    const worker *self = context;
    const line_job *job = self->job;
    const th_line_method *method = job->method;
    struct {
        char *first;
        long column, row;
    } at[TH_LINE_OPERANDS] = {0};
    for (int i = 0; i < job->loop->operands; i++) {
        const line_layout *line = &job->line[i];
        bool staged = line->staged >= 0;
        at[i].first = staged ? self->memory + line->staged : data[i];
        at[i].column = staged ? line->bytes : job->loop->axis[0].step[i];
        at[i].row = staged ? line->bytes * panel.columns : job->loop->axis[1].step[i];
    }

    if (job->line[TH_SOURCE].staged >= 0)
        copy_panel(job, TH_SOURCE, data[TH_SOURCE], at[TH_SOURCE].first, panel);
    th_order_line line = {
        .src = {{job->loop->dtype[TH_SOURCE], method->descending},
                .count = job->line[TH_SOURCE].length},
        .results = job->line[TH_INDICES].length,
    };
    for (long row = 0; row < panel.rows; row++)
        for (long column = 0; column < panel.columns; column++) {
#define LINE_OF(i) (at[i].first + row * at[i].row + column * at[i].column)
            line.src.data = LINE_OF(TH_SOURCE);
            line.indices = (int64_t *)LINE_OF(TH_INDICES);
            line.values = at[TH_VALUES].first ? LINE_OF(TH_VALUES) : NULL;
            method->function(&line, self->memory, method);
        }
    for (int i = TH_INDICES; i < job->loop->operands; i++)
        if (job->line[i].staged >= 0)
            copy_panel(job, i, data[i], at[i].first, panel);
}

/* A task is a share of the memory. Whoever holds one claims panels until none is left. */
static void work_through_panels(void *context, long begin, long end)
{
    line_job *job = context;
    worker self = {job, job->memory + begin * job->memory_each};
    if (end - begin == job->workers) {
        th_loop_visit(job->loop, job->panel, 0, job->panels, order_panel, &self);
        return;
    }
    for (long panel; (panel = atomic_fetch_add(&job->next_panel, 1)) < job->panels;)
        th_loop_visit(job->loop, job->panel, panel, panel + 1, order_panel, &self);
}

static void find_lines(th_lines *lines, const th_ordering *operands)
{
    const th_view *views[] = {operands->src, operands->indices, operands->values};
    th_loop *loop = &lines->loop;
    loop->operands = operands->values ? TH_LINE_OPERANDS : TH_VALUES;
    loop->rank = 0;
    loop->count = 1;
    for (int i = 0; i < loop->operands; i++) {
        loop->data[i] = th_view_data(views[i]);
        loop->dtype[i] = views[i]->dtype;
    }
    for (int d = operands->src->rank - 1; d >= 0; d--) {
        th_axis axis = {.size = operands->src->dim[d].size};
        for (int i = 0; i < loop->operands; i++)
            axis.step[i] = th_item_size(views[i]->dtype) *
                           (views[i]->dim[d].size > 1 ? views[i]->dim[d].stride : 1);
        if (d == operands->dim) {
            lines->along = axis;
        } else if (axis.size > 1) {
            loop->axis[loop->rank++] = axis;
            loop->count *= axis.size;
        }
    }
    lines->results = operands->indices->dim[operands->dim].size;
    th_loop_sort(loop);
    th_loop_merge(loop);
}

static void start_job(line_job *job, const th_lines *lines, const th_line_method *method)
{
    job->method = method;
    job->loop = &lines->loop;
    atomic_init(&job->next_panel, 0);
    for (int i = 0; i < lines->loop.operands; i++) {
        long size = th_item_size(lines->loop.dtype[i]), step = lines->along.step[i];
        long length = i == TH_SOURCE ? lines->along.size : lines->results;
        job->line[i] = (line_layout){length, step, length * size, step == size ? -1 : 0};
    }
}

static long whole_cache_lines(long bytes)
{
    return (bytes + TH_CACHE_LINE - 1) & -TH_CACHE_LINE;
}

static void cut_into_panels(line_job *job)
{
    const th_loop *loop = job->loop;
    long bytes = 0;
    bool staged = false;
    for (int i = 0; i < loop->operands; i++) {
        bytes += job->line[i].bytes;
        staged |= job->line[i].staged >= 0;
    }
    long lines = PANEL_BYTES / bytes;
    if (staged && lines < LINES_PER_WIDE_PANEL)
        lines = th_min(LINES_PER_WIDE_PANEL, LARGEST_PANEL_BYTES / bytes);
    lines = th_max(1, th_min(lines, loop->count / job->workers));
    job->panel.columns = th_min(lines, loop->axis[0].size);
    job->panel.rows = th_min(lines / job->panel.columns, loop->axis[1].size);
    job->panels = th_loop_tile_count(loop, job->panel);

    job->memory_each = whole_cache_lines(8 * job->method->scratch_words);
    for (int i = 0; i < loop->operands; i++)
        if (job->line[i].staged >= 0) {
            job->line[i].staged = job->memory_each;
            job->memory_each +=
                whole_cache_lines(job->line[i].bytes * job->panel.columns * job->panel.rows);
        }
}

th_status th_order_lines(const th_ordering *operands, const th_line_method *method)
{
    long length = operands->src->dim[operands->dim].size;
    if (th_view_count(operands->indices) == 0)
        return TH_OK;
    /* Only a stride of 0 allows such a line, whose size in bytes would overflow. */
    if (length > LONG_MAX / 256)
        return th_fail(TH_ENOMEM, "not enough memory to order %ld elements", length);

    th_lines found;
    find_lines(&found, operands);
    if (method->goes_by_rank && th_order_short_lines(&found, method))
        return TH_OK;

    line_job job;
    start_job(&job, &found, method);
    long lines = found.loop.count, threads = th_thread_count();
    long work = th_min(lines * length, LONG_MAX / 256) * WORK_PER_ELEMENT;
    long workers = th_max(1, th_min(th_min(lines, threads), work / TH_WORK_PER_THREAD));
    if (method->shares_work && length >= LONG_LINE && 2 * lines <= threads)
        workers = 1;
    job.workers = workers;
    cut_into_panels(&job);

    int64_t small_memory[SMALL_MEMORY_WORDS];
    bool is_small = workers == 1 && job.memory_each <= (long)sizeof small_memory;
    char *block = NULL;
    if (!is_small)
        TH_TRY(th_alloc_array(&block, workers, job.memory_each));
    job.memory = block ? block : (char *)small_memory;
    th_parallel_for(workers, work, work_through_panels, &job);
    if (block)
        th_free(block);
    return TH_OK;
}
