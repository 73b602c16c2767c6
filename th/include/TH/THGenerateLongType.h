/* Includes TH_GENERIC_FILE for Long; see THGenerateAllTypes.h. */
#define Real Long
#define real long
#define accreal long
#define THInf LONG_MAX
#define TH_REAL_IS_LONG
#include "THGeneratePass.h"
#undef TH_REAL_IS_LONG
