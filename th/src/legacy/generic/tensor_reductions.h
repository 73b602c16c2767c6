ptrdiff_t THTensor_(numel)(THTensor *x)
{
    RETURN(ptrdiff_t, count_elements(&result, REF(x)));
}

void THTensor_(sum)(THTensor *out, THTensor *x, int dim, int keepdim)
{
    th_raise_if(reduce_dim(KIND(SUM), REF(out), NULL, REF(x), dim, keepdim, 2));
}

void THTensor_(prod)(THTensor *out, THTensor *x, int dim, int keepdim)
{
    th_raise_if(reduce_dim(KIND(PRODUCT), REF(out), NULL, REF(x), dim, keepdim, 2));
}

void THTensor_(max)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                    int keepdim)
{
    th_raise_if(reduce_dim(KIND(MAX), REF(out_values), out_indices, REF(x), dim, keepdim, 2));
}

void THTensor_(min)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                    int keepdim)
{
    th_raise_if(reduce_dim(KIND(MIN), REF(out_values), out_indices, REF(x), dim, keepdim, 2));
}

void THTensor_(cumsum)(THTensor *out, THTensor *x, int dim)
{
    th_raise_if(scan(REF(out), REF(x), dim, false));
}

void THTensor_(cumprod)(THTensor *out, THTensor *x, int dim)
{
    th_raise_if(scan(REF(out), REF(x), dim, true));
}

accreal THTensor_(sumall)(THTensor *x)
{
    RETURN(accreal, sum_all(&result, REF(x)));
}

accreal THTensor_(prodall)(THTensor *x)
{
    RETURN(accreal, reduce_all(KIND(PRODUCT), legacy_accumulator(DTYPE), &result, REF(x)));
}

real THTensor_(maxall)(THTensor *x)
{
    RETURN(real, reduce_all(KIND(MAX), DTYPE, &result, REF(x)));
}

real THTensor_(minall)(THTensor *x)
{
    RETURN(real, reduce_all(KIND(MIN), DTYPE, &result, REF(x)));
}

accreal THTensor_(trace)(THTensor *x)
{
    RETURN(accreal, trace(&result, REF(x)));
}

#ifdef TH_REAL_IS_BYTE

int THTensor_(logicalall)(THTensor *self)
{
    RETURN(uint8_t, reduce_all(KIND(ALL), DTYPE, &result, REF(self)));
}

int THTensor_(logicalany)(THTensor *self)
{
    RETURN(uint8_t, reduce_all(KIND(ANY), DTYPE, &result, REF(self)));
}

#endif

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

void THTensor_(mean)(THTensor *out, THTensor *x, int dim, int keepdim)
{
    th_raise_if(reduce_dim(KIND(MEAN), REF(out), NULL, REF(x), dim, keepdim, 2));
}

void THTensor_(var)(THTensor *out, THTensor *x, int dim, int biased, int keepdim)
{
    th_raise_if(reduce_dim(WITH(VARIANCE, !biased), REF(out), NULL, REF(x), dim, keepdim, 3));
}

void THTensor_(std)(THTensor *out, THTensor *x, int dim, int biased, int keepdim)
{
    th_raise_if(reduce_dim(WITH(DEVIATION, !biased), REF(out), NULL, REF(x), dim, keepdim, 3));
}

accreal THTensor_(meanall)(THTensor *self)
{
    RETURN(accreal, reduce_all(KIND(MEAN), TH_Double, &result, REF(self)));
}

accreal THTensor_(varall)(THTensor *self, int biased)
{
    RETURN(accreal, reduce_all(WITH(VARIANCE, !biased), TH_Double, &result, REF(self)));
}

accreal THTensor_(stdall)(THTensor *self, int biased)
{
    RETURN(accreal, reduce_all(WITH(DEVIATION, !biased), TH_Double, &result, REF(self)));
}

void THTensor_(norm)(THTensor *out, THTensor *x, real p, int dim, int keepdim)
{
    th_raise_if(reduce_dim(WITH(NORM, p), REF(out), NULL, REF(x), dim, keepdim, 3));
}

accreal THTensor_(normall)(THTensor *x, real p)
{
    RETURN(accreal, reduce_all(WITH(NORM, p), TH_Double, &result, REF(x)));
}

accreal THTensor_(dist)(THTensor *a, THTensor *b, real p)
{
    RETURN(accreal, distance(&result, REF(a), REF(b), p));
}

void THTensor_(renorm)(THTensor *out, THTensor *x, real p, int dim, real maxnorm)
{
    th_raise_if(renorm(REF(out), REF(x), p, dim, maxnorm));
}

#endif
