void THTensor_(copy)(THTensor *self, THTensor *src)
{
    th_raise_if(copy(REF(self), REF(src)));
}

#define DEFINE_COPY(Name)                                                                          \
    void THTensor_(copy##Name)(THTensor * self, TH##Name##Tensor * src)                            \
    {                                                                                              \
        th_raise_if(copy(REF(self), REF_OF(Name, src)));                                           \
    }
LEGACY_TYPES(DEFINE_COPY)
#undef DEFINE_COPY

void THTensor_(freeCopyTo)(THTensor *self, THTensor *dst)
{
    if (self == dst || !th_raise_if(copy(REF(dst), REF(self))))
        th_tensor_release(PLAIN(self));
}

THTensor *THTensor_(newClone)(THTensor *self)
{
    NEW(clone, PLAIN(self));
}

THTensor *THTensor_(newContiguous)(THTensor *self)
{
    /* Cloning reports too high a rank. */
    if (self->nDimension > TH_MAX_RANK || !is_contiguous(REF(self)))
        return THTensor_(newClone)(self);
    th_tensor_retain(PLAIN(self));
    return self;
}
