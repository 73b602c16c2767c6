void THTensor_(gesv)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a)
{
    th_raise_if(gesv(REF(out_b), REF(out_a), REF(b), REF(a)));
}

void THTensor_(trtrs)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a, const char *uplo,
                      const char *trans, const char *diag)
{
    th_raise_if(trtrs(REF(out_b), REF(out_a), REF(b), REF(a), uplo, trans, diag));
}

void THTensor_(gels)(THTensor *out_b, THTensor *out_a, THTensor *b, THTensor *a)
{
    th_raise_if(gels(REF(out_b), REF(out_a), REF(b), REF(a)));
}

void THTensor_(potrs)(THTensor *out_b, THTensor *b, THTensor *a, const char *uplo)
{
    th_raise_if(potrs(REF(out_b), REF(b), REF(a), uplo));
}

void THTensor_(getri)(THTensor *out_a, THTensor *a)
{
    th_raise_if(getri(REF(out_a), REF(a)));
}

void THTensor_(potri)(THTensor *out_a, THTensor *a, const char *uplo)
{
    th_raise_if(potri(REF(out_a), REF(a), uplo));
}

void THTensor_(btrifact)(THTensor *out_a, THIntTensor *out_pivots, THIntTensor *out_info, int pivot,
                         THTensor *a)
{
    th_raise_if(
        btrifact(REF(out_a), REF_OF(Int, out_pivots), REF_OF(Int, out_info), pivot, REF(a)));
}

void THTensor_(btrisolve)(THTensor *out_b, THTensor *b, THTensor *lu, THIntTensor *pivots)
{
    th_raise_if(btrisolve(REF(out_b), REF(b), REF(lu), REF_OF(Int, pivots)));
}
