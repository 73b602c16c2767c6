/* Torch7's C interface to tensors. This one header brings in all of it. */
#ifndef TH_H
#define TH_H

#include "THAllocator.h"
#include "THAtomic.h"
#include "THGeneral.h"
#include "THHalf.h"
#include "THRandom.h"
#include "THSize.h"
#include "THStorage.h"
#include "THTensor.h"

#endif
