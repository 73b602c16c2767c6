/* Included once per element type by THTensor.h. Element counts must be equal, shapes need not be:
 * each side is taken in its own row-major order. The source is read as it was before the call. */

TH_API void THTensor_(copy)(THTensor *self, THTensor *src);
TH_API void THTensor_(copyByte)(THTensor *self, THByteTensor *src);
TH_API void THTensor_(copyChar)(THTensor *self, THCharTensor *src);
TH_API void THTensor_(copyShort)(THTensor *self, THShortTensor *src);
TH_API void THTensor_(copyInt)(THTensor *self, THIntTensor *src);
TH_API void THTensor_(copyLong)(THTensor *self, THLongTensor *src);
TH_API void THTensor_(copyHalf)(THTensor *self, THHalfTensor *src);
TH_API void THTensor_(copyFloat)(THTensor *self, THFloatTensor *src);
TH_API void THTensor_(copyDouble)(THTensor *self, THDoubleTensor *src);
