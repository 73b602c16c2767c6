/* Runs a body once for each element, in row-major order. Each tensor is given by a plain name, such
 * as `t`, and `t_data` points to its element. Several tensors need equal counts, not equal shapes.
 *
 *     TH_TENSOR_APPLY2(float, y, float, x, *y_data += *x_data;)
 *
 * Elements come in runs, of `t_size` that lie `t_stride` apart, and `t_i` is the place in the run.
 * `break` ends only the run, or with several tensors the part that they have in common. To stop
 * altogether, set TH_TENSOR_APPLY_hasFinished to 1 first. */
#ifndef TH_TENSOR_APPLY_H
#define TH_TENSOR_APPLY_H

#include "THTensorWalk.h"

/* Old bodies free `t_counter` before they raise. */
#define TH_APPLY_BEGIN_(type, t, first)                                                            \
    TH_WALK_(t);                                                                                   \
    THWalk_merge_(&t##_walk_);                                                                     \
    THWalk_require_(&first##_walk_, &t##_walk_, __FILE__, __LINE__,                                \
                    t##_walk_.count == first##_walk_.count, "differ in their counts");             \
    __attribute__((unused)) long *t##_counter = NULL;                                              \
    __attribute__((unused)) long t##_size = t##_walk_.run_size, t##_stride = t##_walk_.run_stride; \
    long t##_i = 0, t##_done_ = 0;                                                                 \
    type *t##_data = NULL

#define TH_APPLY_ENTER_(t) (t##_i = t##_done_, t##_data = TH_WALK_DATA_(t) + t##_i * t##_stride)
#define TH_APPLY_LEFT_(t) (t##_size - t##_done_)
#define TH_APPLY_STEP_(t) (t##_i++, t##_data += t##_stride)
#define TH_APPLY_LEAVE_(t)                                                                         \
    if ((t##_done_ += th_apply_common_) == t##_size) {                                             \
        t##_done_ = 0;                                                                             \
        TH_TENSOR_APPLY_hasFinished |= !THWalk_next_(&t##_walk_);                                  \
    }

/* A block and not a statement, since old code often leaves out the semicolon. */
#define TH_APPLY_(first, begin, common, enter, step, leave, ...)                                   \
    {                                                                                              \
        begin;                                                                                     \
        int TH_TENSOR_APPLY_hasFinished = !first##_walk_.ok || first##_walk_.count == 0;           \
        while (!TH_TENSOR_APPLY_hasFinished) {                                                     \
            const long th_apply_common_ = common;                                                  \
            for (enter; first##_i < first##_done_ + th_apply_common_; step) {                      \
                __VA_ARGS__                                                                        \
            }                                                                                      \
            leave                                                                                  \
        }                                                                                          \
    }

/* clang-format off */
#define TH_TENSOR_APPLY(type, t, ...)                                                              \
    TH_APPLY_(t, TH_APPLY_BEGIN_(type, t, t), t##_size, TH_APPLY_ENTER_(t), TH_APPLY_STEP_(t),     \
              TH_APPLY_LEAVE_(t), __VA_ARGS__)

#define TH_TENSOR_APPLY2(type1, a, type2, b, ...)                                                  \
    TH_APPLY_(a, TH_APPLY_BEGIN_(type1, a, a); TH_APPLY_BEGIN_(type2, b, a),                       \
              THMin(TH_APPLY_LEFT_(a), TH_APPLY_LEFT_(b)),                                         \
              (TH_APPLY_ENTER_(a), TH_APPLY_ENTER_(b)),                                            \
              (TH_APPLY_STEP_(a), TH_APPLY_STEP_(b)),                                              \
              TH_APPLY_LEAVE_(a) TH_APPLY_LEAVE_(b), __VA_ARGS__)

#define TH_TENSOR_APPLY3(type1, a, type2, b, type3, c, ...)                                        \
    TH_APPLY_(a, TH_APPLY_BEGIN_(type1, a, a); TH_APPLY_BEGIN_(type2, b, a);                       \
                 TH_APPLY_BEGIN_(type3, c, a),                                                     \
              THMin(TH_APPLY_LEFT_(a), THMin(TH_APPLY_LEFT_(b), TH_APPLY_LEFT_(c))),               \
              (TH_APPLY_ENTER_(a), TH_APPLY_ENTER_(b), TH_APPLY_ENTER_(c)),                        \
              (TH_APPLY_STEP_(a), TH_APPLY_STEP_(b), TH_APPLY_STEP_(c)),                           \
              TH_APPLY_LEAVE_(a) TH_APPLY_LEAVE_(b) TH_APPLY_LEAVE_(c), __VA_ARGS__)
/* clang-format on */

#endif
