/* For C code in a Cython extension. Include it in place of TH.h: TH's functions and macros then
 * work with no linking, and PYTH_GUARD turns their errors into Python exceptions. */
#pragma once

#include "capi.h"

#include <dlfcn.h>

#define PYTH_SYMBOL(name, number) (*PYTH_AS(name, pyth_look_up(#name, number)))
static inline void *pyth_look_up(const char *symbol, int number);

#include "symbols.h"

/* The extension's import has loaded the library. Unlike the capsule, this never takes the GIL, for
 * which a helper's own threads would wait for ever. */
static inline void *pyth_look_up(const char *symbol, int number)
{
    static void *found[PYTH_SYMBOLS];
    void *address = __atomic_load_n(&found[number], __ATOMIC_RELAXED);
    if (__builtin_expect(!address, 0)) {
        address = dlsym(dlopen("libTH.so.0", RTLD_NOW | RTLD_NOLOAD), symbol);
        __atomic_store_n(&found[number], address, __ATOMIC_RELAXED);
    }
    return address;
}

/* PYTH_GUARD(result, name, parameter types...) defines `guarded_name`, which calls `name`. After an
 * error it sets an exception and gives 0. */
#define PYTH_GUARD(result, ...)                                                                    \
    PYTH_GUARD_(result, pyth_call_->value_ =, PYTH_FIRST_(__VA_ARGS__, ), (result)0, __VA_ARGS__)

/* The same for a function with no result. `guarded_name` gives an int: 0, or -1 after an error. */
#define PYTH_GUARD_VOID(...) PYTH_GUARD_(int, , PYTH_FIRST_(__VA_ARGS__, ), -1, __VA_ARGS__)

#define PYTH_FIRST_(first, ...) first
#define PYTH_GUARD_(result, keep, name, failed, ...)                                               \
    PYTH_DEFINE_(result, keep, name, failed, PYTH_EACH_(PYTH_FIELD_, PYTH_NOTHING_, __VA_ARGS__),  \
                 (PYTH_EACH_(PYTH_PARAMETER_, PYTH_COMMA_, __VA_ARGS__)),                          \
                 (PYTH_EACH_(PYTH_ARGUMENT_, PYTH_COMMA_, __VA_ARGS__)),                           \
                 PYTH_EACH_(PYTH_VALUE_, PYTH_COMMA_, __VA_ARGS__))

/* clang-format off */
#define PYTH_DEFINE_(result, keep, name, failed, fields, parameters, arguments, ...)               \
    typedef struct { result value_; fields } pyth_frame_##name;                                    \
    static inline void pyth_run_##name(void *pyth_context_)                                        \
    {                                                                                              \
        pyth_frame_##name *pyth_call_ = (pyth_frame_##name *)pyth_context_;                        \
        (void)pyth_call_;                                                                          \
        keep name arguments;                                                                       \
    }                                                                                              \
    static inline result guarded_##name parameters                                                 \
    {                                                                                              \
        pyth_frame_##name pyth_call_ = {(result)0, __VA_ARGS__};                                   \
        return pyth_catch(#name, pyth_run_##name, &pyth_call_) == 0 ? pyth_call_.value_ : failed;  \
    }

#define PYTH_PARAMETER_(type, n) __typeof__(type) pyth_a##n
#define PYTH_FIELD_(type, n) PYTH_PARAMETER_(type, n);
#define PYTH_ARGUMENT_(type, n) pyth_call_->pyth_a##n
#define PYTH_VALUE_(type, n) pyth_a##n

/* Applies `f` to each argument after the first, with `s()` between the results. */
#define PYTH_COMMA_() ,
#define PYTH_NOTHING_()
#define PYTH_EACH_(f, s, ...)                                                                      \
    PYTH_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )            \
    (f, s, __VA_ARGS__, )
#define PYTH_PICK_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...)               \
    PYTH_##count##_
#define PYTH_0_(...)
#define PYTH_1_(f, s, name, type, ...) f(type, 1)
#define PYTH_2_(f, s, name, type, ...) f(type, 2) s() PYTH_1_(f, s, name, __VA_ARGS__)
#define PYTH_3_(f, s, name, type, ...) f(type, 3) s() PYTH_2_(f, s, name, __VA_ARGS__)
#define PYTH_4_(f, s, name, type, ...) f(type, 4) s() PYTH_3_(f, s, name, __VA_ARGS__)
#define PYTH_5_(f, s, name, type, ...) f(type, 5) s() PYTH_4_(f, s, name, __VA_ARGS__)
#define PYTH_6_(f, s, name, type, ...) f(type, 6) s() PYTH_5_(f, s, name, __VA_ARGS__)
#define PYTH_7_(f, s, name, type, ...) f(type, 7) s() PYTH_6_(f, s, name, __VA_ARGS__)
#define PYTH_8_(f, s, name, type, ...) f(type, 8) s() PYTH_7_(f, s, name, __VA_ARGS__)
#define PYTH_9_(f, s, name, type, ...) f(type, 9) s() PYTH_8_(f, s, name, __VA_ARGS__)
#define PYTH_10_(f, s, name, type, ...) f(type, 10) s() PYTH_9_(f, s, name, __VA_ARGS__)
#define PYTH_11_(f, s, name, type, ...) f(type, 11) s() PYTH_10_(f, s, name, __VA_ARGS__)
#define PYTH_12_(f, s, name, type, ...) f(type, 12) s() PYTH_11_(f, s, name, __VA_ARGS__)
#define PYTH_13_(f, s, name, type, ...) f(type, 13) s() PYTH_12_(f, s, name, __VA_ARGS__)
#define PYTH_14_(f, s, name, type, ...) f(type, 14) s() PYTH_13_(f, s, name, __VA_ARGS__)
#define PYTH_15_(f, s, name, type, ...) f(type, 15) s() PYTH_14_(f, s, name, __VA_ARGS__)
#define PYTH_16_(f, s, name, type, ...) f(type, 16) s() PYTH_15_(f, s, name, __VA_ARGS__)
/* clang-format on */
