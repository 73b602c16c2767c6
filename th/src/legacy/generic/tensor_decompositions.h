void THTensor_(potrf)(THTensor *out_a, THTensor *a, const char *uplo)
{
    th_raise_if(potrf(REF(out_a), REF(a), uplo));
}

void THTensor_(pstrf)(THTensor *out_a, THIntTensor *out_pivots, THTensor *a, const char *uplo,
                      real tol)
{
    th_raise_if(pstrf(REF(out_a), REF_OF(Int, out_pivots), REF(a), uplo, &tol));
}

void THTensor_(syev)(THTensor *out_eigenvalues, THTensor *out_v, THTensor *a, const char *jobz,
                     const char *uplo)
{
    th_raise_if(syev(REF(out_eigenvalues), REF(out_v), REF(a), jobz, uplo));
}

void THTensor_(geev)(THTensor *out_eigenvalues, THTensor *out_v, THTensor *a, const char *jobvr)
{
    th_raise_if(geev(REF(out_eigenvalues), REF(out_v), REF(a), jobvr));
}

void THTensor_(gesvd)(THTensor *out_u, THTensor *out_s, THTensor *out_v, THTensor *a,
                      const char *jobu)
{
    th_raise_if(gesvd(REF(out_u), REF(out_s), REF(out_v), REF(NULL), REF(a), jobu));
}

void THTensor_(gesvd2)(THTensor *out_u, THTensor *out_s, THTensor *out_v, THTensor *out_a,
                       THTensor *a, const char *jobu)
{
    th_raise_if(gesvd(REF(out_u), REF(out_s), REF(out_v), REF(out_a), REF(a), jobu));
}

void THTensor_(qr)(THTensor *out_q, THTensor *out_r, THTensor *a)
{
    th_raise_if(qr(REF(out_q), REF(out_r), REF(a)));
}

void THTensor_(geqrf)(THTensor *out_a, THTensor *out_tau, THTensor *a)
{
    th_raise_if(geqrf(REF(out_a), REF(out_tau), REF(a)));
}

void THTensor_(orgqr)(THTensor *out_a, THTensor *a, THTensor *tau)
{
    th_raise_if(orgqr(REF(out_a), REF(a), REF(tau)));
}

void THTensor_(ormqr)(THTensor *out_a, THTensor *a, THTensor *tau, THTensor *c, const char *side,
                      const char *trans)
{
    th_raise_if(ormqr(REF(out_a), REF(a), REF(tau), REF(c), side, trans));
}
