/* Giving a tensor its sizes, strides and storage. */
#include <sys/mman.h>

#include "core/tensor.h"
#include "harness/harness.h"

TEST(list_of_sizes_ends_at_its_first_entry_below_one)
{
    CHECK_SIZES(TENSOR(THFloatTensor_newWithSize3d(2, 0, 3)), 2);
    THFloatTensor *tensor = TENSOR(THFloatTensor_newNarrow(counting_vector(5), 0, 2, 3));
    THFloatStorage *storage = tensor->storage;
    THFloatTensor_resize1d(tensor, -1);
    CHECK(tensor->nDimension == 0 && tensor->storage == storage && tensor->storageOffset == 2);
}

TEST(negative_stride_is_worked_out_and_zero_is_kept)
{
    CHECK_STRIDES(TENSOR(THFloatTensor_newWithSize(SIZES(2, 3), SIZES(-1, 2))), 6, 2);
    CHECK_STRIDES(TENSOR(THFloatTensor_newWithSize(SIZES(2, 3), SIZES(0, LONG_MIN))), 0, 1);
}

TEST(only_a_resize_to_the_present_shape_keeps_the_strides)
{
    THFloatTensor *tensor = TENSOR(THFloatTensor_newTranspose(counting_matrix(2, 3), 0, 1));
    THFloatTensor_resize2d(tensor, 3, 2);
    THFloatTensor_resizeAs(tensor, tensor);
    CHECK_STRIDES(tensor, 1, 3);
    THFloatTensor_resize2d(tensor, 2, 3);
    CHECK_STRIDES(tensor, 3, 1);
}

TEST(storage_grows_to_exactly_the_extent_and_never_shrinks)
{
    THFloatStorage *storage = counting_vector(3)->storage;
    THFloatTensor *tensor = TENSOR(THFloatTensor_newWithStorage2d(storage, 2, 2, 10, 3, 2));
    CHECK(storage->size == 2 + 1 + 10 + 4 && storage->data[2] == 2);
    THFloatTensor_resize1d(tensor, 1);
    CHECK(tensor->storage == storage && storage->size == 17);
}

TEST(extent_past_a_fixed_storage_is_an_error)
{
    THFloatTensor *fixed = counting_vector(4), *other = counting_vector(2);
    THFloatStorage_clearFlag(fixed->storage, TH_STORAGE_RESIZABLE);
    RAISES(GENERAL, "from 4 to 6", THFloatTensor_resize2d(fixed, 2, 3));
    RAISES(GENERAL, "from 4 to 5", THFloatTensor_setStorage1d(other, fixed->storage, 1, 4, 1));
    RAISES(GENERAL, "from 4 to 7", CHECK(!THFloatTensor_newWithStorage1d(fixed->storage, 0, 4, 2)));
    THFloatTensor_resize2d(fixed, 2, 2);
    CHECK_SIZES(fixed, 2, 2);
}

TEST(overflowing_product_of_sizes_is_an_error_even_if_it_wraps_to_a_fit)
{
    long wraps = (1L << 62) + 1; /* times 4, this wraps to 4 */
    THFloatTensor *four = counting_vector(4), *one = counting_vector(1);
    THLongStorage *size = SIZES(wraps, 4), *flat = SIZES(0, 0);
    RAISES(GENERAL, "overflow", CHECK(!THFloatTensor_newWithSize2d(wraps, 4)));
    RAISES(GENERAL, "overflow", CHECK(!THFloatTensor_newWithSize3d(1, 1L << 32, 1L << 32)));
    RAISES(GENERAL, "overflow", CHECK(!THFloatTensor_newWithSize(size, flat)));
    RAISES(GENERAL, "overflow", THFloatTensor_resize(four, size, NULL));
    RAISES(2, "overflow", CHECK(!THFloatTensor_newView(four, size)));
    RAISES(GENERAL, "overflow", CHECK(!THFloatTensor_newExpand(one, size)));
    RAISES(GENERAL, "overflow", THFloatTensor_expand(four, four, size));
}

TEST(overflowing_extent_is_an_error)
{
    THFloatTensor *tensor = counting_vector(4);
    THFloatStorage *storage = counting_vector(4)->storage;
    RAISES(GENERAL, "overflow", THFloatTensor_setStorage1d(tensor, storage, 0, 5, 1L << 62));
    RAISES(GENERAL, "overflow", THFloatTensor_setStorage1d(tensor, storage, LONG_MAX, 1, 1));
    RAISES(GENERAL, "overflow", THFloatTensor_setStorage1d(tensor, storage, LONG_MAX - 1, 3, 1));
    RAISES(GENERAL, "overflow",
           THFloatTensor_setStorage2d(tensor, storage, 0, 2, 1L << 62, 2, 1L << 62));
    RAISES(GENERAL, "overflow", THFloatTensor_setStorage1d(tensor, storage, 1L << 62, 1, 1));
    RAISES(GENERAL, "overflow", THFloatTensor_resize1d(tensor, 1L << 62));
}

TEST(bad_arguments_leave_a_tensor_on_its_old_storage)
{
    THFloatTensor *tensor = counting_vector(4);
    THFloatStorage *storage = counting_vector(9)->storage;
    THLongStorage *size = SIZES(2, 2), *stride = SIZES(1);
    RAISES(GENERAL, "offset -1", THFloatTensor_setStorage1d(tensor, storage, -1, 2, 1));
    RAISES(GENERAL, "offset -1", THFloatTensor_setStorage(tensor, storage, -1, NULL, NULL));
    RAISES(GENERAL, "offset -3", CHECK(!THFloatTensor_newWithStorage(storage, -3, size, NULL)));
    RAISES(5, "2 sizes but 1", THFloatTensor_setStorage(tensor, storage, 0, size, stride));
    RAISES(4, "2 sizes but 1", CHECK(!THFloatTensor_newWithStorage(storage, 0, size, stride)));
    RAISES(3, "2 sizes but 1", THFloatTensor_resize(tensor, size, stride));
    RAISES(2, "NULL", THFloatTensor_resize(tensor, NULL, NULL));
}

TEST(missing_array_of_sizes_is_an_error)
{
    THFloatTensor *tensor = counting_vector(4);
    RAISES(GENERAL, "NULL", THFloatTensor_resizeNd(tensor, 2, NULL, NULL));
    RAISES(GENERAL, "NULL", THFloatTensor_setStorageNd(tensor, NULL, 0, 2, NULL, NULL));
    THFloatTensor_resizeNd(tensor, 0, NULL, NULL);
    CHECK_EQUAL(tensor->nDimension, 0);
}

static THLongStorage *ones(long count)
{
    THLongStorage *size = STORAGE(THLongStorage_newWithSize(count));
    THLongStorage_fill(size, 1);
    return size;
}

TEST(a_hundred_dimensions_work)
{
    THLongStorage *size = ones(100);
    size->data[0] = 2;
    size->data[99] = 3;
    THFloatTensor *deep = TENSOR(THFloatTensor_newView(counting_vector(6), size));
    THFloatTensor_transpose(deep, NULL, 0, 99);
    THFloatTensor *clone = TENSOR(THFloatTensor_newClone(deep));
    CHECK(clone->nDimension == 100 && THFloatTensor_nElement(clone) == 6);
    THFloatTensor_squeeze(clone, NULL);
    CHECK_SIZES(clone, 3, 2);
    CHECK_EQUAL(THFloatTensor_get2d(clone, 1, 1), 4);

    CHECK(strstr(THFloatTensor_desc(deep).str, "..."));
    RAISES(GENERAL, "...)", THFloatTensor_copy(deep, &(THFloatTensor){0}));
}

TEST(more_dimensions_than_the_limit_are_an_error)
{
    THFloatTensor *deepest = TENSOR(THFloatTensor_newWithSize(ones(TH_MAX_RANK), NULL));
    THLongStorage *too_many = ones(TH_MAX_RANK + 1);
    RAISES(GENERAL, "dimensions", THFloatTensor_resize(deepest, too_many, NULL));
    RAISES(GENERAL, "dimensions", THFloatTensor_expand(deepest, deepest, too_many));
    RAISES(GENERAL, "dimensions", THFloatTensor_unsqueeze1d(deepest, NULL, 0));
    RAISES(GENERAL, "dimensions", THFloatTensor_unfold(deepest, NULL, 0, 1, 1));
}

TEST(a_struct_built_with_too_many_dimensions_is_an_error)
{
    THFloatTensor *out = TENSOR(THFloatTensor_new()), *x = counting_vector(1);
    THLongTensor *indices = TENSOR(THLongTensor_new());
    THGenerator *rng = seeded(1);
    THFloatTensor deep = *x;
    deep.nDimension = 1000;
    deep.size = deep.stride = ones(deep.nDimension)->data;
#define TOO_DEEP(call) RAISES(GENERAL, "128 dimensions, got 1000", THFloatTensor_##call)
    TOO_DEEP(fill(&deep, 1));
    TOO_DEEP(copy(&deep, x));
    TOO_DEEP(copy(x, &deep));
    TOO_DEEP(newClone(&deep));
    TOO_DEEP(newContiguous(&deep));
    TOO_DEEP(resizeAs(out, &deep));
    TOO_DEEP(select(out, &deep, 999, 0));
    TOO_DEEP(cadd(x, x, 1, &deep));
    TOO_DEEP(exp(&deep, x));
    TOO_DEEP(sum(out, &deep, 999, 1));
    TOO_DEEP(sort(out, indices, &deep, 999, 0));
    TOO_DEEP(dot(x, &deep));
    TOO_DEEP(cat(out, x, &deep, 0));
    TOO_DEEP(uniform(&deep, rng, 0, 1));
}

TEST(counts_and_indices_go_past_32_bits)
{
    /* Only the pages that are touched take memory. */
    long size = 5L << 30, rows = 5 << 10, columns = 1 << 20;
    unsigned char *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        skip("cannot reserve 5 GiB of address space");
    madvise(data, size, MADV_NOHUGEPAGE);
    THByteStorage storage = {.data = data, .size = size};
    THByteTensor *tensor = THByteTensor_newWithStorage2d(&storage, 0, rows, -1, columns, -1);
    CHECK_EQUAL(THByteTensor_nElement(tensor), size);
    THByteTensor_set2d(tensor, rows - 1, columns - 1, 42);
    CHECK_EQUAL(THByteStorage_get(&storage, size - 1), 42);

    THByteTensor_select(tensor, NULL, 1, columns - 1);
    CHECK_EQUAL(THByteTensor_get1d(TENSOR(THByteTensor_newClone(tensor)), rows - 1), 42);
    THByteTensor_free(tensor);
    munmap(data, size);
}

static THFloatTensor *new_engine_tensor(THFloatStorage *storage, int rank, const long *size)
{
    th_view view;
    th_tensor *tensor;
    th_view_init(&view, TH_Float, (th_storage *)storage);
    for (; view.rank < rank; view.rank++)
        view.dim[view.rank] = (th_dim){size[view.rank], 1};
    CHECK(th_tensor_new(&tensor, &view) == TH_OK);
    return TENSOR((THFloatTensor *)tensor);
}

static int engine_rank(THFloatTensor *tensor)
{
    th_view view;
    CHECK(th_tensor_read(&view, (th_ref){(th_tensor *)tensor, TH_Float}) == TH_OK);
    return view.rank;
}

TEST(shapes_that_torch7_lacks_look_legal_until_a_resize_ends_them)
{
    THFloatStorage *storage = counting_vector(4)->storage;
    THFloatTensor *scalar = new_engine_tensor(storage, 0, NULL);
    THFloatTensor *empty = new_engine_tensor(storage, 3, LONGS(3, 0, 4));
    CHECK_SIZES(scalar, 1);
    CHECK(empty->nDimension == 0 && THFloatTensor_nElement(empty) == 0);
    THFloatTensor_clearFlag(scalar, (char)0xFE);
    CHECK(engine_rank(scalar) == 0 && engine_rank(empty) == 3);

    THFloatTensor_resize1d(scalar, 1);
    THFloatTensor_resize1d(empty, 0);
    CHECK(engine_rank(scalar) == 1 && engine_rank(empty) == 1);
}
