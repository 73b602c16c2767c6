/* Includes TH_GENERIC_FILE for each integer type; see THGenerateAllTypes.h. */
#define TH_MORE_PASSES_
/* clang-format off */
#include "THGenerateByteType.h"
#include "THGenerateCharType.h"
#include "THGenerateShortType.h"
#include "THGenerateIntType.h"
#include "THGenerateLongType.h"
/* clang-format on */
#undef TH_MORE_PASSES_
#undef TH_GENERIC_FILE
