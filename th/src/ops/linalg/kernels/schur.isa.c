#include "ops/linalg/kernels/schur.h"

#include <math.h>
#include <string.h>

enum { SWEEPS_PER_ROW = 30, STALLED_SWEEPS = 10 };

#define A(row, column) p->a[(column) * p->ld + (row)]
#define Z(row, column) p->z[(column) * p->ld + (row)]

/* Finds the reflector I - tau v v' that clears all of `x` but its first element, and returns tau.
 * That element gets its new value, and the others those of v, whose first is 1. */
TH_INLINE double make_reflector(double *x, long count)
{
    double largest = 0;
    for (long i = 1; i < count; i++)
        largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
    if (largest == 0)
        return 0;
    largest += fabs(x[0]);
    double scaling = largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1, squares = 0;
    for (long i = 0; i < count; i++) {
        x[i] *= scaling;
        squares += x[i] * x[i];
    }
    double alpha = x[0], beta = -copysign(sqrt(squares), alpha), factor = 1 / (alpha - beta);
    for (long i = 1; i < count; i++)
        x[i] *= factor;
    x[0] = scaling == 1 ? beta : beta / scaling;
    return (beta - alpha) / beta;
}

/* Multiplies `count` columns by a reflector, from the right. */
TH_INLINE void reflect_columns(const th_schur *p, double *columns, const double *v, long count,
                               double tau)
{
    double *restrict sums = memcpy(p->spare, columns, p->n * sizeof(double));
    for (long j = 1; j < count; j++)
        TH_IVDEP for (long i = 0; i < p->n; i++) sums[i] += v[j] * columns[j * p->ld + i];
    for (long j = 0; j < count; j++) {
        double weight = j ? tau * v[j] : tau;
        TH_IVDEP for (long i = 0; i < p->n; i++) columns[j * p->ld + i] -= weight * sums[i];
    }
}

static void reduce_to_hessenberg(const th_schur *p)
{
    for (long k = 1; k < p->n - 1; k++) {
        long count = p->n - k;
        double *v = &A(k, k - 1), tau = make_reflector(v, count);
        if (tau == 0)
            continue;
        reflect_columns(p, &A(0, k), v, count, tau);
        if (p->z)
            reflect_columns(p, &Z(0, k), v, count, tau);
        for (long j = k; j < p->n; j++) {
            double *x = &A(k, j), sum = x[0];
            for (long i = 1; i < count; i++)
                sum += v[i] * x[i];
            sum *= tau;
            x[0] -= sum;
            TH_IVDEP for (long i = 1; i < count; i++) x[i] -= sum * v[i];
        }
        memset(v + 1, 0, (count - 1) * sizeof(double));
    }
}

/* The test of Ahues and Tisseur, for the element to the left of diagonal element k. */
TH_INLINE bool is_negligible(const th_schur *p, long k)
{
    const double tiny = 0x1p-960;
    double below = fabs(A(k, k - 1)), scale = fabs(A(k - 1, k - 1)) + fabs(A(k, k));
    if (scale == 0)
        scale = (k > 1 ? fabs(A(k - 1, k - 2)) : 0) + (k + 1 < p->n ? fabs(A(k + 1, k)) : 0);
    if (below <= tiny || below > p->epsilon * scale)
        return below <= tiny;
    double above = fabs(A(k - 1, k)), last = fabs(A(k, k)), gap = fabs(A(k - 1, k - 1) - A(k, k));
    double total = fmax(below, above) + fmax(last, gap);
    return below / total * above <= fmax(tiny, p->epsilon * (last / total * gap));
}

/* A pair of shifts, re ± i im: the eigenvalues of the last 2 x 2 block, or twice the nearer one. */
TH_INLINE void choose_shifts(const th_schur *p, long low, long high, long sweeps, double *re,
                             double *im)
{
    if (sweeps % STALLED_SWEEPS == 0) {
        long k = sweeps % (2 * STALLED_SWEEPS) ? low : high - 2;
        double size = fabs(A(k + 1, k)) + fabs(A(k + 2, k + 1));
        *re = 0.75 * size + (sweeps % (2 * STALLED_SWEEPS) ? A(low, low) : A(high, high));
        *im = sqrt(0.4375) * size;
        return;
    }
    double a = A(high - 1, high - 1), b = A(high - 1, high), c = A(high, high - 1),
           d = A(high, high);
    double size = fabs(a) + fabs(b) + fabs(c) + fabs(d), unit = 1 / size, half_gap = (a - d) / 2;
    double square = (half_gap * unit) * (half_gap * unit) + (b * unit) * (c * unit);
    double root = sqrt(fabs(square)) * size;
    *re = (a + d) / 2 - (square <= 0 ? 0 : half_gap > 0 ? root : -root);
    *im = square > 0 ? 0 : root;
}

/* Applies a reflector of `order` 2 or 3 to `count` vectors `step` apart, whose elements are `pitch`
 * apart. */
TH_INLINE void reflect_short(double *x, long pitch, long step, long count, int order,
                             const double *v, double tau)
{
    double v1 = v[1], v2 = order == 3 ? v[2] : 0, t1 = tau * v1, t2 = tau * v2;
    TH_IVDEP for (long i = 0; i < count; i++)
    {
        double *at = x + i * step, sum = at[0] + v1 * at[pitch];
        if (order == 3) {
            sum += v2 * at[2 * pitch];
            at[2 * pitch] -= sum * t2;
        }
        at[0] -= sum * tau;
        at[pitch] -= sum * t1;
    }
}

/* One step of the bulge down the active block. `v` is the column to clear. */
TH_INLINE void chase(const th_schur *p, long low, long start, long high, long k, int order,
                     double *v)
{
    for (int i = 0; i < order && k > start; i++)
        v[i] = A(k + i, k - 1);
    double tau = make_reflector(v, order);
    for (int i = 0; i < order && k > start; i++)
        A(k + i, k - 1) = i ? 0 : v[0];
    if (k == start && k > low)
        A(k, k - 1) *= 1 - tau;
    long top = p->z ? 0 : low, end = p->z ? p->n : high + 1;
    reflect_short(&A(k, k), 1, p->ld, end - k, order, v, tau);
    reflect_short(&A(top, k), p->ld, 1, th_min(k + 3, high) + 1 - top, order, v, tau);
    if (p->z)
        reflect_short(&Z(0, k), p->ld, 1, p->n, order, v, tau);
}

/* The first column of the shifted product of the block that starts at row k. Returns whether the
 * sweep may start there, since the bulge would leave only negligible elements to its left. */
TH_INLINE bool find_bulge(const th_schur *p, long low, long k, double re, double im, double *v)
{
    double first = A(k, k) - re, unit = 1 / (fabs(first) + im + fabs(A(k + 1, k)));
    double below = A(k + 1, k) * unit;
    v[0] = below * A(k, k + 1) + first * (first * unit) + im * (im * unit);
    v[1] = below * (first + (A(k + 1, k + 1) - re));
    v[2] = below * A(k + 2, k + 1);
    if (k == low)
        return true;
    double diagonal = fabs(A(k - 1, k - 1)) + fabs(A(k, k)) + fabs(A(k + 1, k + 1));
    return fabs(A(k, k - 1)) * (fabs(v[1]) + fabs(v[2])) < p->epsilon * fabs(v[0]) * diagonal;
}

/* Francis's implicit double shift. */
static void sweep(const th_schur *p, long low, long high, long sweeps)
{
    double re, im, v[3];
    long start = high - 2;
    choose_shifts(p, low, high, sweeps, &re, &im);
    while (!find_bulge(p, low, start, re, im, v))
        start--;
    for (long k = start; k < high - 1; k++)
        chase(p, low, start, high, k, 3, v);
    chase(p, low, start, high, high - 1, 2, v);
}

bool TH_OWN(th_schur_form)(const th_schur *problem)
{
    const th_schur copy = *problem, *p = &copy;
    for (long j = 0; j < p->n && p->z; j++)
        for (long i = 0; i < p->n; i++)
            Z(i, j) = i == j;
    reduce_to_hessenberg(p);
    for (long high = p->n - 1, sweeps = 0; high > 0;) {
        long low = high;
        while (low > 0 && !is_negligible(p, low))
            low--;
        if (low > 0)
            A(low, low - 1) = 0;
        if (high - low < 2) {
            high = low - 1;
            sweeps = 0;
        } else if (++sweeps > SWEEPS_PER_ROW * p->n) {
            return false;
        } else {
            sweep(p, low, high, sweeps);
        }
    }
    return true;
}
