/* Functions that iterate or call libm, and so take one number at a time. */
#pragma once

#include <stdbool.h>

/* Hurwitz's zeta function, and the derivative of digamma of an order from 2 up. Unless `precise`,
 * they have only a float's digits. */
double th_zeta(double s, double q, bool precise);
double th_polygamma(double order, double x, bool precise);

/* The regularized incomplete gamma function: P(a, x), or if `upper`, Q(a, x). */
double th_incomplete_gamma(double a, double x, bool upper);
double th_incomplete_gammaf(double a, double x, bool upper);

double _Complex th_complex_pow(double _Complex base, double _Complex exponent);
double _Complex th_complex_times_exp2(double _Complex z, double _Complex exponent);
double _Complex th_complex_exp2(double _Complex z);
double _Complex th_complex_expm1(double _Complex z);
double _Complex th_complex_rsqrt(double _Complex z);
double _Complex th_complex_log1p(double _Complex z);
double _Complex th_complex_logaddexp(double _Complex a, double _Complex b);
double _Complex th_complex_sigmoid(double _Complex z);
double _Complex th_complex_sinc(double _Complex z);
