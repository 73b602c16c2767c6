#pragma once

#include "simd/dispatch.h"

/* Each update rule, and how many buffers of state it keeps. rules.h has their formulas. */
#define TH_FOR_EACH_UPDATE_RULE(X)                                                                 \
    X(sgd, 0)                                                                                      \
    X(momentum, 1)                                                                                 \
    X(nesterov, 1)                                                                                 \
    X(adagrad, 1)                                                                                  \
    X(adadelta, 2)                                                                                 \
    X(rmsprop, 1)                                                                                  \
    X(rmsprop_momentum, 2)                                                                         \
    X(centered_rmsprop, 2)                                                                         \
    X(centered_rmsprop_momentum, 3)                                                                \
    X(adam, 2)                                                                                     \
    X(amsgrad, 3)                                                                                  \
    X(nadam, 2)                                                                                    \
    X(unadapted_adam, 2)                                                                           \
    X(adamax, 2)

enum { TH_MAX_UPDATE_BUFFERS = 3 };

/* A rule turns the gradient, plus `weight_decay` times the parameter, into a direction. The
 * parameter then becomes `shrink` times itself, less `step_size` times that direction. */
typedef struct {
    int rule; /* its position in the list above */
    bool maximize;
    double step_size, weight_decay, shrink;
    double beta1, beta2; /* the decay of the averages of the gradient and of its square */
    double eps;
    double correction; /* multiplies the root of the second of those */
    double momentum, dampening;
    double lookahead; /* the weight of the term that Nesterov's method adds */
} th_update;

/* Updates elements begin..end of the parameter, from the gradient and the buffers that follow it in
 * `operands`. They are aligned, and all floats or all doubles. */
TH_KERNEL(void, th_update_range, const th_update *update, th_dtype dtype, char *const *operands,
          long begin, long end);
