#define NEW_WITH_STORAGE(shape) NEW(legacy_set_storage, UNTYPED(storage), offset, shape)
#define SET_STORAGE(shape) th_raise_if(legacy_set_storage(SELF, UNTYPED(storage), offset, shape))

THTensor *THTensor_(new)(void)
{
    NEW(legacy_set_storage, NULL, 0, SIZES(0));
}

THTensor *THTensor_(newWithSize)(THLongStorage *size, THLongStorage *stride)
{
    NEW(set_storage, NULL, 0, size, stride);
}

THTensor *THTensor_(newWithSize1d)(long size0)
{
    NEW(legacy_set_storage, NULL, 0, SIZES(size0));
}

THTensor *THTensor_(newWithSize2d)(long size0, long size1)
{
    NEW(legacy_set_storage, NULL, 0, SIZES(size0, size1));
}

THTensor *THTensor_(newWithSize3d)(long size0, long size1, long size2)
{
    NEW(legacy_set_storage, NULL, 0, SIZES(size0, size1, size2));
}

THTensor *THTensor_(newWithSize4d)(long size0, long size1, long size2, long size3)
{
    NEW(legacy_set_storage, NULL, 0, SIZES(size0, size1, size2, size3));
}

THTensor *THTensor_(newWithStorage)(THStorage *storage, ptrdiff_t offset, THLongStorage *size,
                                    THLongStorage *stride)
{
    NEW(set_storage, UNTYPED(storage), offset, size, stride);
}

THTensor *THTensor_(newWithStorage1d)(THStorage *storage, ptrdiff_t offset, long size0,
                                      long stride0)
{
    NEW_WITH_STORAGE(STRIDED(1, (size0), (stride0)));
}

THTensor *THTensor_(newWithStorage2d)(THStorage *storage, ptrdiff_t offset, long size0,
                                      long stride0, long size1, long stride1)
{
    NEW_WITH_STORAGE(STRIDED(2, (size0, size1), (stride0, stride1)));
}

THTensor *THTensor_(newWithStorage3d)(THStorage *storage, ptrdiff_t offset, long size0,
                                      long stride0, long size1, long stride1, long size2,
                                      long stride2)
{
    NEW_WITH_STORAGE(STRIDED(3, (size0, size1, size2), (stride0, stride1, stride2)));
}

THTensor *THTensor_(newWithStorage4d)(THStorage *storage, ptrdiff_t offset, long size0,
                                      long stride0, long size1, long stride1, long size2,
                                      long stride2, long size3, long stride3)
{
    NEW_WITH_STORAGE(
        STRIDED(4, (size0, size1, size2, size3), (stride0, stride1, stride2, stride3)));
}

void THTensor_(setStorage)(THTensor *self, THStorage *storage, ptrdiff_t offset,
                           THLongStorage *size, THLongStorage *stride)
{
    th_raise_if(set_storage(SELF, UNTYPED(storage), offset, size, stride));
}

void THTensor_(setStorageNd)(THTensor *self, THStorage *storage, ptrdiff_t offset, int ndim,
                             long *size, long *stride)
{
    SET_STORAGE(((legacy_shape){ndim, size, stride}));
}

void THTensor_(setStorage1d)(THTensor *self, THStorage *storage, ptrdiff_t offset, long size0,
                             long stride0)
{
    SET_STORAGE(STRIDED(1, (size0), (stride0)));
}

void THTensor_(setStorage2d)(THTensor *self, THStorage *storage, ptrdiff_t offset, long size0,
                             long stride0, long size1, long stride1)
{
    SET_STORAGE(STRIDED(2, (size0, size1), (stride0, stride1)));
}

void THTensor_(setStorage3d)(THTensor *self, THStorage *storage, ptrdiff_t offset, long size0,
                             long stride0, long size1, long stride1, long size2, long stride2)
{
    SET_STORAGE(STRIDED(3, (size0, size1, size2), (stride0, stride1, stride2)));
}

void THTensor_(setStorage4d)(THTensor *self, THStorage *storage, ptrdiff_t offset, long size0,
                             long stride0, long size1, long stride1, long size2, long stride2,
                             long size3, long stride3)
{
    SET_STORAGE(STRIDED(4, (size0, size1, size2, size3), (stride0, stride1, stride2, stride3)));
}

void THTensor_(resize)(THTensor *self, THLongStorage *size, THLongStorage *stride)
{
    th_raise_if(resize(SELF, size, stride));
}

void THTensor_(resizeAs)(THTensor *self, THTensor *src)
{
    th_raise_if(legacy_resize(SELF, legacy_sizes_of(PLAIN(src))));
}

void THTensor_(resizeNd)(THTensor *self, int ndim, long *size, long *stride)
{
    th_raise_if(legacy_resize(SELF, (legacy_shape){ndim, size, stride}));
}

void THTensor_(resize1d)(THTensor *self, long size0)
{
    th_raise_if(legacy_resize(SELF, SIZES(size0)));
}

void THTensor_(resize2d)(THTensor *self, long size0, long size1)
{
    th_raise_if(legacy_resize(SELF, SIZES(size0, size1)));
}

void THTensor_(resize3d)(THTensor *self, long size0, long size1, long size2)
{
    th_raise_if(legacy_resize(SELF, SIZES(size0, size1, size2)));
}

void THTensor_(resize4d)(THTensor *self, long size0, long size1, long size2, long size3)
{
    th_raise_if(legacy_resize(SELF, SIZES(size0, size1, size2, size3)));
}

void THTensor_(resize5d)(THTensor *self, long size0, long size1, long size2, long size3, long size4)
{
    th_raise_if(legacy_resize(SELF, SIZES(size0, size1, size2, size3, size4)));
}
