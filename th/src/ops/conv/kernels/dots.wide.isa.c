#include "ops/conv/kernels/dots.h"

#include "ops/conv/kernels/spans.h"

enum { ROWS = 4, COLUMNS = VECTOR_REGISTERS == 32 ? 6 : 3 };

typedef TH_UNALIGNED_VECTOR(double, 32) four_doubles;

TH_INLINE floats add_halves(long size, floats a, floats b)
{
    return (floats)ZIP(size, (vector)a, (vector)b, lo) +
           (floats)ZIP(size, (vector)a, (vector)b, hi);
}

/* Adds the total of each of `rows` vectors to an element of `sums`. */
TH_INLINE void add_totals(long size, int rows, double *sums, const floats *lanes)
{
    if (size == 8) {
        TH_REPEAT (r, rows) {
            doubles total = (doubles)lanes[r];
#pragma GCC unroll 16
            for (long half = VECTOR_BYTES / 2; half >= 8; half /= 2)
                total += (doubles)shift_down((vector)total, half);
            sums[r] += total[0];
        }
    } else if (rows == 1) {
        four_floats total = add_segments(lanes[0]);
        sums[0] += (total[0] + total[2]) + (total[1] + total[3]);
    } else {
        floats totals =
            add_halves(8, add_halves(4, lanes[0], lanes[1]), add_halves(4, lanes[2], lanes[3]));
        *(four_doubles *)sums += __builtin_convertvector(add_segments(totals), four_doubles);
    }
}

/* One vector of each row, of which `count` lanes exist if it is `partial`. */
TH_INLINE void add_products(long size, int rows, floats sums[COLUMNS][ROWS], const char *a,
                            long a_row, const char *const *b, long at, bool partial, long count)
{
    floats others[COLUMNS];
    TH_REPEAT (c, COLUMNS)
        others[c] = partial ? load_reals(size, b[c] + at, count) : (floats)load(b[c] + at);
    TH_REPEAT (r, rows) {
        const char *src = a + r * a_row + at;
        floats own = partial ? load_reals(size, src, count) : (floats)load(src);
#ifdef __x86_64__ /* GCC would load it again for each product */
        __asm__("" : "+v"(own));
#endif
        TH_REPEAT (c, COLUMNS)
            sums[c][r] = multiply_add(size, own, others[c], sums[c][r]);
    }
}

TH_INLINE void add_tile(long size, int rows, const th_dots *dots, const char *const *b, long i,
                        long j)
{
    floats sums[COLUMNS][ROWS];
    TH_REPEAT (c, COLUMNS) {
        TH_REPEAT (r, rows)
            sums[c][r] = (floats){0};
    }
    const long a_row = dots->a_row * size, bytes = dots->length * size;
    const long whole = bytes & -VECTOR_BYTES;
    const char *a = dots->a + i * a_row;
    if (whole < bytes)
        add_products(size, rows, sums, a, a_row, b, whole, true, (bytes - whole) / size);
    for (long at = 0; at < whole; at += VECTOR_BYTES)
        add_products(size, rows, sums, a, a_row, b, at, false, 0);
    TH_REPEAT (c, COLUMNS)
        if (j + c < dots->n)
            add_totals(size, rows, dots->sums + (j + c) * dots->sums_row + i, sums[c]);
}

TH_INLINE void add_dots(long size, const th_dots *dots)
{
    for (long j = 0; j < dots->n; j += COLUMNS) {
        const char *b[COLUMNS]; /* past the end they repeat the last row, and are not stored */
        TH_REPEAT (c, COLUMNS)
            b[c] = dots->b + dots->b_offsets[th_min(j + c, dots->n - 1)] * size;
        long i = 0;
        for (; i + ROWS <= dots->m; i += ROWS)
            add_tile(size, ROWS, dots, b, i, j);
        for (; i < dots->m; i++)
            add_tile(size, 1, dots, b, i, j);
    }
}

void TH_OWN(th_add_dots)(th_dtype dtype, const th_dots *dots)
{
    if (dtype == TH_Float)
        add_dots(4, dots);
    else
        add_dots(8, dots);
}
