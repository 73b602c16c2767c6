/* Runs a body once for each line along `dim`. For a tensor named `t`, the line starts at `t_data`,
 * and has `t_size` elements that lie `t_stride` apart. TH_TENSOR_DIM_APPLY_counter holds its
 * position in the other dimensions, in which several tensors must have equal sizes. */
#ifndef TH_TENSOR_DIM_APPLY_H
#define TH_TENSOR_DIM_APPLY_H

#include "THTensorWalk.h"

static inline void THWalk_along_(THWalk_ *first, THWalk_ *walk, const char *file, int line,
                                 long dim)
{
    int agrees = walk->dims == first->dims, d;
    if (walk == first && first->ok && (dim < 0 || dim >= first->dims)) {
        _THError(file, line, "invalid dimension %ld of a %dD tensor", dim + TH_INDEX_BASE,
                 first->dims);
        first->ok = 0;
    }
    for (d = 0; agrees && d < walk->dims; d++)
        agrees = d == dim || walk->size[d] == first->size[d];
    THWalk_require_(first, walk, file, line, agrees, "differ outside the dimension");
    if (first->ok) {
        walk->skipped = (int)dim;
        walk->run_size = walk->size[dim];
        walk->run_stride = walk->stride[dim];
    }
}

/* Old bodies free the counter before they raise. Ours is on the stack, so THFree passes it by.
 * Outside a body the name is this function's, which is never defined and so is NULL. Neither
 * function is static, since an inline function with external linkage may call THFree. */
__attribute__((weak, visibility("hidden"))) void THWalk_counter_(void);

extern inline __attribute__((gnu_inline, always_inline)) void *THWalk_unless_(uintptr_t counter,
                                                                              void *ptr)
{
    return (uintptr_t)ptr == counter ? NULL : ptr;
}

#define THFree(...) THFree(THWalk_unless_((uintptr_t)THWalk_counter_, __VA_ARGS__))

#define TH_DIM_BEGIN_(t, first, dim)                                                               \
    TH_WALK_(t);                                                                                   \
    THWalk_along_(&first##_walk_, &t##_walk_, __FILE__, __LINE__, dim)

#define TH_DIM_ENTER_(type, t)                                                                     \
    __attribute__((unused)) type *t##_data = TH_WALK_DATA_(t);                                     \
    __attribute__((unused)) long t##_size = t##_walk_.run_size, t##_stride = t##_walk_.run_stride

#define TH_DIM_NEXT_(t) THWalk_next_(&t##_walk_)

#define TH_DIM_APPLY_(first, begin, enter, next, ...)                                              \
    {                                                                                              \
        begin;                                                                                     \
        long *THWalk_counter_ = first##_walk_.position;                                            \
        __attribute__((unused)) long *TH_TENSOR_DIM_APPLY_counter = THWalk_counter_;               \
        int TH_TENSOR_DIM_APPLY_hasFinished = !first##_walk_.ok;                                   \
        for (; !TH_TENSOR_DIM_APPLY_hasFinished; TH_TENSOR_DIM_APPLY_hasFinished |= !(next)) {     \
            enter;                                                                                 \
            {                                                                                      \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
    }

/* clang-format off */
#define TH_TENSOR_DIM_APPLY(type, t, dim, ...)                                                     \
    TH_DIM_APPLY_(t, TH_DIM_BEGIN_(t, t, dim), TH_DIM_ENTER_(type, t), TH_DIM_NEXT_(t), __VA_ARGS__)

#define TH_TENSOR_DIM_APPLY2(type1, a, type2, b, dim, ...)                                         \
    TH_DIM_APPLY_(a, TH_DIM_BEGIN_(a, a, dim); TH_DIM_BEGIN_(b, a, dim),                           \
                  TH_DIM_ENTER_(type1, a); TH_DIM_ENTER_(type2, b),                                \
                  TH_DIM_NEXT_(a) && TH_DIM_NEXT_(b), __VA_ARGS__)

#define TH_TENSOR_DIM_APPLY3(type1, a, type2, b, type3, c, dim, ...)                               \
    TH_DIM_APPLY_(a, TH_DIM_BEGIN_(a, a, dim); TH_DIM_BEGIN_(b, a, dim); TH_DIM_BEGIN_(c, a, dim), \
                  TH_DIM_ENTER_(type1, a); TH_DIM_ENTER_(type2, b); TH_DIM_ENTER_(type3, c),       \
                  TH_DIM_NEXT_(a) && TH_DIM_NEXT_(b) && TH_DIM_NEXT_(c), __VA_ARGS__)
/* clang-format on */

#endif
