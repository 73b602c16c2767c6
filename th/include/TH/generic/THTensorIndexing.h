/* Part of THTensorMath.h: index tensors, which count from TH_INDEX_BASE, and masks. */

/* The index is a vector that lists slices along `dim`. */
TH_API void THTensor_(indexSelect)(THTensor *out, THTensor *src, int dim, THLongTensor *index);
TH_API void THTensor_(indexCopy)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(indexAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(indexFill)(THTensor *self, int dim, THLongTensor *index, real value);

/* The index has an entry for each element, and the sizes of the other tensors outside `dim`. The
 * output of `gather` is not resized. */
TH_API void THTensor_(gather)(THTensor *out, THTensor *src, int dim, THLongTensor *index);
TH_API void THTensor_(scatter)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(scatterAdd)(THTensor *self, int dim, THLongTensor *index, THTensor *src);
TH_API void THTensor_(scatterFill)(THTensor *self, int dim, THLongTensor *index, real value);

/* A mask holds a 0 or a 1 for each element, in row-major order whatever its shape. */
TH_API void THTensor_(maskedSelect)(THTensor *out, THTensor *src, THByteTensor *mask);
TH_API void THTensor_(maskedCopy)(THTensor *self, THByteTensor *mask, THTensor *src);
TH_API void THTensor_(maskedFill)(THTensor *self, THByteTensor *mask, real value);

/* A row of coordinates, from 0, for each element that is not 0. */
TH_API void THTensor_(nonzero)(THLongTensor *out, THTensor *x);
