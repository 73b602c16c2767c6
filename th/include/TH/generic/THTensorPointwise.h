/* Part of THTensorMath.h: element-wise maths. Tensors need equal counts of elements, and pair up in
 * row-major order whatever their shapes. `out` takes the shape of the first. Integers wrap, and
 * dividing one by 0 is an error. */

/* With a number. Integer `div` truncates. `fmod` has the sign of `x`, and `remainder` of `value`.
 */
TH_API void THTensor_(add)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(sub)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(mul)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(div)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(fmod)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(remainder)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(cmaxValue)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(cminValue)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(clamp)(THTensor *out, THTensor *x, real min_value, real max_value);
/* `value` to the power of each element. */
TH_API void THTensor_(tpow)(THTensor *out, real value, THTensor *x);

/* With a tensor. `cmax` and `cmin` give `src` where either is NaN. */
TH_API void THTensor_(cmul)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cdiv)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cpow)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cfmod)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cremainder)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cmax)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cmin)(THTensor *out, THTensor *x, THTensor *src);

/* `x` plus or minus `value` times the rest. */
TH_API void THTensor_(cadd)(THTensor *out, THTensor *x, real value, THTensor *src);
TH_API void THTensor_(csub)(THTensor *out, THTensor *x, real value, THTensor *src);
TH_API void THTensor_(addcmul)(THTensor *out, THTensor *x, real value, THTensor *src1,
                               THTensor *src2);
TH_API void THTensor_(addcdiv)(THTensor *out, THTensor *x, real value, THTensor *src1,
                               THTensor *src2);

/* Right shifts bring in zeros. Floats shift by scaling, and refuse the other three. */
TH_API void THTensor_(lshift)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(rshift)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_ (bitand)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(bitor)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(bitxor)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(clshift)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(crshift)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cbitand)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cbitor)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(cbitxor)(THTensor *out, THTensor *x, THTensor *src);

/* Comparisons give 0 or 1: as bytes, or if the name ends in T, in the type of `x`. */
TH_API void THTensor_(ltValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(leValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(gtValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(geValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(eqValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(neValue)(THByteTensor *out, THTensor *x, real value);
TH_API void THTensor_(ltValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(leValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(gtValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(geValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(eqValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(neValueT)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(ltTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(leTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(gtTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(geTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(eqTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(neTensor)(THByteTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(ltTensorT)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(leTensorT)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(gtTensorT)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(geTensorT)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(eqTensorT)(THTensor *out, THTensor *x, THTensor *src);
TH_API void THTensor_(neTensorT)(THTensor *out, THTensor *x, THTensor *src);
/* 1 if the two have the same shape and equal elements. */
TH_API int THTensor_(equal)(THTensor *a, THTensor *b);

TH_API void THTensor_(sign)(THTensor *out, THTensor *x);
#if !defined(TH_REAL_IS_BYTE) && !defined(TH_REAL_IS_CHAR)
TH_API void THTensor_(neg)(THTensor *out, THTensor *x);
TH_API void THTensor_(abs)(THTensor *out, THTensor *x);
#endif

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
/* `round` takes halves away from 0, and `cinv` is the reciprocal. */
TH_API void THTensor_(sigmoid)(THTensor *out, THTensor *x);
TH_API void THTensor_(log)(THTensor *out, THTensor *x);
TH_API void THTensor_(lgamma)(THTensor *out, THTensor *x);
TH_API void THTensor_(log1p)(THTensor *out, THTensor *x);
TH_API void THTensor_(exp)(THTensor *out, THTensor *x);
TH_API void THTensor_(cos)(THTensor *out, THTensor *x);
TH_API void THTensor_(acos)(THTensor *out, THTensor *x);
TH_API void THTensor_(cosh)(THTensor *out, THTensor *x);
TH_API void THTensor_(sin)(THTensor *out, THTensor *x);
TH_API void THTensor_(asin)(THTensor *out, THTensor *x);
TH_API void THTensor_(sinh)(THTensor *out, THTensor *x);
TH_API void THTensor_(tan)(THTensor *out, THTensor *x);
TH_API void THTensor_(atan)(THTensor *out, THTensor *x);
TH_API void THTensor_(tanh)(THTensor *out, THTensor *x);
TH_API void THTensor_(sqrt)(THTensor *out, THTensor *x);
TH_API void THTensor_(rsqrt)(THTensor *out, THTensor *x);
TH_API void THTensor_(ceil)(THTensor *out, THTensor *x);
TH_API void THTensor_(floor)(THTensor *out, THTensor *x);
TH_API void THTensor_(round)(THTensor *out, THTensor *x);
TH_API void THTensor_(trunc)(THTensor *out, THTensor *x);
TH_API void THTensor_(frac)(THTensor *out, THTensor *x);
TH_API void THTensor_(cinv)(THTensor *out, THTensor *x);
TH_API void THTensor_(pow)(THTensor *out, THTensor *x, real value);
TH_API void THTensor_(atan2)(THTensor *out, THTensor *y, THTensor *x);
TH_API void THTensor_(lerp)(THTensor *out, THTensor *a, THTensor *b, real weight);
#endif
