/* Storages: reference-counted arrays of one element type. */
#ifndef TH_STORAGE_H
#define TH_STORAGE_H

#include "THAllocator.h"
#include "THGeneral.h"
#include "THHalf.h"

#define TH_STORAGE_REFCOUNTED 1 /* retain and free take effect */
#define TH_STORAGE_RESIZABLE 2
#define TH_STORAGE_FREEMEM 4 /* the storage owns `data` */
#define TH_STORAGE_VIEW 8    /* the storage holds a reference to `view` */

/* Element access without checks. */
#define TH_STORAGE_GET(storage, i) ((storage)->data[i])
#define TH_STORAGE_SET(storage, i, value) (TH_STORAGE_GET(storage, i) = (value))

/* Names for the element type of the current pass; see THGenerateAllTypes.h. */
#define THStorage TH_CONCAT_3(TH, Real, Storage)
#define THStorage_(name) TH_CONCAT_4(TH, Real, Storage_, name)

#define TH_GENERIC_FILE "generic/THStorage.h"
#include "THGenerateStoredTypes.h"

#define TH_GENERIC_FILE "generic/THStorageCopy.h"
#include "THGenerateStoredTypes.h"

TH_API THDescBuff THLongStorage_sizeDesc(const THLongStorage *size);
/* A copy of `size` with its one -1 worked out, so that it holds `nElement` elements. */
TH_API THLongStorage *THLongStorage_newInferSize(THLongStorage *size, ptrdiff_t nElement);

/* Broadcasting. These give 0, or -1 with the reason in `error_buffer` if the shapes disagree. */
TH_API int THLongStorage_inferSize2(THLongStorage *output, long *sizesA, long dimsA, long *sizesB,
                                    long dimsB, char *error_buffer, int buffer_len);
TH_API int THLongStorage_inferSizeN(THLongStorage *output, int n, long **sizes, long *dims,
                                    char *error_buffer, int buffer_len);
/* On success the caller frees both arrays with THFree. */
TH_API int THLongStorage_inferExpandGeometry(long *tensorSizes, long *tensorStrides, long tensorDim,
                                             THLongStorage *sizes, long **expandedSizes,
                                             long **expandedStrides, char *error_buffer,
                                             int buffer_len);

#endif
