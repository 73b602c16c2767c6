/* Includes TH_GENERIC_FILE for Double; see THGenerateAllTypes.h. */
#define Real Double
#define real double
#define accreal double
#define THInf DBL_MAX
#define TH_REAL_IS_DOUBLE
#include "THGeneratePass.h"
#undef TH_REAL_IS_DOUBLE
