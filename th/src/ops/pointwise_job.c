/* Kernels know only dense operands of one type. Any other is packed, a piece at a time, into a
 * buffer that stays in the nearest cache. */
#include "ops/pointwise_job.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "core/overlap.h"
#include "kernels/convert.h"
#include "ops/transfer.h"

enum {
    BUFFER_BYTES = 8192,
    PIECE_BYTES = 1024,    /* of a long row: small, so that reading and writing stay interleaved */
    SEGMENT_BYTES = 32768, /* of a long row, for one task */
    SHORT_ROW_BYTES = 1024,
    CROSSWISE_ROW_BYTES = 256,
    PREFETCH_BYTES = 4096,
};

typedef struct {
    th_dtype type; /* what the kernel wants */
    long size;
    bool direct;  /* the kernel can use it where it lies */
    bool rounded; /* it must pass through the call's 16-bit type */
    bool prefetched;
} role;

typedef struct {
    const th_pointwise *call;
    const th_loop *loop;
    role roles[TH_MAX_OPERANDS];
    th_tile tile;
    long piece;   /* the most columns to take at once */
    bool by_rows; /* the kernel runs on each row of a tile, and not on all of it at once */
    bool stream;
    bool searching, wanted;
    atomic_bool found;
} job;

typedef struct {
    job *job;
    struct {
        const char *source;
        th_tile tile;
    } packed[TH_MAX_OPERANDS]; /* what each buffer holds */
    _Alignas(TH_CACHE_LINE) char buffers[TH_MAX_OPERANDS][BUFFER_BYTES];
} worker;

static th_dtype type_of(const th_pointwise *call, int operand)
{
    bool flag = operand == 0 ? call->op->form.tests : operand == 1 && call->op->form.selects;
    return flag ? TH_Bool : th_working_type(call->dtype);
}

/* Under 512 bytes, without the cost of a call. */
TH_INLINE void copy_few(char *dst, const char *src, long bytes)
{
    if (bytes >= 16) {
        for (long at = 0; at < bytes - 16; at += 16) {
            memcpy(dst + at, src + at, 16);
            __asm__(""); /* or the compiler would make the loop a call */
        }
        memcpy(dst + bytes - 16, src + bytes - 16, 16);
        return;
    }
#pragma GCC unroll 4
    for (long part = 8; part > 0; part /= 2)
        if (bytes & part) {
            memcpy(dst, src, part);
            dst += part, src += part;
        }
}

void th_map_dense(const th_pointwise *call, char *const *data, long count)
{
    const th_map_form *form = &call->op->form;
    th_dtype working = th_working_type(call->dtype);
    th_map *kernel = call->op->kernels[working];
    long size = th_item_size(working);
    long line = TH_CACHE_LINE >> (form->tests || form->selects ? 0 : __builtin_ctz(size));
    long body = count & -line, tail = count - body;
    if (body)
        kernel(data, body, call->parameters);
    if (!tail)
        return;

    /* The ragged end is padded to a whole line, with zeros because they are never slow. */
    _Alignas(TH_CACHE_LINE) char lines[TH_MAX_OPERANDS][TH_CACHE_LINE * sizeof(th_element)];
    char *padded[] = {lines[0], lines[1], lines[2], lines[3]};
    for (int i = 1; i <= form->inputs; i++) {
        long own = i == 1 && form->selects ? 1 : size;
        memset(lines[i], 0, TH_CACHE_LINE);
        if (line * own > TH_CACHE_LINE)
            memset(lines[i], 0, line * own);
        copy_few(lines[i], data[i] + body * own, tail * own);
    }
    kernel(padded, line, call->parameters);
    size = form->tests ? 1 : size;
    copy_few(data[0] + body * size, lines[0], tail * size);
}

static void round_through(th_dtype narrow, char *floats, long count)
{
    _Alignas(TH_CACHE_LINE) char halves[BUFFER_BYTES / 2];
    TH_BEST(th_convert)(narrow, halves, TH_Float, floats, count, NULL);
    TH_BEST(th_convert)(TH_Float, floats, narrow, halves, count, NULL);
}

/* Copies a tile of an input into its buffer, or of the result out of its own. */
static void exchange(const job *job, int operand, char *data, char *buffer, th_tile tile)
{
    const th_loop *loop = job->loop;
    const role *role = &job->roles[operand];
    int own = operand != 0, other = !own;
    long column = loop->axis[0].step[operand], row = loop->axis[1].step[operand];
    th_loop copy;
    copy.count = tile.columns * tile.rows;
    copy.data[own] = data, copy.dtype[own] = loop->dtype[operand];
    copy.data[other] = buffer, copy.dtype[other] = role->type;
    if (column == th_item_size(copy.dtype[own]) &&
        (tile.rows == 1 || row == tile.columns * column)) {
        const th_traffic *traffic =
            operand == 0 && job->stream ? &(th_traffic){.stream = true} : NULL;
        TH_BEST(th_convert)(copy.dtype[0], copy.data[0], copy.dtype[1], copy.data[1], copy.count,
                            traffic);
        return;
    }
    copy.operands = 2;
    copy.rank = 1 + (tile.rows > 1);
    copy.axis[0] = (th_axis){.size = tile.columns};
    copy.axis[1] = (th_axis){.size = tile.rows};
    copy.axis[0].step[own] = column, copy.axis[0].step[other] = role->size;
    copy.axis[1].step[own] = row, copy.axis[1].step[other] = role->size * tile.columns;
    th_transfer(&copy);
}

/* A broadcast input is often in its buffer already. */
static void pack(worker *self, int operand, char *data, th_tile tile)
{
    th_tile held = self->packed[operand].tile;
    if (self->packed[operand].source == data && tile.rows <= held.rows &&
        (tile.rows == 1 ? tile.columns <= held.columns : tile.columns == held.columns))
        return;
    self->packed[operand].source = data;
    self->packed[operand].tile = tile;
    exchange(self->job, operand, data, self->buffers[operand], tile);
    if (self->job->roles[operand].rounded)
        round_through(self->job->call->dtype, self->buffers[operand], tile.columns * tile.rows);
}

static void map_piece(worker *self, char *const *data, th_tile tile)
{
    job *job = self->job;
    const th_loop *loop = job->loop;
    long count = tile.columns * tile.rows, pitches[TH_MAX_OPERANDS];
    char *at[TH_MAX_OPERANDS];
    for (int i = 0; i < loop->operands; i++) {
        const role *role = &job->roles[i];
        if (role->prefetched)
            th_prefetch_run(data[i], count * loop->axis[0].step[i], PREFETCH_BYTES);
        at[i] = role->direct ? data[i] : self->buffers[i];
        pitches[i] = role->direct ? loop->axis[1].step[i] : tile.columns * role->size;
        if (i > 0 && !role->direct)
            pack(self, i, data[i], tile);
    }

    for (long rows = job->by_rows ? tile.rows : 1;;) {
        th_map_dense(job->call, at, job->by_rows ? tile.columns : count);
        if (--rows == 0)
            break;
        for (int i = 0; i < loop->operands; i++)
            at[i] += pitches[i];
    }

    if (job->searching) {
        if (memchr(self->buffers[0], job->wanted, count))
            job->found = true;
    } else if (!job->roles[0].direct) {
        if (job->roles[0].rounded)
            round_through(job->call->dtype, self->buffers[0], count);
        exchange(job, 0, data[0], self->buffers[0], tile);
    }
}

static void map_tile(void *context, char *const *data, th_tile tile)
{
    worker *self = context;
    const job *job = self->job;
    const th_loop *loop = job->loop;
    if (job->searching && job->found)
        return;
    if (tile.rows > 1 || tile.columns * job->roles[0].size < 4 * PIECE_BYTES) {
        if (tile.columns <= job->piece) {
            map_piece(self, data, tile);
            return;
        }
    }

    /* The first piece ends where a cache line of the result does. */
    long size = th_item_size(loop->dtype[0]), count = 0;
    if (loop->axis[0].step[0] == size)
        count = -(uintptr_t)data[0] % TH_CACHE_LINE / size;
    char *at[TH_MAX_OPERANDS];
    for (long done = 0; done < tile.columns; done += count, count = 0) {
        count = th_min(count ? count : job->piece, tile.columns - done);
        for (int i = 0; i < loop->operands; i++)
            at[i] = data[i] + done * loop->axis[0].step[i];
        map_piece(self, at, (th_tile){count, 1});
    }
}

static void map_tiles(void *context, long begin, long end)
{
    worker self;
    self.job = context;
    memset(self.packed, 0, sizeof self.packed);
    th_loop_visit(self.job->loop, self.job->tile, begin, end, map_tile, &self);
    if (self.job->stream)
        th_stream_fence();
}

static void choose_tile(job *job, th_loop *loop)
{
    long size = th_item_size(th_working_type(job->call->dtype));
    long room = BUFFER_BYTES >> __builtin_ctz(size), columns = loop->axis[0].size;
    bool crosswise = false;
    for (int i = 1; i < loop->operands && !crosswise; i++)
        crosswise = th_loop_bring_densest_in(loop, i);
    job->by_rows = columns * size >= (crosswise ? CROSSWISE_ROW_BYTES : SHORT_ROW_BYTES);
    job->piece = room;
    if (loop->rank <= 1 || (job->by_rows && !crosswise)) {
        job->tile = (th_tile){room * (SEGMENT_BYTES / BUFFER_BYTES), 1};
        return;
    }
    if (job->by_rows)
        columns = th_min(columns, th_max(CROSSWISE_ROW_BYTES / size,
                                         room / loop->axis[1].size & -TH_CACHE_LINE));
    long rows = room / columns;
    job->tile = (th_tile){columns, rows > 16 ? rows & -16 : rows};
}

static void assign_roles(job *job, long work)
{
    const th_loop *loop = job->loop;
    const th_pointwise *call = job->call;
    bool in_place = false, all_direct = true, distant = th_outgrows_caches(work);
    for (int i = 1; i < loop->operands; i++)
        in_place |= loop->data[i] == loop->data[0];
    for (int i = 0; i < loop->operands; i++) {
        role *role = &job->roles[i];
        th_dtype own = loop->dtype[i];
        long column = loop->axis[0].step[i], row = loop->axis[1].step[i];
        bool one_run = job->tile.rows == 1 || (!job->by_rows && row == job->tile.columns * column);
        bool dense = column == th_item_size(own) && (one_run || job->by_rows);
        if (i == 0)
            job->stream = dense && one_run && !in_place && th_cpu.streams_runs && distant;
        role->type = type_of(call, i);
        role->size = th_item_size(role->type);
        role->rounded = role->type == TH_Float && call->dtype != TH_Float && own != call->dtype &&
                        !(i > 0 && call->exact_scalars && call->inputs[i - 1]->rank == 0);
        role->direct = dense && own == role->type && !role->rounded &&
                       !((uintptr_t)loop->data[i] & (role->size - 1)) && !(i == 0 && job->stream);
        role->prefetched = distant && !th_cpu.reads_ahead && one_run && column <= TH_CACHE_LINE &&
                           !(i == 0 && (job->stream || in_place));
        all_direct &= role->direct;
    }
    if (job->tile.rows == 1 && distant && (!all_direct || !th_cpu.reads_ahead))
        job->piece /= BUFFER_BYTES / PIECE_BYTES;
    else if (all_direct)
        job->piece = job->tile.columns;
}

static bool run(th_loop *loop, const th_pointwise *call, bool searching, bool wanted)
{
    job job = {.call = call, .loop = loop, .searching = searching, .wanted = wanted};
    long work = th_loop_work(loop);
    choose_tile(&job, loop);
    assign_roles(&job, work);
    th_parallel_for(th_loop_tile_count(loop, job.tile),
                    th_min(th_max(work, loop->count), LONG_MAX / 16) * call->op->form.effort,
                    map_tiles, &job);
    return job.found;
}

void th_map_loop(th_loop *loop, const th_pointwise *call)
{
    run(loop, call, false, false);
}

bool th_search_loop(th_loop *loop, const th_pointwise *call, bool wanted)
{
    return run(loop, call, true, wanted);
}
