void THVector_(fill)(real *x, const real c, const ptrdiff_t n)
{
    fill(DTYPE, x, &c, n);
}

void THVector_(copy)(real *y, const real *x, const ptrdiff_t n)
{
    copy(DTYPE, y, x, n);
}

void THVector_(adds)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_add, DTYPE, y, x, &c, NUMBER, NULL, n));
}

void THVector_(muls)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_mul, DTYPE, y, x, &c, NUMBER, NULL, n));
}

void THVector_(divs)(real *y, const real *x, const real c, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_div, DTYPE, y, x, &c, NUMBER, NULL, n));
}

void THVector_(cadd)(real *z, const real *x, const real *y, const real c, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_add_scaled, DTYPE, z, x, y, ARRAY, &c, n));
}

void THVector_(cmul)(real *z, const real *x, const real *y, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_mul, DTYPE, z, x, y, ARRAY, NULL, n));
}

void THVector_(cdiv)(real *z, const real *x, const real *y, const ptrdiff_t n)
{
    th_raise_if(combine(LEGACY_div, DTYPE, z, x, y, ARRAY, NULL, n));
}

void THVector_(vectorDispatchInit)(void)
{
}
