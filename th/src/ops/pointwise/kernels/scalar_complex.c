/* The functions of complex numbers that C lacks, or gives inexactly. */
#include <complex.h>

#include "ops/pointwise/kernels/scalar_functions.h"
#include "simd/complex_math.h"

/* The largest whole power that is a product, which is exact where its result is. */
enum { MAX_MULTIPLIED_POWER = 100 };

static bool is_finite(double complex z)
{
    return isfinite(creal(z)) && isfinite(cimag(z));
}

static double complex whole_power(double complex base, unsigned count)
{
    if (count == 1)
        return base;
    double complex root = whole_power(base, count / 2), square = th_cmul(root, root);
    return count % 2 ? th_cmul(square, base) : square;
}

double complex th_complex_pow(double complex base, double complex exponent)
{
    double n = creal(exponent);
    if (exponent == 0)
        return 1;
    if (base == 0 && n > 0)
        return 0;
    if (cimag(exponent) == 0 && fabs(n) <= MAX_MULTIPLIED_POWER && n == (int)n) {
        double complex power = whole_power(base, fabs(n));
        if (n == 1 || (is_finite(power) && th_larger_part(power) >= DBL_MIN))
            return n > 0 ? power : th_cdiv(1, power);
    }
    return cpow(base, exponent);
}

double complex th_complex_times_exp2(double complex z, double complex exponent)
{
    double x = creal(exponent);
    if (cimag(exponent) != 0)
        z = th_cmul(z, cexp(CMPLX(0, cimag(exponent) * M_LN2)));
    if (isnan(x))
        return CMPLX(x, x);
    x = fmin(fmax(x, -4000), 4000);
    double whole = ceil(x);
    z *= exp2(x - whole);
    return CMPLX(ldexp(creal(z), whole), ldexp(cimag(z), whole));
}

double complex th_complex_exp2(double complex z)
{
    if (!is_finite(z))
        return cexp(z);
    return th_complex_times_exp2(CMPLX(1, copysign(0, cimag(z))), z);
}

double complex th_complex_expm1(double complex z)
{
    double x = creal(z), y = cimag(z), half = sin(y / 2);
    return fabs(x) < 1 ? CMPLX(expm1(x) * cos(y) - 2 * half * half, exp(x) * sin(y)) : cexp(z) - 1;
}

double complex th_complex_rsqrt(double complex z)
{
    double complex root = csqrt(z);
    if (isinf(creal(root)) || isinf(cimag(root)))
        return CMPLX(0, copysign(0, -cimag(root)));
    return th_cdiv(1, root);
}

double complex th_complex_log1p(double complex z)
{
    double x = creal(z), y = cimag(z);
    if (!(x > -0.5 && x < 1 && fabs(y) < 1))
        return clog(CMPLX(1 + x, y));
    double size = y == 0 ? log1p(x) : log1p(fma(y, y, fma(x, x, 2 * x))) / 2;
    return CMPLX(size, atan2(y, 1 + x));
}

double complex th_complex_logaddexp(double complex a, double complex b)
{
    if (isnan(creal(a)) || isnan(cimag(a)) || isnan(creal(b)) || isnan(cimag(b)))
        return CMPLX(NAN, NAN);
    double complex large = creal(a) < creal(b) ? b : a, small = creal(a) < creal(b) ? a : b;
    if (creal(small) == -INFINITY)
        return large;
    double distance = creal(a) == creal(b) ? 0 : creal(small) - creal(large);
    return large + th_complex_log1p(cexp(CMPLX(distance, cimag(small) - cimag(large))));
}

double complex th_complex_sigmoid(double complex z)
{
    double complex small = cexp(creal(z) < 0 ? z : -z);
    return th_cdiv(creal(z) < 0 ? small : 1, 1 + small);
}

double complex th_complex_sinc(double complex z)
{
    if (fabs(creal(z)) + fabs(cimag(z)) < 0x1p-40)
        return 1;
    double whole = rint(creal(z));
    double complex sine = csin(M_PI * (z - whole));
    return th_cdiv(rint(whole / 2) == whole / 2 ? sine : -sine, M_PI * z);
}
