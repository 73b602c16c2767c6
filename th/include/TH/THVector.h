/* Element-wise maths on plain arrays. */
#ifndef TH_VECTOR_H
#define TH_VECTOR_H

#include "THGeneral.h"

/* The name for the element type of the current pass; see THGenerateAllTypes.h. */
#define THVector_(name) TH_CONCAT_4(TH, Real, Vector_, name)

#define TH_GENERIC_FILE "generic/THVector.h"
#include "THGenerateAllTypes.h"

#endif
