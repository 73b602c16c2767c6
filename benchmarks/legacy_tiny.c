/* Times the calls that old layers make per element or per sample, in units of a plain loop. */
#ifndef TH_GENERIC_FILE
#include <TH/TH.h>
#include <stdbool.h>

#include "legacy_timing.h"

enum { MOST_ROWS = 100, TYPES = 7, SWEEPS = 7, CALLS = 1000, LONGEST = 100, STEP = 3 };
enum { PAGE = 4096 };

/* The best time at each count. A limit holds from 1 element up to `limited`. */
static struct {
    const char *name;
    double limit;
    long limited;
    double seconds[TYPES][LONGEST + 1];
} rows[MOST_ROWS];
static int row;

static void record(const char *name, double limit, long limited, int type, long n, double seconds)
{
    double *best = &rows[row].seconds[type][n];
    *best = *best ? fmin(*best, seconds) : seconds;
    rows[row].name = name, rows[row].limit = limit, rows[row++].limited = limited;
}

#define ROW(name, limit, limited, ...)                                                             \
    do {                                                                                           \
        double best = INFINITY;                                                                    \
        TIME(best, CALLS, __VA_ARGS__);                                                            \
        record(name, limit, limited, type, n, best);                                               \
    } while (0)

#define TH_GENERIC_FILE "legacy_tiny.c"
#include <TH/THGenerateAllTypes.h>

static double worst_up_to(const double *seconds, long most)
{
    double worst = 0;
    for (long n = 1; n <= most; n++)
        worst = fmax(worst, seconds[n]);
    return worst;
}

static void print_rows(int count, double unit)
{
    printf("In units of %.2f ns. Under each type, the worst time from 1 element up to `n`.\n",
           unit * 1e9);
    printf("%-28s %5s %3s %5s %5s %5s %5s %5s %5s %6s | Float at 1, 12, 28, 100\n", "", "limit",
           "n", "Byte", "Char", "Short", "Int", "Long", "Float", "Double");
    for (int r = 0; r < count; r++) {
        bool missed = false;
        printf(rows[r].limit ? "%-28s %5.1f" : "%-28s     -", rows[r].name, rows[r].limit);
        printf(" %3ld", rows[r].limited);
        for (int type = 0; type < TYPES; type++) {
            double worst = worst_up_to(rows[r].seconds[type], rows[r].limited) / unit;
            missed |= rows[r].limit && worst > rows[r].limit;
            printf(" %5.1f", worst);
        }
        const double *floats = rows[r].seconds[5];
        printf("  | %5.1f %5.1f %5.1f %5.1f%s\n", floats[1] / unit, floats[12] / unit,
               floats[28] / unit, floats[LONGEST] / unit, missed ? "  over" : "");
    }
}

/* The gradient of a 3 x 3 convolution with a stride of 2, added back into its 16 planes. A row of
 * columns is not a run in the image, so each element takes a call. */
enum { PLANES = 16, SIDE = 33, WINDOW = 3, STRIDE = 2, PLACES = (SIDE - WINDOW) / STRIDE + 1 };
static float image[PLANES][SIDE][SIDE], columns[PLANES * WINDOW * WINDOW * PLACES * PLACES];

/* Both loops are aligned alike, since their place in a cache line can double their time. */
#define COLUMNS_TO_IMAGE(cadd)                                                                     \
    __attribute__((noinline, aligned(64))) static void add_with_##cadd(void)                       \
    {                                                                                              \
        for (long tap = 0, at = 0; tap < PLANES * WINDOW * WINDOW; tap++)                          \
            for (long y = 0; y < PLACES; y++)                                                      \
                for (long x = 0; x < PLACES; x++, at++) {                                          \
                    float *cell =                                                                  \
                        &image[tap / WINDOW / WINDOW][y * STRIDE + tap / WINDOW % WINDOW]          \
                              [x * STRIDE + tap % WINDOW];                                         \
                    cadd(cell, cell, columns + at, 1, 1);                                          \
                }                                                                                  \
    }
COLUMNS_TO_IMAGE(THFloatVector_cadd)
COLUMNS_TO_IMAGE(plain_cadd)

static void time_columns_to_image(void)
{
    double ours = INFINITY, plain = INFINITY;
    for (int round = 0; round < 200; round++) {
        TIME(ours, 1, add_with_THFloatVector_cadd());
        TIME(plain, 1, add_with_plain_cadd());
    }
    printf("columns to image: %.0f us, %.2f times the %.0f us of a plain function (limit 1.5)\n",
           ours * 1e6, ours / plain, plain * 1e6);
}

void time_tiny_calls(void)
{
    void (*const timers[TYPES])(int type, long n) = {
        THByteVector_time, THCharVector_time,  THShortVector_time, THIntVector_time,
        THLongVector_time, THFloatVector_time, THDoubleVector_time};
    static float x[12], y[12], z[12];
    double unit = INFINITY;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (long n = 1; n <= LONGEST; n = n < 32 ? n + 1 : n + LONGEST - 32)
            for (int type = 0; type < TYPES; type++) {
                row = 0;
                TIME(unit, CALLS, plain_cadd(z, x, y, 2, 12));
                timers[type](type, n);
            }
    print_rows(row, unit);
    time_columns_to_image();
}

#else

static void THVector_(time)(int type, long n)
{
    /* Ones stay finite and normal, whatever is done to them. */
    THTensor *memory = THTensor_(newWithSize1d)(5 * PAGE / sizeof(real));
    THTensor_(fill)(memory, 1);
    /* A store across two pages is slow, and so is a load from the same place in another page. */
    real *data = memory->storage->data, *x = data + -(uintptr_t)data % PAGE / sizeof(real);
    real *y = x + (PAGE + PAGE / 8) / sizeof(real), *z = y + (PAGE + PAGE / 4) / sizeof(real);
    ROW("THVector_fill", 1.5, 32, THVector_(fill)(z, 1, n));
    ROW("THVector_copy", 1.5, 32, THVector_(copy)(z, x, n));
    ROW("THVector_adds", 1.5, 32, THVector_(adds)(z, x, 2, n));
    ROW("THVector_muls", 1.5, 32, THVector_(muls)(z, x, 2, n));
    ROW("THVector_divs", 1.5, 32, THVector_(divs)(z, x, 3, n));
    ROW("THVector_cadd", 1.5, 32, THVector_(cadd)(z, x, y, 2, n));
    ROW("THVector_cmul", 1.5, 32, THVector_(cmul)(z, x, y, n));
    ROW("THVector_cdiv", 1.5, 32, THVector_(cdiv)(z, x, y, n));
    for (long step = 1; step <= STEP; step += STEP - 1) {
#define NAMED(name) (step == 1 ? name : name ", strided")
        THTensor_(fill)(memory, 1);
        ROW(NAMED("THBlas_swap"), 3.5, 28, THBlas_(swap)(n, x, step, z, step));
        ROW(NAMED("THBlas_scal"), 3.5, 28, THBlas_(scal)(n, 1, z, step));
        ROW(NAMED("THBlas_copy"), 3.5, 28, THBlas_(copy)(n, x, step, z, step));
        ROW(NAMED("THBlas_axpy"), 3.5, 28, THBlas_(axpy)(n, 2, x, step, z, step));
        ROW(NAMED("THBlas_dot"), 4, 28, THBlas_(dot)(n, x, step, y, step));
        ROW(NAMED("THBlas_gemv 5 x 4"), 22, 1,
            THBlas_(gemv)('n', 5, 4, 1, x, 5, y, step, 1, z, step));
        ROW(NAMED("THBlas_gemv 't'"), 22, 1,
            THBlas_(gemv)('t', 5, 4, 1, x, 5, y, step, 1, z, step));
        ROW(NAMED("THBlas_ger 5 x 4"), 22, 1, THBlas_(ger)(5, 4, 1, x, step, y, step, z, 5));
    }
    long side = sqrt(n);
    ROW("THBlas_gemm 3 x 5 x 4", 22, 1, THBlas_(gemm)('n', 'n', 3, 5, 4, 1, x, 3, y, 4, 0, z, 3));
    ROW("THBlas_gemm 't'", 22, 1, THBlas_(gemm)('t', 'n', 3, 5, 4, 1, x, 4, y, 4, 1, z, 3));
    ROW("THBlas_gemm, square", 0, 32,
        THBlas_(gemm)('n', 'n', side, side, side, 1, x, side, y, side, 0, z, side));

    THTensor_(fill)(memory, 1);
#define OVER(array, ...) THTensor_(newWithStorage2d)(memory->storage, array - data, __VA_ARGS__)
#define LINE(array, count) THTensor_(newWithStorage1d)(memory->storage, array - data, count, 1)
    THTensor *a = LINE(x, n), *b = LINE(y, n), *out = LINE(z, n), *view = THTensor_(new)();
    THTensor *left = OVER(x, 3, 4, 4, 1), *right = OVER(y, 4, 1, 5, 4), *sum = OVER(z, 3, 5, 5, 1);
    THTensor *three = LINE(z, 3), *four = LINE(y, 4), *outer = OVER(z, 4, 4, 4, 1);
    THTensor *narrowed = OVER(z, 3, 8, 4, 1), *expanded = OVER(z, 3, 0, 4, 1);
    THTensor *turned = OVER(x, 3, 1, 4, 3);
    ROW("THTensor_cadd", 7, 12, THTensor_(cadd)(out, a, 2, b));
    ROW("THTensor_add", 7, 12, THTensor_(add)(out, a, 2));
    ROW("THTensor_mul", 7, 12, THTensor_(mul)(out, a, 2));
    ROW("THTensor_div", 7, 12, THTensor_(div)(out, a, 3));
    ROW("THTensor_cmul", 7, 12, THTensor_(cmul)(out, a, b));
    ROW("THTensor_cdiv", 7, 12, THTensor_(cdiv)(out, a, b));
    ROW("THTensor_sumall", 7, 12, THTensor_(sumall)(a));
    ROW("THTensor_fill", 6, 12, THTensor_(fill)(out, 1));
    ROW("THTensor_zero", 6, 12, THTensor_(zero)(out));
    ROW("THTensor_copy", 6, 12, THTensor_(copy)(out, a));
    ROW("THTensor_dot", 6, 12, THTensor_(dot)(a, b));
    ROW("THTensor_addmm 3 x 5 x 4", 22, 1, THTensor_(addmm)(sum, 1, sum, 1, left, right));
    ROW("THTensor_addmv 3 x 4", 22, 1, THTensor_(addmv)(three, 1, three, 1, left, four));
    ROW("THTensor_addr 4 x 4", 22, 1, THTensor_(addr)(outer, 1, outer, 1, four, four));
    ROW("THTensor_addcmul", 0, 12, THTensor_(addcmul)(out, a, 2, a, b));
    ROW("THTensor_cmax", 0, 12, THTensor_(cmax)(out, a, b));
    ROW("THTensor_maxall", 0, 12, THTensor_(maxall)(a));
    ROW("THTensor_copy, transposed", 0, 1, THTensor_(copy)(narrowed, turned));
    ROW("THTensor_fill, narrowed", 0, 1, THTensor_(fill)(narrowed, 1));
    ROW("THTensor_cadd, narrowed", 0, 1, THTensor_(cadd)(narrowed, narrowed, 0, left));
    ROW("THTensor_addcmul, expanded", 0, 1, THTensor_(addcmul)(expanded, expanded, 0, left, left));
    ROW("THTensor_get2d", 0, 1, THTensor_(get2d)(left, 1, 2));
    ROW("THTensor_set2d", 0, 1, THTensor_(set2d)(left, 1, 2, 1));
    ROW("THTensor_isContiguous", 0, 1, THTensor_(isContiguous)(left));
    ROW("THTensor_resize2d, same", 0, 1, THTensor_(resize2d)(left, 3, 4));
    ROW("THTensor_resizeAs, same", 0, 1, THTensor_(resizeAs)(out, a));
    ROW("THTensor_select", 0, 1, THTensor_(select)(view, left, 0, 1));
    ROW("THTensor_narrow", 0, 1, THTensor_(narrow)(view, left, 0, 1, 2));
    ROW("THTensor_transpose", 0, 1, THTensor_(transpose)(view, left, 0, 1));
    ROW("new, free", 0, 1, THTensor_(free)(THTensor_(new)()));
    ROW("newContiguous, free", 0, 1, THTensor_(free)(THTensor_(newContiguous)(left)));
    ROW("newSelect, free", 0, 1, THTensor_(free)(THTensor_(newSelect)(left, 0, 1)));
    ROW("newWithStorage2d, free", 0, 1, THTensor_(free)(OVER(x, 3, -1, 4, -1)));
    ROW("newWithSize1d, free", 0, 12, THTensor_(free)(THTensor_(newWithSize1d)(n)));
    THTensor *all[] = {memory, a,     b,    out,   view,     left,     right,
                       sum,    three, four, outer, narrowed, expanded, turned};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        THTensor_(free)(all[i]);
}

#endif
