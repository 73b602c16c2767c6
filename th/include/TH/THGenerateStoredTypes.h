/* Includes TH_GENERIC_FILE for all eight types, Half too; see THGenerateAllTypes.h. Long is first
 * because every type takes its shapes as THLongStorage. */
#define TH_MORE_PASSES_
/* clang-format off */
#include "THGenerateLongType.h"
#include "THGenerateByteType.h"
#include "THGenerateCharType.h"
#include "THGenerateShortType.h"
#include "THGenerateIntType.h"
#include "THGenerateHalfType.h"
#include "THGenerateFloatType.h"
#include "THGenerateDoubleType.h"
/* clang-format on */
#undef TH_MORE_PASSES_
#undef TH_GENERIC_FILE
