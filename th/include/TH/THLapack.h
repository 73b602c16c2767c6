/* LAPACK's routines, with its own arguments. They report through `info`. */
#ifndef TH_LAPACK_H
#define TH_LAPACK_H

#include "THGeneral.h"

#define THLapack_(name) TH_CONCAT_4(TH, Real, Lapack_, name)

#define TH_GENERIC_FILE "generic/THLapack.h"
#include "THGenerateFloatTypes.h"

#endif
