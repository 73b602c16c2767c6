/* THLapack.h: each function passes its arguments straight on, in generic/lapack.h. */
#include "legacy/typed.h"
#include "ops/lapack_direct.h"

#define PASS(side, ...) th_raise_if(th_lapack_direct(TH_DIRECT_CALL(DTYPE, side, __VA_ARGS__)))

#define TH_GENERIC_FILE "legacy/generic/lapack.h"
#include <TH/THGenerateFloatTypes.h>
