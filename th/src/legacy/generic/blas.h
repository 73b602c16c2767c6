void THBlas_(swap)(long n, real *x, long incx, real *y, long incy)
{
    if (!try_swap(DTYPE, n, (array){x, incx}, (array){y, incy}))
        th_raise_if(swap(DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(scal)(long n, real a, real *x, long incx)
{
    array scaled = {x, incx};
    if (a == 0 ? !try_update(TH_SMALL_FILL, DTYPE, n, 0, scaled, scaled)
               : !try_update(TH_SMALL_MUL_SCALAR, DTYPE, n, BITS(a), scaled, scaled))
        th_raise_if(scale(DTYPE, n, &(real){a}, scaled));
}

void THBlas_(copy)(long n, real *x, long incx, real *y, long incy)
{
    if (!try_update(TH_SMALL_COPY, DTYPE, n, 0, (array){x, incx}, (array){y, incy}))
        th_raise_if(copy(DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(axpy)(long n, real a, real *x, long incx, real *y, long incy)
{
    if (!try_update(TH_SMALL_ADD_SCALED, DTYPE, n, BITS(a), (array){x, incx}, (array){y, incy}))
        th_raise_if(axpy(DTYPE, n, &(real){a}, (array){x, incx}, (array){y, incy}));
}

real THBlas_(dot)(long n, real *x, long incx, real *y, long incy)
{
    real sum;
    if (try_dot(&sum, DTYPE, n, (array){x, incx}, (array){y, incy}))
        return sum;
    RETURN(real, dot(&result, DTYPE, n, (array){x, incx}, (array){y, incy}));
}

void THBlas_(gemv)(char trans, long m, long n, real alpha, real *a, long lda, real *x, long incx,
                   real beta, real *y, long incy)
{
    array factor = {a, lda}, from = {x, incx}, to = {y, incy};
    long rows = is_untransposed(trans) ? m : n, columns = is_untransposed(trans) ? n : m;
    if (!try_matmul(DTYPE, rows, 1, columns, &alpha, matrix_of(factor, trans), column_of(from),
                    &beta, column_of(to)))
        th_raise_if(gemv(DTYPE, trans, rows, columns, &alpha, factor, from, &beta, to));
}

void THBlas_(ger)(long m, long n, real alpha, real *x, long incx, real *y, long incy, real *a,
                  long lda)
{
    array first = {x, incx}, second = {y, incy}, to = {a, lda};
    if (!try_matmul(DTYPE, m, n, 1, &alpha, column_of(first), th_transposed(column_of(second)),
                    NULL, matrix_of(to, 'n')))
        th_raise_if(ger(DTYPE, m, n, &alpha, first, second, to));
}

void THBlas_(gemm)(char transa, char transb, long m, long n, long k, real alpha, real *a, long lda,
                   real *b, long ldb, real beta, real *c, long ldc)
{
    array left = {a, lda}, right = {b, ldb}, to = {c, ldc};
    if (!try_matmul(DTYPE, m, n, k, &alpha, matrix_of(left, transa), matrix_of(right, transb),
                    &beta, matrix_of(to, 'n')))
        th_raise_if(gemm(DTYPE, (char[]){transa, transb}, m, n, k, &alpha, left, right, &beta, to));
}
