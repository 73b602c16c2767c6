real TH_CONCAT_2(last_, Real)(THTensor *x)
#ifdef DEFINING
{
    return THTensor_(get1d)(x, THTensor_(size)(x, 0) - 1);
}
#else
    ;
#endif
