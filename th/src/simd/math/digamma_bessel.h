/* The derivatives of lgamma, and the modified Bessel functions. Floats go through doubles. */

TH_INLINE real F(th_sinc)(real x)
{
    real whole = F(rint)(x), half = whole * R(0.5), sine = F(th_sin)(R(M_PI) * (x - whole));
    real signed_sine = F(th_times_sign)(sine, F(rint)(half) == half ? 1 : R(-1));
    return ABS(x) < R(0x1p-40) ? 1 : signed_sine / (R(M_PI) * x) + 0;
}

#if TH_REAL_BITS == 64
/* x (x + 1) digamma(x) / (x - root) in x - 3 / 2, within 1 / 2. And from 2 up, in 1 / x:
 * x (ln x - digamma(x)), and x trigamma(x). */
static const double th_digamma_terms[] = {
    3.5664595351193733,    2.2156206743218543,     0.1585805068089321,     -0.017975945770457153,
    0.0031305087242767047, -0.0006580250127693698, 0.00015331861618877795, -3.803564446248242e-05,
    9.828438059377858e-06, -2.610779725852299e-06, 7.056030842845629e-07,  -1.9329410374639335e-07,
    5.762201005294564e-08, -1.6606118002930917e-08};
static const double th_digamma_far_terms[] = {0.5,
                                              0.08333333333333126,
                                              6.720863906527305e-13,
                                              -0.008333333407106121,
                                              4.017591582797431e-09,
                                              0.003968125211774522,
                                              2.673527419139978e-06,
                                              -0.004204844822679517,
                                              0.0003893812435289278,
                                              0.0046759501184450904,
                                              0.015893876962311787,
                                              -0.0845929629730849,
                                              0.17757712256609756,
                                              -0.22398802575047022,
                                              0.17869170924341843,
                                              -0.08409491362692299,
                                              0.017943598908458123};
static const double th_trigamma_terms[] = {1.0,
                                           0.49999999999997874,
                                           0.16666666667207755,
                                           -4.824143629119561e-10,
                                           -0.03333331167873728,
                                           -5.717804699529624e-07,
                                           0.02381914765112161,
                                           -0.00010711725141808771,
                                           -0.032550528900906525,
                                           -0.0033775635109577736,
                                           0.07900727122206842,
                                           0.06235358269126034,
                                           -0.7242765168975006,
                                           1.759028878959148,
                                           -2.399261017133204,
                                           2.017131386097482,
                                           -0.9859153207140029,
                                           0.21634597596548985};

TH_INLINE double th_digamma(double x)
{
    /* The positive root, less 1. */
    const double root = 0.46163214496836236, root_low = -1.5522348162858677e-17;
    double y = x < 0 ? 1 - x : x, t = y - (y < 1 ? 0 : 1.0), inverse = 1 / y;
    double near = (t - root - root_low) * POLYNOMIAL(t - 0.5, th_digamma_terms) / FMA(t + 3, t, 2);
    near -= y < 1 ? inverse : 0;
    double far = FMA(-inverse, POLYNOMIAL(inverse, th_digamma_far_terms), th_log(y));

    double r = x - rint(x), reflection = M_PI / th_tan(M_PI * r);
    reflection = r == 0 ? NAN : reflection;
    return (y < 2 ? near : far) - (x < 0 ? reflection : 0);
}

TH_INLINE double th_trigamma(double x)
{
    double y = x < 0 ? 1 - x : x, first = 1 / y, second = 1 / (y + 1), rest = 1 / (y + 2);
    double sum = FMA(first, first, FMA(second, second, rest * POLYNOMIAL(rest, th_trigamma_terms)));
    double pole = M_PI / th_sin(M_PI * (x - rint(x)));
    return x < 0 ? FMA(pole, pole, -sum) : sum;
}

/* To 8, I0(x) and I1(x) / x in x^2. From there, I(x) sqrt(x) / e^x in 1 / x. */
static const double th_i0_terms[] = {1.0,
                                     0.25,
                                     0.015624999999999993,
                                     0.00043402777777778626,
                                     6.781684027773783e-06,
                                     6.781684027877304e-08,
                                     4.709502795561902e-10,
                                     2.4028075644596407e-12,
                                     9.385965973874724e-15,
                                     2.896908272614217e-17,
                                     7.242090783934871e-20,
                                     1.4967477069268762e-22,
                                     2.5905727947073033e-25,
                                     3.930175780099426e-28,
                                     4.216045200100186e-31,
                                     8.52938954873803e-34};
static const double th_i1_terms[] = {0.5,
                                     0.0625,
                                     0.002604166666666666,
                                     5.425347222222281e-05,
                                     6.781684027775398e-07,
                                     5.651403356534053e-09,
                                     3.363930568614513e-11,
                                     1.5017547250117094e-13,
                                     5.214425690484706e-16,
                                     1.4484535690568428e-18,
                                     3.29187473300022e-21,
                                     6.236158230564967e-24,
                                     9.96754746891216e-27,
                                     1.4003662738672586e-29,
                                     1.42189673469653e-32,
                                     2.627986140915785e-35};
static const double th_i0_far_terms[] = {
    0.3989422804014327,     0.049867785050094815,   0.028050629178580252,  0.02921936150736782,
    0.04475479369132203,    0.0882929882401691,     0.5182300936373299,    -25.32149192917022,
    1727.725893304109,      -86620.29376365247,     3350363.6503649666,    -101017004.11624333,
    2393274122.4157853,     -44729504300.36783,     659641472940.398,      -7648257982124.261,
    69161972079380.41,      -481158695317096.94,    2519997853393588.0,    -9597116093967508.0,
    2.5062562443214096e+16, -4.011563499285425e+16, 2.9670698895588604e+16};
static const double th_i1_far_terms[] = {
    0.3989422804014327,     -0.14960335515058465,   -0.046751048468895245, -0.040907161892517245,
    -0.057530172077369435,  -0.10952790659643633,   -0.4572320000462839,   18.352319258012564,
    -1386.8750972044863,    73728.97230405931,      -2974052.7375914278,   92429225.54889381,
    -2238889710.484319,     42532745452.97981,      -634842087681.3773,    7426058436326.973,
    -67584564832931.445,    472330948905183.4,      -2481511474007997.5,   9469748219860492.0,
    -2.475935161149228e+16, 3.9651903885118376e+16, -2.932928160732511e+16};

/* Of order 0 or 1. If `scaled`, it is divided by e^|x|. */
TH_INLINE double th_bessel_i(double x, int order, bool scaled)
{
    double a = scaled ? fabs(x) : th_clamp_max(fabs(x), 750), inverse = 1 / a;
    double near = order ? POLYNOMIAL(a * a, th_i1_terms) * a : POLYNOMIAL(a * a, th_i0_terms);
    double far =
        order ? POLYNOMIAL(inverse, th_i1_far_terms) : POLYNOMIAL(inverse, th_i0_far_terms);
    far /= sqrt(a);
    near = scaled ? th_scaled_exp(near, -a, 0) : near;
    far = scaled ? far : th_scaled_exp(far, a, 0);
    return th_times_sign(a < 8 ? near : far, order ? x : 1);
}
#define th_digammaf th_digamma
#define th_trigammaf th_trigamma
#endif
