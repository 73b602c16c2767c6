#include "kernels/move.h"

#include "core/element.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

TH_INLINE void fill_plain(long size, char *dst, int64_t bits, long count)
{
    for (long i = 0; i < count; i++)
        th_store_bits(size, dst + i * size, bits);
}

TH_INLINE void fill(long size, char *dst, int64_t bits, long count, bool stream)
{
    long head = th_min(count, -(uintptr_t)dst % TH_CACHE_LINE / size);
    fill_plain(size, dst, bits, head);
    dst += head * size;
    count -= head;
#ifdef __AVX2__
    if (stream && (uintptr_t)dst % TH_CACHE_LINE == 0) {
        __m256i pattern;
        fill_plain(size, (char *)&pattern, bits, sizeof pattern / size);
        for (; count * size >= TH_CACHE_LINE; count -= TH_CACHE_LINE / size, dst += TH_CACHE_LINE) {
            _mm256_stream_si256((__m256i *)dst, pattern);
            _mm256_stream_si256((__m256i *)dst + 1, pattern);
        }
    }
#else
    (void)stream;
#endif
    fill_plain(size, dst, bits, count);
}

void TH_OWN(th_fill)(long size, char *dst, const void *value, long count, bool stream)
{
    TH_WITH_SIZE(size, fill(SIZE, dst, th_load_bits(SIZE, value), count, stream))
}

TH_INLINE void move_element(long size, char *dst, const char *src)
{
    th_store_bits(size, dst, th_load_bits(size, src));
}

TH_INLINE void gather_by(long size, char *restrict dst, const char *restrict src, long step, long count)
{
    for (long i = 0; i < count; i++)
        move_element(size, dst + i * size, src + i * step);
}

/* With a small constant stride the compiler loads whole vectors and shuffles them. */
TH_INLINE void gather(long size, char *dst, const char *src, long step, long count)
{
    if (step == 2 * size)
        gather_by(size, dst, src, 2 * size, count);
    else if (step == 3 * size)
        gather_by(size, dst, src, 3 * size, count);
    else if (step == 4 * size)
        gather_by(size, dst, src, 4 * size, count);
    else
        gather_by(size, dst, src, step, count);
}

void TH_OWN(th_gather)(long size, char *dst, const char *src, long src_step, long count)
{
    TH_WITH_SIZE(size, gather(SIZE, dst, src, src_step, count))
}

/* Transposes work on 16-byte vectors, which SSE2, AVX2 and NEON all interleave in one step. */
enum { ROW_BYTES = 16 };
typedef int8_t row8 __attribute__((vector_size(ROW_BYTES)));
typedef int16_t row16 __attribute__((vector_size(ROW_BYTES)));
typedef int32_t row32 __attribute__((vector_size(ROW_BYTES)));
typedef int64_t row64 __attribute__((vector_size(ROW_BYTES)));

#ifdef __clang__
#define SHUFFLE(type, a, b, ...) (row8) __builtin_shufflevector((type)a, (type)b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) (row8) __builtin_shuffle((type)a, (type)b, (type){__VA_ARGS__})
#endif

/* The lane numbers that interleave 1, 2, 4 or 8 pairs, from lane `i` of two `n`-lane vectors. */
#define PAIRS1(i, n) (i), (i) + (n)
#define PAIRS2(i, n) PAIRS1(i, n), PAIRS1(i + 1, n)
#define PAIRS4(i, n) PAIRS2(i, n), PAIRS2(i + 2, n)
#define PAIRS8(i, n) PAIRS4(i, n), PAIRS4(i + 4, n)
#define ZIP(size, a, b, half)                                                                      \
    (size == 1   ? SHUFFLE(row8, a, b, PAIRS8(half * 8, 16))                                       \
     : size == 2 ? SHUFFLE(row16, a, b, PAIRS4(half * 4, 8))                                       \
     : size == 4 ? SHUFFLE(row32, a, b, PAIRS2(half * 2, 4))                                       \
                 : SHUFFLE(row64, a, b, PAIRS1(half, 2)))

/* Interleaving the top half of the rows with the bottom half, log2(side) times, transposes them. */
TH_INLINE void transpose_square(long size, char *dst, long dst_pitch, const char *src, long src_pitch)
{
    const int side = ROW_BYTES / size;
    row8 rows[ROW_BYTES], zipped[ROW_BYTES];
#pragma GCC unroll 16
    for (int r = 0; r < side; r++)
        memcpy(&rows[r], src + r * src_pitch, ROW_BYTES);
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(side); round++) {
#pragma GCC unroll 8
        for (int r = 0; r < side / 2; r++) {
            zipped[2 * r] = ZIP(size, rows[r], rows[r + side / 2], 0);
            zipped[2 * r + 1] = ZIP(size, rows[r], rows[r + side / 2], 1);
        }
#pragma GCC unroll 16
        for (int r = 0; r < side; r++)
            rows[r] = zipped[r];
    }
#pragma GCC unroll 16
    for (int r = 0; r < side; r++)
        memcpy(dst + r * dst_pitch, &rows[r], ROW_BYTES);
}

/* The last square in each direction steps back to fit, redoing a few elements. */
TH_INLINE void transpose_squares(long size, char *dst, long dst_pitch, const char *src,
                                 long src_pitch, long rows, long columns)
{
    long side = ROW_BYTES / size;
    for (long next_column = 0; next_column < columns; next_column += side) {
        long c = th_min(next_column, columns - side);
        for (long next_row = 0; next_row < rows; next_row += side) {
            long r = th_min(next_row, rows - side);
            transpose_square(size, dst + r * dst_pitch + c * size, dst_pitch,
                             src + c * src_pitch + r * size, src_pitch);
        }
    }
}

/* With a constant `planes` the compiler vectorises this with shuffles. */
TH_INLINE void interleave(long size, char *restrict dst, const char *restrict src, long src_pitch,
                          long count, long planes)
{
    for (long i = 0; i < count; i++)
        for (long p = 0; p < planes; p++)
            move_element(size, dst + (i * planes + p) * size, src + p * src_pitch + i * size);
}

TH_INLINE void transpose(long size, char *dst, long dst_pitch, const char *src, long src_pitch,
                         long rows, long columns)
{
    bool packed = dst_pitch == columns * size;
    if (packed && columns == 2)
        interleave(size, dst, src, src_pitch, rows, 2);
    else if (packed && columns == 3)
        interleave(size, dst, src, src_pitch, rows, 3);
    else if (packed && columns == 4)
        interleave(size, dst, src, src_pitch, rows, 4);
    else if (th_min(rows, columns) * size >= ROW_BYTES)
        transpose_squares(size, dst, dst_pitch, src, src_pitch, rows, columns);
    else if (rows <= columns)
        for (long r = 0; r < rows; r++)
            TH_OWN(th_gather)(size, dst + r * dst_pitch, src + r * size, src_pitch, columns);
    else
        for (long c = 0; c < columns; c++)
            for (long r = 0; r < rows; r++)
                move_element(size, dst + r * dst_pitch + c * size, src + c * src_pitch + r * size);
}

void TH_OWN(th_transpose)(long size, char *dst, long dst_pitch, const char *src, long src_pitch,
                          long rows, long columns)
{
    TH_WITH_SIZE(size, transpose(SIZE, dst, dst_pitch, src, src_pitch, rows, columns))
}
