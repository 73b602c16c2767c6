/* Includes TH_GENERIC_FILE once for each type that has arithmetic (all but Half), then undefines
 * that name. During a pass `Real` is the name of the type, `real` its element, `accreal` its
 * accumulator and THInf its largest finite value, and TH_REAL_IS_<NAME> is defined. */
#define TH_MORE_PASSES_
/* clang-format off */
#include "THGenerateByteType.h"
#include "THGenerateCharType.h"
#include "THGenerateShortType.h"
#include "THGenerateIntType.h"
#include "THGenerateLongType.h"
#include "THGenerateFloatType.h"
#include "THGenerateDoubleType.h"
/* clang-format on */
#undef TH_MORE_PASSES_
#undef TH_GENERIC_FILE
