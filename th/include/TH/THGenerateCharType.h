/* Includes TH_GENERIC_FILE for Char; see THGenerateAllTypes.h. */
#define Real Char
#define real char
#define accreal long
#define THInf CHAR_MAX
#define TH_REAL_IS_CHAR
#include "THGeneratePass.h"
#undef TH_REAL_IS_CHAR
