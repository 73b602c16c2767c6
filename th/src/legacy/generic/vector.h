void THVector_(fill)(real *x, const real c, const ptrdiff_t n)
{
    map(TH_SMALL_FILL, DTYPE, x, x, x, n, BITS(c));
}

void THVector_(copy)(real *y, const real *x, const ptrdiff_t n)
{
    map(TH_SMALL_COPY, DTYPE, y, x, y, n, 0);
}

void THVector_(adds)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    map(TH_SMALL_ADD_SCALAR, DTYPE, y, x, y, n, BITS(c));
}

void THVector_(muls)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    map(TH_SMALL_MUL_SCALAR, DTYPE, y, x, y, n, BITS(c));
}

void THVector_(divs)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    map(TH_SMALL_DIV_SCALAR, DTYPE, y, x, y, n, BITS(c));
}

void THVector_(cadd)(real *z, const real *x, const real *y, const real c, const ptrdiff_t n)
{
    /* A strided convolution calls this once for each element. */
    if (TH_UNLIKELY(n != 1 || !z || !x || !y) || !th_add_scaled_once(DTYPE, z, x, y, &c))
        map(TH_SMALL_ADD_SCALED, DTYPE, z, x, y, n, BITS(c));
    else if (th_is_tracking())
        th_track_bytes_written(z, sizeof *z);
}

void THVector_(cmul)(real *z, const real *x, const real *y, const ptrdiff_t n)
{
    map(TH_SMALL_MUL, DTYPE, z, x, y, n, 0);
}

void THVector_(cdiv)(real *z, const real *x, const real *y, const ptrdiff_t n)
{
    map(TH_SMALL_DIV, DTYPE, z, x, y, n, 0);
}

void THVector_(vectorDispatchInit)(void)
{
}
