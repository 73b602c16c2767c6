/* Included once per element type by THTensor.h. A function named new* gives the caller a reference
 * to free. Dimensions and positions count from 0. */

typedef struct THTensor {
    long *size;
    long *stride;   /* in elements */
    int nDimension; /* 0 means no elements */
    THStorage *storage;
    ptrdiff_t storageOffset;
    int refcount;
    char flag; /* TH_TENSOR_REFCOUNTED; the higher bits are the library's */
} THTensor;

TH_API void THTensor_(retain)(THTensor *self);
TH_API void THTensor_(free)(THTensor *self);
/* Copies `self` into `dst` unless they are one tensor, then frees `self`. */
TH_API void THTensor_(freeCopyTo)(THTensor *self, THTensor *dst);
TH_API void THTensor_(setFlag)(THTensor *self, const char flag);
TH_API void THTensor_(clearFlag)(THTensor *self, const char flag);

/* Lent, not retained. */
TH_API THStorage *THTensor_(storage)(const THTensor *self);
TH_API ptrdiff_t THTensor_(storageOffset)(const THTensor *self);
TH_API real *THTensor_(data)(const THTensor *self);
TH_API int THTensor_(nDimension)(const THTensor *self);
TH_API ptrdiff_t THTensor_(nElement)(const THTensor *self);
TH_API long THTensor_(size)(const THTensor *self, int dim);
TH_API long THTensor_(stride)(const THTensor *self, int dim);
TH_API THLongStorage *THTensor_(newSizeOf)(THTensor *self);
TH_API THLongStorage *THTensor_(newStrideOf)(THTensor *self);
TH_API THDescBuff THTensor_(desc)(const THTensor *self);
TH_API THDescBuff THTensor_(sizeDesc)(const THTensor *self);
TH_API int THTensor_(isContiguous)(const THTensor *self);
TH_API int THTensor_(isSameSizeAs)(const THTensor *self, const THTensor *src);
TH_API int THTensor_(isSetTo)(const THTensor *self, const THTensor *src);
TH_API int THTensor_(isSize)(const THTensor *self, const THLongStorage *dims);

/* Shaping. A list of sizes ends at its first entry below 1. A negative or absent stride is worked
 * out. A storage that is too small grows; none ever shrinks. */
TH_API THTensor *THTensor_(new)(void);
TH_API THTensor *THTensor_(newWithSize)(THLongStorage *size, THLongStorage *stride);
TH_API THTensor *THTensor_(newWithSize1d)(long size0);
TH_API THTensor *THTensor_(newWithSize2d)(long size0, long size1);
TH_API THTensor *THTensor_(newWithSize3d)(long size0, long size1, long size2);
TH_API THTensor *THTensor_(newWithSize4d)(long size0, long size1, long size2, long size3);

TH_API THTensor *THTensor_(newWithStorage)(THStorage *storage, ptrdiff_t offset,
                                           THLongStorage *size, THLongStorage *stride);
TH_API THTensor *THTensor_(newWithStorage1d)(THStorage *storage, ptrdiff_t offset, long size0,
                                             long stride0);
TH_API THTensor *THTensor_(newWithStorage2d)(THStorage *storage, ptrdiff_t offset, long size0,
                                             long stride0, long size1, long stride1);
TH_API THTensor *THTensor_(newWithStorage3d)(THStorage *storage, ptrdiff_t offset, long size0,
                                             long stride0, long size1, long stride1, long size2,
                                             long stride2);
TH_API THTensor *THTensor_(newWithStorage4d)(THStorage *storage, ptrdiff_t offset, long size0,
                                             long stride0, long size1, long stride1, long size2,
                                             long stride2, long size3, long stride3);

TH_API void THTensor_(setStorage)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                                  THLongStorage *size, THLongStorage *stride);
TH_API void THTensor_(setStorageNd)(THTensor *self, THStorage *storage, ptrdiff_t offset, int ndim,
                                    long *size, long *stride);
TH_API void THTensor_(setStorage1d)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                                    long size0, long stride0);
TH_API void THTensor_(setStorage2d)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                                    long size0, long stride0, long size1, long stride1);
TH_API void THTensor_(setStorage3d)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                                    long size0, long stride0, long size1, long stride1, long size2,
                                    long stride2);
TH_API void THTensor_(setStorage4d)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                                    long size0, long stride0, long size1, long stride1, long size2,
                                    long stride2, long size3, long stride3);

/* Resizing to the present shape keeps the present strides. */
TH_API void THTensor_(resize)(THTensor *self, THLongStorage *size, THLongStorage *stride);
TH_API void THTensor_(resizeAs)(THTensor *self, THTensor *src);
TH_API void THTensor_(resizeNd)(THTensor *self, int ndim, long *size, long *stride);
TH_API void THTensor_(resize1d)(THTensor *self, long size0);
TH_API void THTensor_(resize2d)(THTensor *self, long size0, long size1);
TH_API void THTensor_(resize3d)(THTensor *self, long size0, long size1, long size2);
TH_API void THTensor_(resize4d)(THTensor *self, long size0, long size1, long size2, long size3);
TH_API void THTensor_(resize5d)(THTensor *self, long size0, long size1, long size2, long size3,
                                long size4);

/* Views. `self` comes to share the storage of `src`; a NULL `src` means `self`. */
TH_API void THTensor_(set)(THTensor *self, THTensor *src);
TH_API void THTensor_(narrow)(THTensor *self, THTensor *src, int dim, long start, long size);
TH_API void THTensor_(select)(THTensor *self, THTensor *src, int dim, long index);
TH_API void THTensor_(transpose)(THTensor *self, THTensor *src, int dim_a, int dim_b);
TH_API void THTensor_(unfold)(THTensor *self, THTensor *src, int dim, long size, long step);
TH_API void THTensor_(squeeze)(THTensor *self, THTensor *src);
TH_API void THTensor_(squeeze1d)(THTensor *self, THTensor *src, int dim);
TH_API void THTensor_(unsqueeze1d)(THTensor *self, THTensor *src, int dim);
TH_API void THTensor_(expand)(THTensor *out, THTensor *self, THLongStorage *size);
/* Expands each input to the shape that they all broadcast to. */
TH_API void THTensor_(expandNd)(THTensor **outs, THTensor **inputs, int count);

TH_API THTensor *THTensor_(newWithTensor)(THTensor *self);
TH_API THTensor *THTensor_(newNarrow)(THTensor *self, int dim, long start, long size);
TH_API THTensor *THTensor_(newSelect)(THTensor *self, int dim, long index);
TH_API THTensor *THTensor_(newTranspose)(THTensor *self, int dim_a, int dim_b);
TH_API THTensor *THTensor_(newUnfold)(THTensor *self, int dim, long size, long step);
TH_API THTensor *THTensor_(newExpand)(THTensor *self, THLongStorage *size);
TH_API THTensor *THTensor_(newView)(THTensor *self, THLongStorage *size);

TH_API THTensor *THTensor_(newClone)(THTensor *self);
/* `self`, retained, if it is contiguous; otherwise a clone. */
TH_API THTensor *THTensor_(newContiguous)(THTensor *self);

TH_API real THTensor_(get1d)(const THTensor *self, long x0);
TH_API real THTensor_(get2d)(const THTensor *self, long x0, long x1);
TH_API real THTensor_(get3d)(const THTensor *self, long x0, long x1, long x2);
TH_API real THTensor_(get4d)(const THTensor *self, long x0, long x1, long x2, long x3);
TH_API void THTensor_(set1d)(THTensor *self, long x0, real value);
TH_API void THTensor_(set2d)(THTensor *self, long x0, long x1, real value);
TH_API void THTensor_(set3d)(THTensor *self, long x0, long x1, long x2, real value);
TH_API void THTensor_(set4d)(THTensor *self, long x0, long x1, long x2, long x3, real value);
