void THLapack_(gesv)(int n, int nrhs, real *a, int lda, int *ipiv, real *b, int ldb, int *info)
{
    PASS(n, gesv, &n, &nrhs, a, &lda, ipiv, b, &ldb, info);
}

void THLapack_(trtrs)(char uplo, char trans, char diag, int n, int nrhs, real *a, int lda, real *b,
                      int ldb, int *info)
{
    PASS(n, trtrs, &uplo, &trans, &diag, &n, &nrhs, a, &lda, b, &ldb, info);
}

void THLapack_(gels)(char trans, int m, int n, int nrhs, real *a, int lda, real *b, int ldb,
                     real *work, int lwork, int *info)
{
    PASS(th_min(m, n), gels, &trans, &m, &n, &nrhs, a, &lda, b, &ldb, work, &lwork, info);
}

void THLapack_(syev)(char jobz, char uplo, int n, real *a, int lda, real *w, real *work, int lwork,
                     int *info)
{
    PASS(n, syev, &jobz, &uplo, &n, a, &lda, w, work, &lwork, info);
}

void THLapack_(geev)(char jobvl, char jobvr, int n, real *a, int lda, real *wr, real *wi, real *vl,
                     int ldvl, real *vr, int ldvr, real *work, int lwork, int *info)
{
    PASS(n, geev, &jobvl, &jobvr, &n, a, &lda, wr, wi, vl, &ldvl, vr, &ldvr, work, &lwork, info);
}

void THLapack_(gesvd)(char jobu, char jobvt, int m, int n, real *a, int lda, real *s, real *u,
                      int ldu, real *vt, int ldvt, real *work, int lwork, int *info)
{
    PASS(th_min(m, n), gesvd, &jobu, &jobvt, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt, work, &lwork,
         info);
}

void THLapack_(getrf)(int m, int n, real *a, int lda, int *ipiv, int *info)
{
    PASS(th_min(m, n), getrf, &m, &n, a, &lda, ipiv, info);
}

void THLapack_(getri)(int n, real *a, int lda, int *ipiv, real *work, int lwork, int *info)
{
    PASS(n, getri, &n, a, &lda, ipiv, work, &lwork, info);
}

void THLapack_(getrs)(char trans, int n, int nrhs, real *a, int lda, int *ipiv, real *b, int ldb,
                      int *info)
{
    PASS(n, getrs, &trans, &n, &nrhs, a, &lda, ipiv, b, &ldb, info);
}

void THLapack_(potrf)(char uplo, int n, real *a, int lda, int *info)
{
    PASS(n, potrf, &uplo, &n, a, &lda, info);
}

void THLapack_(potri)(char uplo, int n, real *a, int lda, int *info)
{
    PASS(n, potri, &uplo, &n, a, &lda, info);
}

void THLapack_(potrs)(char uplo, int n, int nrhs, real *a, int lda, real *b, int ldb, int *info)
{
    PASS(n, potrs, &uplo, &n, &nrhs, a, &lda, b, &ldb, info);
}

void THLapack_(pstrf)(char uplo, int n, real *a, int lda, int *piv, int *rank, real tol, real *work,
                      int *info)
{
    PASS(n, pstrf, &uplo, &n, a, &lda, piv, rank, &tol, work, info);
}

void THLapack_(geqrf)(int m, int n, real *a, int lda, real *tau, real *work, int lwork, int *info)
{
    PASS(th_min(m, n), geqrf, &m, &n, a, &lda, tau, work, &lwork, info);
}

void THLapack_(orgqr)(int m, int n, int k, real *a, int lda, real *tau, real *work, int lwork,
                      int *info)
{
    PASS(th_min(m, n), orgqr, &m, &n, &k, a, &lda, tau, work, &lwork, info);
}

void THLapack_(ormqr)(char side, char trans, int m, int n, int k, real *a, int lda, real *tau,
                      real *c, int ldc, real *work, int lwork, int *info)
{
    PASS(th_min(m, n), ormqr, &side, &trans, &m, &n, &k, a, &lda, tau, c, &ldc, work, &lwork, info);
}
