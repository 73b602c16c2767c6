/* Each macro defines one function of a form. */
#define RUN(result, op, ...) run(result, (legacy_call){LEGACY_##op, DTYPE, __VA_ARGS__})
#define TENSOR(x) {x, NULL}
#define SCALAR(x) {NULL, &x}

#define UNARY(name, op)                                                                            \
    void THTensor_(name)(THTensor * out, THTensor * x)                                             \
    {                                                                                              \
        RUN(REF(out), op, {TENSOR(x)}, {0});                                                       \
    }
#define WITH_SCALAR_INTO(Out, name, op)                                                            \
    void THTensor_(name)(TH_CONCAT_3(TH, Out, Tensor) * out, THTensor * x, real value)             \
    {                                                                                              \
        RUN(REF_OF(Out, out), op, {TENSOR(x), SCALAR(value)}, {0});                                \
    }
#define WITH_TENSOR_INTO(Out, name, op)                                                            \
    void THTensor_(name)(TH_CONCAT_3(TH, Out, Tensor) * out, THTensor * x, THTensor * src)         \
    {                                                                                              \
        RUN(REF_OF(Out, out), op, {TENSOR(x), TENSOR(src)}, {0});                                  \
    }
#define WITH_SCALAR(name, op) WITH_SCALAR_INTO(Real, name, op)
#define WITH_TENSOR(name, op) WITH_TENSOR_INTO(Real, name, op)
#define WITH_EITHER(name, op) WITH_SCALAR(name, op) WITH_TENSOR(c##name, op)
#define COMPARISON(op)                                                                             \
    WITH_SCALAR(op##ValueT, op)                                                                    \
    WITH_TENSOR(op##TensorT, op)                                                                   \
    WITH_SCALAR_INTO(Byte, op##Value, op)                                                          \
    WITH_TENSOR_INTO(Byte, op##Tensor, op)

// clang-format off
WITH_SCALAR(add, add)
WITH_SCALAR(sub, sub)
WITH_EITHER(mul, mul)
WITH_EITHER(div, div)
WITH_EITHER(fmod, fmod)
WITH_EITHER(remainder, remainder)
WITH_EITHER(lshift, lshift)
WITH_EITHER(rshift, rshift)
WITH_EITHER(bitand, bitwise_and)
WITH_EITHER(bitor, bitwise_or)
WITH_EITHER(bitxor, bitwise_xor)
WITH_SCALAR(cmaxValue, max)
WITH_SCALAR(cminValue, min)
WITH_TENSOR(cmax, max)
WITH_TENSOR(cmin, min)
WITH_TENSOR(cpow, pow)
COMPARISON(lt)
COMPARISON(le)
COMPARISON(gt)
COMPARISON(ge)
COMPARISON(eq)
COMPARISON(ne)
UNARY(sign, sign)
#if !defined(TH_REAL_IS_BYTE) && !defined(TH_REAL_IS_CHAR)
UNARY(neg, neg)
UNARY(abs, abs)
#endif
#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
UNARY(sigmoid, sigmoid)
UNARY(log, log)
UNARY(lgamma, lgamma)
UNARY(log1p, log1p)
UNARY(exp, exp)
UNARY(cos, cos)
UNARY(acos, acos)
UNARY(cosh, cosh)
UNARY(sin, sin)
UNARY(asin, asin)
UNARY(sinh, sinh)
UNARY(tan, tan)
UNARY(atan, atan)
UNARY(tanh, tanh)
UNARY(sqrt, sqrt)
UNARY(rsqrt, rsqrt)
UNARY(ceil, ceil)
UNARY(floor, floor)
UNARY(round, round)
UNARY(trunc, trunc)
UNARY(frac, frac)
UNARY(cinv, reciprocal)
WITH_SCALAR(pow, pow)
WITH_TENSOR(atan2, atan2)
// clang-format on

void THTensor_(lerp)(THTensor *out, THTensor *a, THTensor *b, real weight)
{
    RUN(REF(out), lerp, {TENSOR(a), TENSOR(b)}, {&weight});
}
#endif

void THTensor_(tpow)(THTensor *out, real value, THTensor *x)
{
    RUN(REF(out), pow, {SCALAR(value), TENSOR(x)}, {0});
}

void THTensor_(clamp)(THTensor *out, THTensor *x, real min_value, real max_value)
{
    RUN(REF(out), clamp, {TENSOR(x)}, {&min_value, &max_value});
}

void THTensor_(cadd)(THTensor *out, THTensor *x, real value, THTensor *src)
{
    RUN(REF(out), add_scaled, {TENSOR(x), TENSOR(src)}, {&value});
}

void THTensor_(csub)(THTensor *out, THTensor *x, real value, THTensor *src)
{
    THTensor_(cadd)(out, x,
                    _Generic(value, float: -value, double: -value, default: -(uint64_t)value), src);
}

void THTensor_(addcmul)(THTensor *out, THTensor *x, real value, THTensor *src1, THTensor *src2)
{
    RUN(REF(out), addcmul, {TENSOR(x), TENSOR(src1), TENSOR(src2)}, {&value});
}

void THTensor_(addcdiv)(THTensor *out, THTensor *x, real value, THTensor *src1, THTensor *src2)
{
    RUN(REF(out), addcdiv, {TENSOR(x), TENSOR(src2), TENSOR(src1)}, {&value});
}

int THTensor_(equal)(THTensor *a, THTensor *b)
{
    RETURN(bool, equal(&result, REF(a), REF(b)));
}
