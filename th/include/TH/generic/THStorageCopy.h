/* Included once per element type by THStorage.h. Sizes must be equal; memory may overlap. */

TH_API void THStorage_(rawCopy)(THStorage *storage, real *src);
TH_API void THStorage_(copy)(THStorage *storage, THStorage *src);
TH_API void THStorage_(copyByte)(THStorage *storage, THByteStorage *src);
TH_API void THStorage_(copyChar)(THStorage *storage, THCharStorage *src);
TH_API void THStorage_(copyShort)(THStorage *storage, THShortStorage *src);
TH_API void THStorage_(copyInt)(THStorage *storage, THIntStorage *src);
TH_API void THStorage_(copyLong)(THStorage *storage, THLongStorage *src);
TH_API void THStorage_(copyHalf)(THStorage *storage, THHalfStorage *src);
TH_API void THStorage_(copyFloat)(THStorage *storage, THFloatStorage *src);
TH_API void THStorage_(copyDouble)(THStorage *storage, THDoubleStorage *src);
