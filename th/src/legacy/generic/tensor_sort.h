#define ORDER(...)                                                                                 \
    th_raise_if(sort_or_select((request){__VA_ARGS__}, REF(out_values), LONG_REF(out_indices),     \
                               REF(x), dim))

void THTensor_(sort)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                     int descending)
{
    ORDER(SORT, .descending = descending);
}

void THTensor_(topk)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, long k, int dim,
                     int largest, int sorted)
{
    (void)sorted;
    ORDER(TOP, k, .descending = largest);
}

void THTensor_(kthvalue)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, long k,
                         int dim, int keepdim)
{
    ORDER(KTH, k, .keepdim = keepdim);
}

void THTensor_(median)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                       int keepdim)
{
    ORDER(MEDIAN, .keepdim = keepdim);
}

real THTensor_(medianall)(THTensor *x)
{
    RETURN(real, median_of_all(&result, REF(x)));
}

void THTensor_(mode)(THTensor *out_values, THLongTensor *out_indices, THTensor *x, int dim,
                     int keepdim)
{
    ORDER(MODE, .keepdim = keepdim);
}

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

void THTensor_(histc)(THTensor *out, THTensor *x, long nbins, real minvalue, real maxvalue)
{
    th_raise_if(histogram(REF(out), REF(x), false, nbins, minvalue, maxvalue));
}

void THTensor_(bhistc)(THTensor *out, THTensor *x, long nbins, real minvalue, real maxvalue)
{
    th_raise_if(histogram(REF(out), REF(x), true, nbins, minvalue, maxvalue));
}

#endif
