/* Part of THTensorMath.h: products. Integers wrap. */

/* The elements pair up in row-major order, whatever the shapes. */
TH_API accreal THTensor_(dot)(THTensor *x, THTensor *src);

/* beta * x + alpha * product. `x` has the shape of the product, and is not read if beta is 0.
 * `addbmm` adds up the products of its batch. */
TH_API void THTensor_(addmv)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *mat,
                             THTensor *vec);
TH_API void THTensor_(addmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *mat1,
                             THTensor *mat2);
TH_API void THTensor_(addr)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *vec1,
                            THTensor *vec2);
TH_API void THTensor_(addbmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *batch1,
                              THTensor *batch2);
TH_API void THTensor_(baddbmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *batch1,
                               THTensor *batch2);

/* A negative `dim` is the first of size 3. */
TH_API void THTensor_(cross)(THTensor *out, THTensor *a, THTensor *b, int dim);

/* `gain` times the squared distance between each row of `m1` and each of `m2`. */
TH_API void THTensor_(match)(THTensor *out, THTensor *m1, THTensor *m2, real gain);
