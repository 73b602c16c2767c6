/* Handles the unaligned heads and the tails of rows, since a kernel takes only full cache lines. */
#include "core/element.h"
#include "ops/pointwise/tiled.h"

/* Below this, aligning the stores to cache lines costs more than it saves. */
enum { MIN_LINES_TO_ALIGN = 32 };

/* A memcpy of up to a line, without the cost of a call. */
TH_INLINE void copy_short(char *dst, const char *src, long bytes)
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

void th_repeat_each(long size, char *dst, long bytes, const char *src, long step, long count)
{
    typedef TH_UNALIGNED_VECTOR(uint64_t, 16) pair;
    for (; count > 0; count--, src += step, dst += bytes) {
        uint64_t word = th_repeated_bits(th_min(size, 8), src);
        pair words = {word, size == 16 ? (uint64_t)th_load_bits(8, src + 8) : word};
        for (long at = 0; at < bytes; at += 2 * sizeof(pair)) {
            *(pair *)(dst + at) = words;
            *(pair *)(dst + at + sizeof(pair)) = words;
        }
    }
}

/* The one row is padded to a line, with zeros because they are never slow. */
static void map_partial_line(th_map *kernel, th_map_block *block, int inputs, int shift,
                             long columns)
{
    _Alignas(TH_CACHE_LINE) char lines[TH_MAX_OPERANDS][TH_LINE_BYTES];
    for (int i = 1; i <= inputs; i++) {
        long bytes = block->line_step[i];
        if (bytes == 0)
            continue;
        memset(lines[i], 0, TH_CACHE_LINE);
        if (bytes > TH_CACHE_LINE)
            memset(lines[i], 0, bytes);
        copy_short(lines[i], block->data[i], columns * bytes >> shift);
        block->data[i] = lines[i];
    }
    char *out = block->data[0];
    block->data[0] = lines[0];
    block->lines = 1;
    block->hints = NULL;
    kernel(block);
    copy_short(out, lines[0], columns * block->line_step[0] >> shift);
}

static void skip_columns(th_map_block *block, int inputs, int shift, long columns)
{
    for (int i = 0; i <= inputs; i++)
        block->data[i] += columns * block->line_step[i] >> shift;
}

/* Computes the line of each row that starts at `column`, into `buffer`. */
static void map_to_buffer(th_map *kernel, const th_map_block *block, int inputs, int shift,
                          long column, char *buffer)
{
    th_map_block edge = *block;
    skip_columns(&edge, inputs, shift, column);
    edge.data[0] = buffer;
    edge.row_step[0] = edge.line_step[0];
    edge.lines = 1;
    edge.hints = NULL;
    kernel(&edge);
}

/* A head or tail is computed as one more full line. That overlaps its neighbour, so it is done
 * first and into a buffer, in case the operation is in place. */
static void map_with_buffered_ends(th_map *kernel, th_map_block *block, int inputs, int shift,
                                   long head, long columns)
{
    _Alignas(TH_CACHE_LINE) char first[TH_LINE_BYTES], last[TH_TILE_BYTES];
    long line = 1 << shift, bytes = block->line_step[0], tail = (columns - head) & (line - 1);
    bool stream = block->hints && block->hints->stream;
    char *out = block->data[0];
    if (head)
        map_to_buffer(kernel, block, inputs, shift, 0, first);
    if (tail && stream) /* or the wait for that line would hold up the next row's stores */
        th_prefetch(out, (columns * bytes >> shift) - 1);
    if (tail)
        map_to_buffer(kernel, block, inputs, shift, columns - line, last);
    skip_columns(block, inputs, shift, head);
    block->lines = (columns - head) >> shift;
    kernel(block);

    if (head)
        copy_short(out, first, head * bytes >> shift);
    out += (columns - line) * bytes >> shift;
    /* Touching a line that was just streamed would fetch it back from memory. */
    long skipped = stream || bytes > TH_CACHE_LINE ? (line - tail) * bytes >> shift : 0;
    for (long r = 0; tail && r < block->rows; r++, out += block->row_step[0])
        if (skipped)
            copy_short(out + skipped, last + r * bytes + skipped, bytes - skipped);
        else
            memcpy(out, last + r * bytes, TH_CACHE_LINE);
}

static bool is_in_place(const th_map_block *block, int inputs)
{
    bool found = false;
    for (int i = 1; i <= inputs; i++)
        found |= block->data[i] == block->data[0];
    return found;
}

/* The tails take a second pass. It follows closely, or memory would idle meanwhile. */
static void map_with_overlapping_tails(th_map *kernel, th_map_block *block, int inputs, int shift,
                                       long columns)
{
    enum { ROWS_PER_PASS = 16 };
    th_map_block tails = *block;
    skip_columns(&tails, inputs, shift, columns - (1 << shift));
    tails.lines = 1;
    for (long left = block->rows;; left -= ROWS_PER_PASS) {
        block->rows = tails.rows = th_min(left, ROWS_PER_PASS);
        kernel(block);
        kernel(&tails);
        if (left <= ROWS_PER_PASS)
            return;
        for (int i = 0; i <= inputs; i++) {
            block->data[i] += ROWS_PER_PASS * block->row_step[i];
            tails.data[i] += ROWS_PER_PASS * block->row_step[i];
        }
    }
}

void th_map_columns(const th_pointwise *call, th_map_block *block, long columns)
{
    th_map *kernel = call->op->kernels[th_kernel_type(call->dtype)];
    int inputs = call->op->traits.inputs, shift = th_line_shift(call);
    block->parameters = call->parameters;
    block->lines = columns >> shift;
    if (block->lines == 0) {
        map_partial_line(kernel, block, inputs, shift, columns);
        return;
    }
    long head = 0;
    if (block->rows == 1 && (block->lines >= MIN_LINES_TO_ALIGN || block->hints))
        head = (-(uintptr_t)block->data[0] % TH_CACHE_LINE << shift) >>
               __builtin_ctz(block->line_step[0]);
    bool has_tail = block->lines << shift != columns;
    bool stream = block->hints && block->hints->stream;
    if (head || (has_tail && (stream || is_in_place(block, inputs))))
        map_with_buffered_ends(kernel, block, inputs, shift, head, columns);
    else if (has_tail)
        map_with_overlapping_tails(kernel, block, inputs, shift, columns);
    else
        kernel(block);
}
