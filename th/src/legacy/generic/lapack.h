void THLapack_(gesv)(int n, int nrhs, real *a, int lda, int *ipiv, real *b, int ldb, int *info)
{
    PASS(n, WRITES(MATRIX(a, n, n, lda), VECTOR(ipiv, n), MATRIX(b, n, nrhs, ldb)), gesv, &n, &nrhs,
         a, &lda, ipiv, b, &ldb);
}

void THLapack_(trtrs)(char uplo, char trans, char diag, int n, int nrhs, real *a, int lda, real *b,
                      int ldb, int *info)
{
    PASS(n, WRITES(MATRIX(b, n, nrhs, ldb)), trtrs, &uplo, &trans, &diag, &n, &nrhs, a, &lda, b,
         &ldb);
}

void THLapack_(gels)(char trans, int m, int n, int nrhs, real *a, int lda, real *b, int ldb,
                     real *work, int lwork, int *info)
{
    PASS_WORK(th_min(m, n), WRITES(MATRIX(a, m, n, lda), MATRIX(b, th_max(m, n), nrhs, ldb)), gels,
              &trans, &m, &n, &nrhs, a, &lda, b, &ldb);
}

void THLapack_(syev)(char jobz, char uplo, int n, real *a, int lda, real *w, real *work, int lwork,
                     int *info)
{
    PASS_WORK(n, WRITES(MATRIX(a, n, n, lda), VECTOR(w, n)), syev, &jobz, &uplo, &n, a, &lda, w);
}

void THLapack_(geev)(char jobvl, char jobvr, int n, real *a, int lda, real *wr, real *wi, real *vl,
                     int ldvl, real *vr, int ldvr, real *work, int lwork, int *info)
{
    PASS_WORK(n,
              WRITES(MATRIX(a, n, n, lda), VECTOR(wr, n), VECTOR(wi, n),
                     MATRIX(vl, n, is_one_of(jobvl, "Vv") ? n : 0, ldvl),
                     MATRIX(vr, n, is_one_of(jobvr, "Vv") ? n : 0, ldvr)),
              geev, &jobvl, &jobvr, &n, a, &lda, wr, wi, vl, &ldvl, vr, &ldvr);
}

void THLapack_(gesvd)(char jobu, char jobvt, int m, int n, real *a, int lda, real *s, real *u,
                      int ldu, real *vt, int ldvt, real *work, int lwork, int *info)
{
    PASS_WORK(th_min(m, n),
              WRITES(MATRIX(a, m, n, lda), VECTOR(s, th_min(m, n)),
                     MATRIX(u, m, kept_by(jobu, m, th_min(m, n)), ldu),
                     MATRIX(vt, kept_by(jobvt, n, th_min(m, n)), n, ldvt)),
              gesvd, &jobu, &jobvt, &m, &n, a, &lda, s, u, &ldu, vt, &ldvt);
}

void THLapack_(getrf)(int m, int n, real *a, int lda, int *ipiv, int *info)
{
    PASS(th_min(m, n), WRITES(MATRIX(a, m, n, lda), VECTOR(ipiv, th_min(m, n))), getrf, &m, &n, a,
         &lda, ipiv);
}

void THLapack_(getri)(int n, real *a, int lda, int *ipiv, real *work, int lwork, int *info)
{
    PASS_WORK(n, WRITES(MATRIX(a, n, n, lda)), getri, &n, a, &lda, ipiv);
}

void THLapack_(getrs)(char trans, int n, int nrhs, real *a, int lda, int *ipiv, real *b, int ldb,
                      int *info)
{
    PASS(n, WRITES(MATRIX(b, n, nrhs, ldb)), getrs, &trans, &n, &nrhs, a, &lda, ipiv, b, &ldb);
}

void THLapack_(potrf)(char uplo, int n, real *a, int lda, int *info)
{
    PASS(n, WRITES(MATRIX(a, n, n, lda)), potrf, &uplo, &n, a, &lda);
}

void THLapack_(potri)(char uplo, int n, real *a, int lda, int *info)
{
    PASS(n, WRITES(MATRIX(a, n, n, lda)), potri, &uplo, &n, a, &lda);
}

void THLapack_(potrs)(char uplo, int n, int nrhs, real *a, int lda, real *b, int ldb, int *info)
{
    PASS(n, WRITES(MATRIX(b, n, nrhs, ldb)), potrs, &uplo, &n, &nrhs, a, &lda, b, &ldb);
}

void THLapack_(pstrf)(char uplo, int n, real *a, int lda, int *piv, int *rank, real tol, real *work,
                      int *info)
{
    PASS(n, WRITES(MATRIX(a, n, n, lda), VECTOR(piv, n), VECTOR(rank, 1), VECTOR(work, 2L * n)),
         pstrf, &uplo, &n, a, &lda, piv, rank, &tol, work);
}

void THLapack_(geqrf)(int m, int n, real *a, int lda, real *tau, real *work, int lwork, int *info)
{
    PASS_WORK(th_min(m, n), WRITES(MATRIX(a, m, n, lda), VECTOR(tau, th_min(m, n))), geqrf, &m, &n,
              a, &lda, tau);
}

void THLapack_(orgqr)(int m, int n, int k, real *a, int lda, real *tau, real *work, int lwork,
                      int *info)
{
    PASS_WORK(th_min(m, n), WRITES(MATRIX(a, m, n, lda)), orgqr, &m, &n, &k, a, &lda, tau);
}

void THLapack_(ormqr)(char side, char trans, int m, int n, int k, real *a, int lda, real *tau,
                      real *c, int ldc, real *work, int lwork, int *info)
{
    PASS_WORK(th_min(m, n), WRITES(MATRIX(c, m, n, ldc)), ormqr, &side, &trans, &m, &n, &k, a, &lda,
              tau, c, &ldc);
}
