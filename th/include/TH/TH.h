/* Torch7's C interface to tensors. This one header brings in all but THMath.h. */
#ifndef TH_H
#define TH_H

#include "THAllocator.h"
#include "THAtomic.h"
#include "THBlas.h"
#include "THDiskFile.h"
#include "THFile.h"
#include "THGeneral.h"
#include "THHalf.h"
#include "THLapack.h"
#include "THLogAdd.h"
#include "THMemoryFile.h"
#include "THRandom.h"
#include "THSize.h"
#include "THStorage.h"
#include "THTensor.h"
#include "THTensorApply.h"
#include "THTensorDimApply.h"
#include "THVector.h"

#endif
