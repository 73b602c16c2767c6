THStorage *THStorage_(new)(void)
{
    return new_from(DTYPE, 0, &THDefaultAllocator, NULL);
}

THStorage *THStorage_(newWithSize)(ptrdiff_t size)
{
    return new_from(DTYPE, size, &THDefaultAllocator, NULL);
}

THStorage *THStorage_(newWithSize1)(real value0)
{
    return new_holding(DTYPE, &value0, 1);
}

THStorage *THStorage_(newWithSize2)(real value0, real value1)
{
    return new_holding(DTYPE, (real[]){value0, value1}, 2);
}

THStorage *THStorage_(newWithSize3)(real value0, real value1, real value2)
{
    return new_holding(DTYPE, (real[]){value0, value1, value2}, 3);
}

THStorage *THStorage_(newWithSize4)(real value0, real value1, real value2, real value3)
{
    return new_holding(DTYPE, (real[]){value0, value1, value2, value3}, 4);
}

THStorage *THStorage_(newWithAllocator)(ptrdiff_t size, THAllocator *allocator, void *context)
{
    return new_from(DTYPE, size, allocator, context);
}

THStorage *THStorage_(newWithData)(real *data, ptrdiff_t size)
{
    return THStorage_(newWithDataAndAllocator)(data, size, &THDefaultAllocator, NULL);
}

THStorage *THStorage_(newWithDataAndAllocator)(real *data, ptrdiff_t size, THAllocator *allocator,
                                               void *context)
{
    RETURN(void *, th_storage_adopt((th_storage **)&result, DTYPE, data, size, allocator, context));
}

THStorage *THStorage_(newWithMapping)(const char *filename, ptrdiff_t size, int flags)
{
    RETURN(void *, th_storage_map((th_storage **)&result, DTYPE, filename, size, flags));
}

void THStorage_(retain)(THStorage *storage)
{
    th_storage_retain(UNTYPED(storage));
}

void THStorage_(free)(THStorage *storage)
{
    th_storage_release(UNTYPED(storage));
}

void THStorage_(setFlag)(THStorage *storage, const char flag)
{
    th_storage_set_flags(UNTYPED(storage), flag & ~TH_STORAGE_OWN_FLAGS);
}

void THStorage_(clearFlag)(THStorage *storage, const char flag)
{
    th_storage_clear_flags(UNTYPED(storage), flag & ~TH_STORAGE_OWN_FLAGS);
}

real *THStorage_(data)(const THStorage *self)
{
    return self->data;
}

ptrdiff_t THStorage_(size)(const THStorage *self)
{
    return self->size;
}

size_t THStorage_(elementSize)(void)
{
    return sizeof(real);
}

real THStorage_(get)(const THStorage *self, ptrdiff_t index)
{
    real value = {0};
    if (has_index(UNTYPED(self), index))
        memcpy(&value, UNTYPED(self)->data + index * sizeof value, sizeof value);
    return value;
}

void THStorage_(set)(THStorage *self, ptrdiff_t index, real value)
{
    if (has_index(UNTYPED(self), index))
        legacy_set_element(UNTYPED(self)->data + index * sizeof value, &value, sizeof value);
}

void THStorage_(fill)(THStorage *storage, real value)
{
    th_raise_if(fill(DTYPE, UNTYPED(storage), &value));
}

void THStorage_(resize)(THStorage *storage, ptrdiff_t size)
{
    if (!th_raise_if(th_storage_resize(UNTYPED(storage), DTYPE, size)))
        th_track_move(UNTYPED(storage), false);
}

void THStorage_(swap)(THStorage *storage1, THStorage *storage2)
{
    if (th_raise_if(th_storage_swap(UNTYPED(storage1), UNTYPED(storage2))))
        return;
    th_track_move(UNTYPED(storage1), false);
    th_track_move(UNTYPED(storage2), false);
}

void THStorage_(rawCopy)(THStorage *storage, real *src)
{
    th_storage source = th_storage_wrap(src, storage->size);
    th_raise_if(copy(DTYPE, UNTYPED(storage), DTYPE, &source));
}

void THStorage_(copy)(THStorage *storage, THStorage *src)
{
    th_raise_if(copy(DTYPE, UNTYPED(storage), DTYPE, UNTYPED(src)));
}

#define DEFINE_COPY(Name)                                                                          \
    void THStorage_(copy##Name)(THStorage * storage, TH##Name##Storage * src)                      \
    {                                                                                              \
        th_raise_if(copy(DTYPE, UNTYPED(storage), TH_##Name, UNTYPED(src)));                       \
    }
LEGACY_TYPES(DEFINE_COPY)
#undef DEFINE_COPY
