size_t TH_FILE_NAME_(read, Raw)(THFile *self, real *data, size_t n)
{
    RETURN(size_t, read_elements(&result, self, DTYPE, data, n));
}

size_t TH_FILE_NAME_(write, Raw)(THFile *self, real *data, size_t n)
{
    RETURN(size_t, write_elements(&result, self, DTYPE, data, n));
}

size_t TH_FILE_NAME_(read, )(THFile *self, THStorage *storage)
{
    return th_raise_if(check_storage(storage))
               ? 0
               : TH_FILE_NAME_(read, Raw)(self, storage->data, storage->size);
}

size_t TH_FILE_NAME_(write, )(THFile *self, THStorage *storage)
{
    return th_raise_if(check_storage(storage))
               ? 0
               : TH_FILE_NAME_(write, Raw)(self, storage->data, storage->size);
}

real TH_FILE_NAME_(read, Scalar)(THFile *self)
{
    real scalar = {0};
    TH_FILE_NAME_(read, Raw)(self, &scalar, 1);
    return scalar;
}

void TH_FILE_NAME_(write, Scalar)(THFile *self, real scalar)
{
    TH_FILE_NAME_(write, Raw)(self, &scalar, 1);
}
