accreal THTensor_(dot)(THTensor *x, THTensor *src)
{
    RETURN(accreal, dot(&result, REF(x), REF(src)));
}

void THTensor_(addmv)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *mat,
                      THTensor *vec)
{
    add_matmul(&ADDMV, REF(out), &beta, REF(x), &alpha, REF(mat), REF(vec));
}

void THTensor_(addmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *mat1,
                      THTensor *mat2)
{
    add_matmul(&ADDMM, REF(out), &beta, REF(x), &alpha, REF(mat1), REF(mat2));
}

void THTensor_(addr)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *vec1,
                     THTensor *vec2)
{
    add_matmul(&ADDR, REF(out), &beta, REF(x), &alpha, REF(vec1), REF(vec2));
}

void THTensor_(addbmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *batch1,
                       THTensor *batch2)
{
    th_raise_if(
        add_matmul_in_engine(ADDBMM, REF(out), &beta, REF(x), &alpha, REF(batch1), REF(batch2)));
}

void THTensor_(baddbmm)(THTensor *out, real beta, THTensor *x, real alpha, THTensor *batch1,
                        THTensor *batch2)
{
    th_raise_if(
        add_matmul_in_engine(BADDBMM, REF(out), &beta, REF(x), &alpha, REF(batch1), REF(batch2)));
}

void THTensor_(cross)(THTensor *out, THTensor *a, THTensor *b, int dim)
{
    th_raise_if(cross(REF(out), REF(a), REF(b), dim));
}

void THTensor_(match)(THTensor *out, THTensor *m1, THTensor *m2, real gain)
{
    th_raise_if(match(REF(out), REF(m1), REF(m2), &gain));
}
