/* Dispatch for code that never meets a complex number, such as whatever orders elements. */
#pragma once

#include "simd/dispatch.h"

/* As TH_WITH_SIZE. */
#define TH_WITH_REAL_SIZE(size, statement)                                                         \
    switch (size) {                                                                                \
        TH_SIZE_CASE_(1, statement)                                                                \
        TH_SIZE_CASE_(2, statement)                                                                \
        TH_SIZE_CASE_(4, statement)                                                                \
        TH_SIZE_CASE_(8, statement)                                                                \
    }

/* A case for TH_SWITCH_DTYPE that returns `result`, and has no code for a complex dtype. */
#define TH_REAL_CASE(Name, result)                                                                 \
    case TH_##Name:                                                                                \
        if (th_is_complex(TH_##Name))                                                              \
            __builtin_unreachable();                                                               \
        return result;
