/* The update rules, for one width of float. Each advances the state `s` of one element by its
 * gradient `g`, and returns the direction of its step. */

typedef struct {
    real sign, step_size, weight_decay, shrink, beta2, eps, correction, momentum, lookahead;
    real gain1, gain2, undamped; /* 1 less beta1, beta2 and dampening, rounded once */
    real least;                  /* see `settled` */
} F(coefficients);

#define RULE(name) TH_INLINE real F(name)(const F(coefficients) * k, real * s, real g)

TH_INLINE real F(lerp)(real from, real to, real weight)
{
    bool near = weight < R(0.5);
    return (near ? from : to) + (near ? weight : weight - 1) * (to - from);
}

TH_INLINE real F(maximum)(real a, real b)
{
    return (a > b) | (a != a) ? a : b;
}

TH_INLINE real F(mean_square)(const F(coefficients) * k, real *mean, real x)
{
    return *mean = *mean * k->beta2 + k->gain2 * x * x;
}

RULE(sgd)
{
    (void)k, (void)s;
    return g;
}

RULE(momentum)
{
    return s[0] = s[0] * k->momentum + k->undamped * g;
}

RULE(nesterov)
{
    return g + k->lookahead * F(momentum)(k, s, g);
}

RULE(adagrad)
{
    s[0] += g * g;
    return g / (F(sqrt)(s[0]) + k->eps);
}

RULE(adadelta)
{
    real delta = F(sqrt)(s[1] + k->eps) / F(sqrt)(F(mean_square)(k, s, g) + k->eps) * g;
    F(mean_square)(k, s + 1, delta);
    return delta;
}

RULE(rmsprop)
{
    return g / (F(sqrt)(F(mean_square)(k, s, g)) + k->eps);
}

RULE(rmsprop_momentum)
{
    return F(momentum)(k, s + 1, F(rmsprop)(k, s, g));
}

RULE(centered_rmsprop)
{
    s[1] = F(lerp)(s[1], g, k->gain2);
    real variance = F(mean_square)(k, s, g) - s[1] * s[1];
    return g / (F(sqrt)(variance < 0 ? 0 : variance) + k->eps);
}

RULE(centered_rmsprop_momentum)
{
    return F(momentum)(k, s + 2, F(centered_rmsprop)(k, s, g));
}

RULE(unadapted_adam)
{
    F(mean_square)(k, s + 1, g);
    return s[0] = F(lerp)(s[0], g, k->gain1);
}

TH_INLINE real F(adapted)(const F(coefficients) * k, real direction, real mean_square)
{
    return direction / (F(sqrt)(mean_square) * k->correction + k->eps);
}

RULE(adam)
{
    real mean = F(unadapted_adam)(k, s, g);
    return F(adapted)(k, mean, s[1]);
}

RULE(amsgrad)
{
    real mean = F(unadapted_adam)(k, s, g);
    return F(adapted)(k, mean, s[2] = F(maximum)(s[2], s[1]));
}

RULE(nadam)
{
    real mean = F(unadapted_adam)(k, s, g);
    return F(adapted)(k, g + k->lookahead * mean, s[1]);
}

RULE(adamax)
{
    s[0] = F(lerp)(s[0], g, k->gain1);
    s[1] = F(maximum)(s[1] * k->beta2, ABS(g) + k->eps);
    return s[0] / s[1];
}

/* With no gradient an average decays to a subnormal number, where rounding holds it for ever, and
 * many processors take a hundred cycles over each of those. So it goes on to zero. */
TH_INLINE real F(settled)(const F(coefficients) * k, real state, real g)
{
    return (g == 0) & (ABS(state) < k->least) ? 0 : state;
}

TH_INLINE F(coefficients) F(coefficients_of)(const th_update *u)
{
    const real least = BY_WIDTH(FLT_MIN, DBL_MIN);
    return (F(coefficients)){
        .sign = u->maximize ? -1 : 1,
        .step_size = u->step_size,
        .weight_decay = u->weight_decay,
        .shrink = u->shrink,
        .beta2 = u->beta2,
        .eps = u->eps,
        .correction = u->correction,
        .momentum = u->momentum,
        .lookahead = u->lookahead,
        .gain1 = 1 - u->beta1,
        .gain2 = 1 - u->beta2,
        .undamped = 1 - u->dampening,
        .least = u->eps * u->eps < least ? 0 : least, /* beside such an eps, subnormals count */
    };
}

#define DEFINE_LOOP(name, buffers)                                                                 \
    static void F(name##_loop)(const th_update *update, char *const *operands, long begin,         \
                               long end)                                                           \
    {                                                                                              \
        const F(coefficients) k = F(coefficients_of)(update);                                      \
        real *param = (real *)operands[0], *grad = (real *)operands[1];                            \
        real *state[TH_MAX_UPDATE_BUFFERS];                                                        \
        for (int b = 0; b < buffers; b++)                                                          \
            state[b] = (real *)operands[2 + b];                                                    \
        TH_IVDEP for (long i = begin; i < end; i++)                                                \
        {                                                                                          \
            real p = param[i], g = k.sign * grad[i], s[TH_MAX_UPDATE_BUFFERS];                     \
            g = k.weight_decay == 0 ? g : g + k.weight_decay * p; /* p may be infinite */          \
            for (int b = 0; b < buffers; b++)                                                      \
                s[b] = state[b][i];                                                                \
            param[i] = p * k.shrink - k.step_size * F(name)(&k, s, g);                             \
            for (int b = 0; b < buffers; b++)                                                      \
                state[b][i] = F(settled)(&k, s[b], g);                                             \
        }                                                                                          \
    }
TH_FOR_EACH_UPDATE_RULE(DEFINE_LOOP)

#define LOOP(name, buffers) F(name##_loop),
static update_loop *const F(loops)[] = {TH_FOR_EACH_UPDATE_RULE(LOOP)};

#undef RULE
#undef DEFINE_LOOP
#undef LOOP
