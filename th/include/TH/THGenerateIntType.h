/* Includes TH_GENERIC_FILE for Int; see THGenerateAllTypes.h. */
#define Real Int
#define real int
#define accreal long
#define THInf INT_MAX
#define TH_REAL_IS_INT
#include "THGeneratePass.h"
#undef TH_REAL_IS_INT
