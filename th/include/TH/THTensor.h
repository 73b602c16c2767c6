/* Tensors: reference-counted, strided views of a storage. */
#ifndef TH_TENSOR_H
#define TH_TENSOR_H

#include "THRandom.h"
#include "THStorage.h"
#include "THTensorApply.h"
#include "THTensorMacros.h"

#define TH_TENSOR_REFCOUNTED 1 /* retain and free take effect */

/* Names for the element type of the current pass; see THGenerateAllTypes.h. */
#define THTensor TH_CONCAT_3(TH, Real, Tensor)
#define THTensor_(name) TH_CONCAT_4(TH, Real, Tensor_, name)

#define TH_GENERIC_FILE "generic/THTensor.h"
#include "THGenerateStoredTypes.h"

#define TH_GENERIC_FILE "generic/THTensorCopy.h"
#include "THGenerateStoredTypes.h"

#define TH_GENERIC_FILE "generic/THTensorRandom.h"
#include "THGenerateAllTypes.h"

#define TH_GENERIC_FILE "generic/THTensorMath.h"
#include "THGenerateAllTypes.h"

#define TH_GENERIC_FILE "generic/THTensorConv.h"
#include "THGenerateAllTypes.h"

#define TH_GENERIC_FILE "generic/THTensorLapack.h"
#include "THGenerateFloatTypes.h"

#endif
