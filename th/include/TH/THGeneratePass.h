/* One pass over TH_GENERIC_FILE, for the type that THGenerate<Name>Type.h has just named. */
#ifndef TH_GENERIC_FILE
#error "define TH_GENERIC_FILE as the file to include once per element type"
#endif

#include "THHalf.h"

#ifdef TH_REAL_IS_HALF
#define TH_CONVERT_REAL_TO_ACCREAL(value) TH_half2float(value)
#define TH_CONVERT_ACCREAL_TO_REAL(value) TH_float2half(value)
#else
#define TH_CONVERT_REAL_TO_ACCREAL(value) ((accreal)(value))
#define TH_CONVERT_ACCREAL_TO_REAL(value) ((real)(value))
#endif

#include TH_GENERIC_FILE

#undef TH_CONVERT_REAL_TO_ACCREAL
#undef TH_CONVERT_ACCREAL_TO_REAL
#undef Real
#undef real
#undef accreal
#undef THInf

#ifndef TH_MORE_PASSES_
#undef TH_GENERIC_FILE
#endif
