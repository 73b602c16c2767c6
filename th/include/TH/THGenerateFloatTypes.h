/* Includes TH_GENERIC_FILE for Float and Double; see THGenerateAllTypes.h. */
#define TH_MORE_PASSES_
/* clang-format off */
#include "THGenerateFloatType.h"
#include "THGenerateDoubleType.h"
/* clang-format on */
#undef TH_MORE_PASSES_
#undef TH_GENERIC_FILE
