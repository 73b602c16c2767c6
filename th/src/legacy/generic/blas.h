void THBlas_(swap)(long n, real *x, long incx, real *y, long incy)
{
    th_raise_if(swap(DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(scal)(long n, real a, real *x, long incx)
{
    th_raise_if(scale(DTYPE, n, &a, (array){x, incx}));
}

void THBlas_(copy)(long n, real *x, long incx, real *y, long incy)
{
    th_raise_if(copy(DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(axpy)(long n, real a, real *x, long incx, real *y, long incy)
{
    th_raise_if(axpy(DTYPE, n, &a, (array){x, incx}, (array){y, incy}));
}

real THBlas_(dot)(long n, real *x, long incx, real *y, long incy)
{
    RETURN(real, dot(&result, DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(gemv)(char trans, long m, long n, real alpha, real *a, long lda, real *x, long incx,
                   real beta, real *y, long incy)
{
    th_raise_if(gemv(DTYPE, trans, m, n, &alpha, (array){a, lda}, (array){x, incx}, &beta,
                     (array){y, incy}));
}

void THBlas_(ger)(long m, long n, real alpha, real *x, long incx, real *y, long incy, real *a,
                  long lda)
{
    th_raise_if(ger(DTYPE, m, n, &alpha, (array){x, incx}, (array){y, incy}, (array){a, lda}));
}

void THBlas_(gemm)(char transa, char transb, long m, long n, long k, real alpha, real *a, long lda,
                   real *b, long ldb, real beta, real *c, long ldc)
{
    th_raise_if(gemm(DTYPE, (char[]){transa, transb}, m, n, k, &alpha, (array){a, lda},
                     (array){b, ldb}, &beta, (array){c, ldc}));
}
