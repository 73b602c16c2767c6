/* Includes TH_GENERIC_FILE for Half; see THGenerateAllTypes.h. */
#define Real Half
#define real THHalf
#define accreal float
#define THInf TH_float2half(65504.0f)
#define TH_REAL_IS_HALF
#include "THGeneratePass.h"
#undef TH_REAL_IS_HALF
