void THTensor_(fill)(THTensor *out, real value)
{
    th_raise_if(fill(REF(out), BITS(value)));
}

void THTensor_(zero)(THTensor *out)
{
    th_raise_if(fill(REF(out), 0));
}

void THTensor_(zeros)(THTensor *out, THLongStorage *size)
{
    th_raise_if(fill_sized(REF(out), size, &ZERO));
}

void THTensor_(ones)(THTensor *out, THLongStorage *size)
{
    th_raise_if(fill_sized(REF(out), size, &(real){1}));
}

void THTensor_(zerosLike)(THTensor *out, THTensor *input)
{
    th_raise_if(fill_like(REF(out), REF(input), &ZERO));
}

void THTensor_(onesLike)(THTensor *out, THTensor *input)
{
    th_raise_if(fill_like(REF(out), REF(input), &(real){1}));
}

void THTensor_(eye)(THTensor *out, long n, long m)
{
    th_raise_if(eye(REF(out), n, m));
}

void THTensor_(randperm)(THTensor *out, THGenerator *rng, long n)
{
    th_raise_if(permutation(REF(out), rng, n));
}

#define RANGE _Generic((accreal)0, double: float_range, default: integer_range)

void THTensor_(range)(THTensor *out, accreal start, accreal stop, accreal step)
{
    th_raise_if(RANGE(REF(out), start, stop, step, true));
}

void THTensor_(arange)(THTensor *out, accreal start, accreal stop, accreal step)
{
    th_raise_if(RANGE(REF(out), start, stop, step, false));
}

void THTensor_(diag)(THTensor *out, THTensor *x, int k)
{
    th_raise_if(diag(REF(out), REF(x), k));
}

void THTensor_(tril)(THTensor *out, THTensor *x, long k)
{
    th_raise_if(triangle(REF(out), REF(x), k, false));
}

void THTensor_(triu)(THTensor *out, THTensor *x, long k)
{
    th_raise_if(triangle(REF(out), REF(x), k, true));
}

void THTensor_(reshape)(THTensor *out, THTensor *x, THLongStorage *size)
{
    th_raise_if(reshape(REF(out), REF(x), size));
}

void THTensor_(cat)(THTensor *out, THTensor *a, THTensor *b, int dim)
{
    th_raise_if(legacy_cat(REF(out), (th_tensor *[]){PLAIN(a), PLAIN(b)}, 2, dim));
}

void THTensor_(catArray)(THTensor *out, THTensor **inputs, int count, int dim)
{
    th_raise_if(legacy_cat(REF(out), (th_tensor **)inputs, count, dim));
}

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

void THTensor_(linspace)(THTensor *out, real a, real b, long n)
{
    th_raise_if(spaced(REF(out), TH_LINSPACE, a, b, n));
}

void THTensor_(logspace)(THTensor *out, real a, real b, long n)
{
    th_raise_if(spaced(REF(out), TH_LOGSPACE, a, b, n));
}

void THTensor_(rand)(THTensor *out, THGenerator *rng, THLongStorage *size)
{
    th_raise_if(fill_random(REF(out), rng, size, TH_UNIFORM));
}

void THTensor_(randn)(THTensor *out, THGenerator *rng, THLongStorage *size)
{
    th_raise_if(fill_random(REF(out), rng, size, TH_NORMAL));
}

#endif
