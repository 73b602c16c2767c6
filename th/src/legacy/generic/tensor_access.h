void THTensor_(retain)(THTensor *self)
{
    th_tensor_retain(PLAIN(self));
}

void THTensor_(free)(THTensor *self)
{
    th_tensor_release(PLAIN(self));
}

void THTensor_(setFlag)(THTensor *self, const char flag)
{
    th_tensor_set_flags(PLAIN(self), flag, true);
}

void THTensor_(clearFlag)(THTensor *self, const char flag)
{
    th_tensor_set_flags(PLAIN(self), flag, false);
}

THStorage *THTensor_(storage)(const THTensor *self)
{
    return self->storage;
}

ptrdiff_t THTensor_(storageOffset)(const THTensor *self)
{
    return self->storageOffset;
}

real *THTensor_(data)(const THTensor *self)
{
    return self->storage && self->storage->data ? self->storage->data + self->storageOffset : NULL;
}

int THTensor_(nDimension)(const THTensor *self)
{
    return self->nDimension;
}

ptrdiff_t THTensor_(nElement)(const THTensor *self)
{
    return THSize_nElement(self->nDimension, self->size);
}

long THTensor_(size)(const THTensor *self, int dim)
{
    return th_raise_if(legacy_check_dim(PLAIN(self), dim, 2)) ? 0 : self->size[dim];
}

long THTensor_(stride)(const THTensor *self, int dim)
{
    return th_raise_if(legacy_check_dim(PLAIN(self), dim, 2)) ? 0 : self->stride[dim];
}

THLongStorage *THTensor_(newSizeOf)(THTensor *self)
{
    RETURN(THLongStorage *, legacy_new_longs(&result, self->size, self->nDimension, 1));
}

THLongStorage *THTensor_(newStrideOf)(THTensor *self)
{
    RETURN(THLongStorage *, legacy_new_longs(&result, self->stride, self->nDimension, 1));
}

THDescBuff THTensor_(desc)(const THTensor *self)
{
    return describe(REF(self));
}

THDescBuff THTensor_(sizeDesc)(const THTensor *self)
{
    return _THSizeDesc(self->size, self->nDimension);
}

int THTensor_(isContiguous)(const THTensor *self)
{
    return is_contiguous(REF(self));
}

int THTensor_(isSameSizeAs)(const THTensor *self, const THTensor *src)
{
    return has_sizes(PLAIN(self), src->size, src->nDimension);
}

int THTensor_(isSetTo)(const THTensor *self, const THTensor *src)
{
    return is_set_to(PLAIN(self), PLAIN(src));
}

int THTensor_(isSize)(const THTensor *self, const THLongStorage *dims)
{
    return has_sizes(PLAIN(self), dims->data, dims->size);
}

static real THTensor_(load)(const THTensor *self, legacy_shape at)
{
    real value = {0};
    char *element;
    if (!th_raise_if(locate(&element, REF(self), at)))
        memcpy(&value, element, sizeof value);
    return value;
}

static void THTensor_(store)(THTensor *self, legacy_shape at, real value)
{
    char *element;
    if (!th_raise_if(locate(&element, REF(self), at)))
        legacy_set_element(element, &value, sizeof value);
}

real THTensor_(get1d)(const THTensor *self, long x0)
{
    return THTensor_(load)(self, SIZES(x0));
}

real THTensor_(get2d)(const THTensor *self, long x0, long x1)
{
    return THTensor_(load)(self, SIZES(x0, x1));
}

real THTensor_(get3d)(const THTensor *self, long x0, long x1, long x2)
{
    return THTensor_(load)(self, SIZES(x0, x1, x2));
}

real THTensor_(get4d)(const THTensor *self, long x0, long x1, long x2, long x3)
{
    return THTensor_(load)(self, SIZES(x0, x1, x2, x3));
}

void THTensor_(set1d)(THTensor *self, long x0, real value)
{
    THTensor_(store)(self, SIZES(x0), value);
}

void THTensor_(set2d)(THTensor *self, long x0, long x1, real value)
{
    THTensor_(store)(self, SIZES(x0, x1), value);
}

void THTensor_(set3d)(THTensor *self, long x0, long x1, long x2, real value)
{
    THTensor_(store)(self, SIZES(x0, x1, x2), value);
}

void THTensor_(set4d)(THTensor *self, long x0, long x1, long x2, long x3, real value)
{
    THTensor_(store)(self, SIZES(x0, x1, x2, x3), value);
}
