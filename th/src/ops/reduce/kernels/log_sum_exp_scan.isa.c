/* A real slice carries its maximum, and the sum of exp(x - maximum) over its other elements.
 * Neither waits for a logarithm or an exponential, so those are vectorized. */
#include "ops/reduce/kernels/scan.h"
#include "simd/math.h"

/* Leaves the running maxima in `dst`, and how far each element is above the maximum before it. */
TH_INLINE void find_maxima(bool across, char *dst, long dst_pitch, double *restrict gaps,
                           th_block block, th_carry *restrict carries)
{
    for (long row = 0; row < block.rows; row++, gaps += block.columns) {
        const double *src = (const double *)(block.data + row * block.pitch);
        double *maxima = (double *)(dst + row * dst_pitch),
               along = across ? 0 : carries[2 * row].floating;
        for (long i = 0; i < block.columns; i++) {
            double x = src[i], maximum = across ? carries[2 * i].floating : along;
            gaps[i] = x == maximum ? 0 : x - maximum;
            maxima[i] = x > maximum ? x : maximum;
            *(across ? &carries[2 * i].floating : &along) = maxima[i];
        }
        if (!across)
            carries[2 * row].floating = along;
    }
}

/* A positive term is that of the old maximum, in units of a new one. */
TH_INLINE void add_terms(bool across, double *restrict terms, th_block block,
                         th_carry *restrict carries)
{
    for (long row = 0; row < block.rows; row++, terms += block.columns)
        for (long i = 0; i < block.columns; i++) {
            double *others = &carries[2 * (across ? i : row) + 1].floating;
            double factor = signbit(terms[i]) ? 1 : terms[i];
            terms[i] = *others = *others * factor + fabs(terms[i]);
        }
}

TH_INLINE void scan_real(bool across, char *dst, long dst_pitch, th_block block, th_carry *carries)
{
    double terms[TH_MAX_LOG_SUM_EXP_BLOCK];
    long count = block.rows * block.columns;
    find_maxima(across, dst, dst_pitch, terms, block, carries);
    for (long i = 0; i < count; i++)
        terms[i] = copysign(th_exp(-fabs(terms[i])), terms[i]);
    add_terms(across, terms, block, carries);
    for (long i = 0; i < count; i++)
        terms[i] = th_log1p(terms[i]);
    for (long row = 0; row < block.rows; row++)
        for (long i = 0; i < block.columns; i++) {
            double *result = (double *)(dst + row * dst_pitch) + i,
                   term = terms[row * block.columns + i];
            *result = term == term ? *result + term : NAN;
        }
}

/* The imaginary part stays near that of the larger operand. */
static void add_complex(double *sum, const double *x)
{
    const double *large = sum[0] > x[0] ? sum : x, *small = sum[0] > x[0] ? x : sum;
    double real = large[0], imaginary = large[1];
    if (isnan(sum[0]) || isnan(sum[1]) || isnan(x[0]) || isnan(x[1])) {
        real = imaginary = NAN;
    } else if (small[0] > -INFINITY) {
        double ratio = small[0] == real ? 1 : exp(small[0] - real), angle = small[1] - imaginary;
        double a = ratio * cos(angle), b = ratio * sin(angle);
        real += ratio < 0.5 ? log1p(a * (2 + a) + b * b) / 2 : log(hypot(1 + a, b));
        imaginary += atan2(b, 1 + a);
    }
    sum[0] = real, sum[1] = imaginary;
}

static void scan_complex(char *dst, long dst_pitch, th_block block, th_carry *carries)
{
    for (long row = 0; row < block.rows; row++)
        for (long i = 0; i < block.columns; i++) {
            double *sum = &carries[2 * (block.across ? i : row)].floating;
            add_complex(sum, (const double *)(block.data + row * block.pitch) + 2 * i);
            memcpy((double *)(dst + row * dst_pitch) + 2 * i, sum, 2 * sizeof *sum);
        }
}

void TH_OWN(th_scan_log_sum_exp)(th_dtype dtype, char *dst, long dst_pitch, const th_block *block,
                                 th_carry *carries)
{
    if (th_is_complex(dtype))
        scan_complex(dst, dst_pitch, *block, carries);
    else if (block->across)
        scan_real(true, dst, dst_pitch, *block, carries);
    else
        scan_real(false, dst, dst_pitch, *block, carries);
}
