/* Includes TH_GENERIC_FILE for Short; see THGenerateAllTypes.h. */
#define Real Short
#define real short
#define accreal long
#define THInf SHRT_MAX
#define TH_REAL_IS_SHORT
#include "THGeneratePass.h"
#undef TH_REAL_IS_SHORT
