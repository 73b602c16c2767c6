/* BLAS's column-major routines, for integers too. Operands may overlap. */
#ifndef TH_BLAS_H
#define TH_BLAS_H

#include "THGeneral.h"

#define THBlas_(name) TH_CONCAT_4(TH, Real, Blas_, name)

#define TH_GENERIC_FILE "generic/THBlas.h"
#include "THGenerateAllTypes.h"

#endif
