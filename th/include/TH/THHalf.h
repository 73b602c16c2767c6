/* IEEE binary16, held as bits. Conversion rounds to nearest, ties to even. */
#ifndef TH_HALF_H
#define TH_HALF_H

#include "THGeneral.h"

typedef struct THHalf {
    unsigned short x;
} THHalf;

typedef struct THHalf2 {
    unsigned int x;
} THHalf2;

#define TH_HALF_ZERO 0x0000U
#define TH_HALF_INF 0x7C00U

TH_API THHalf TH_float2half(float value);
TH_API float TH_half2float(THHalf value);
TH_API void TH_float2halfbits(float *src, unsigned short *dst);
TH_API void TH_halfbits2float(unsigned short *src, float *dst);

#endif
