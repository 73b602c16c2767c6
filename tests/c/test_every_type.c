/* The storage and tensor functions, once for each of the eight element types. */
#ifndef TH_GENERIC_FILE

#include "harness/harness.h"

#define VALUE(number) TH_CONVERT_ACCREAL_TO_REAL(number)
#define CHECK_VALUE(got, want) CHECK_EQUAL(TH_CONVERT_REAL_TO_ACCREAL(got), want)
#define COUNTING(size) TH_CONCAT_2(counting, Real)(size)

#define TH_GENERIC_FILE "test_every_type.c"
#include <TH/THGenerateStoredTypes.h>

#else

static THStorage *TH_CONCAT_2(counting, Real)(long size)
{
    THStorage *storage = STORAGE(THStorage_(newWithSize)(size));
    for (long i = 0; i < size; i++)
        THStorage_(set)(storage, i, VALUE(i));
    return storage;
}

TEST(new_storage_is_empty_and_owns_its_memory)
{
    THStorage *storage = STORAGE(THStorage_(new)());
    CHECK(!THStorage_(data)(storage) && THStorage_(size)(storage) == 0 && !storage->view);
    CHECK(storage->flag == 7 && storage->refcount == 1 &&
          storage->allocator == &THDefaultAllocator);
    CHECK_EQUAL(THStorage_(elementSize)(), sizeof(real));
}

TEST(storage_holds_the_values_it_was_made_with)
{
    THStorage *made[] = {
        STORAGE(THStorage_(newWithSize1)(VALUE(1))),
        STORAGE(THStorage_(newWithSize2)(VALUE(1), VALUE(2))),
        STORAGE(THStorage_(newWithSize3)(VALUE(1), VALUE(2), VALUE(3))),
        STORAGE(THStorage_(newWithSize4)(VALUE(1), VALUE(2), VALUE(3), VALUE(4))),
    };
    for (long n = 0; n < COUNT(made); n++) {
        CHECK_EQUAL(made[n]->size, n + 1);
        for (long i = 0; i <= n; i++)
            CHECK_VALUE(THStorage_(get)(made[n], i), i + 1);
    }
}

TEST(fill_covers_a_storage_from_any_source_of_memory)
{
    THStorage *made[] = {
        STORAGE(THStorage_(newWithAllocator)(99, &THDefaultAllocator, NULL)),
        STORAGE(THStorage_(newWithData)(malloc(99 * sizeof(real)), 99)),
        STORAGE(THStorage_(newWithDataAndAllocator)(malloc(99 * sizeof(real)), 99,
                                                    &THDefaultAllocator, NULL)),
        STORAGE(THStorage_(newWithMapping)("file", 99, TH_ALLOCATOR_MAPPED_SHARED)),
    };
    for (long n = 0; n < COUNT(made); n++) {
        THStorage_(fill)(made[n], VALUE(42));
        CHECK_EQUAL(made[n]->size, 99);
        for (long i = 0; i < 99; i++)
            CHECK_VALUE(made[n]->data[i], 42);
    }
}

TEST(storage_size_must_be_neither_negative_nor_overflowing)
{
    THStorage *storage = COUNTING(2);
    long sizes[] = {-1, (unsigned long)PTRDIFF_MAX / sizeof(real) + 1};
    for (long i = 0; i < COUNT(sizes); i++) {
        const char *text = sizes[i] < 0 ? "negative" : "overflow";
        RAISES(GENERAL, text, CHECK(!THStorage_(newWithSize)(sizes[i])));
        RAISES(GENERAL, text, CHECK(!THStorage_(newWithData)(storage->data, sizes[i])));
        RAISES(GENERAL, text, THStorage_(resize)(storage, sizes[i]));
    }
}

TEST(storage_index_out_of_bounds_is_an_error)
{
    THStorage *storage = COUNTING(3);
    RAISES(2, "index 3", CHECK_VALUE(THStorage_(get)(storage, 3), 0));
    RAISES(2, "index -1", THStorage_(set)(storage, -1, VALUE(9)));
}

TEST(storage_resizes_only_with_its_flag_and_keeps_its_contents)
{
    THStorage *storage = COUNTING(3);
    THStorage_(clearFlag)(storage, TH_STORAGE_RESIZABLE);
    RAISES(GENERAL, "not resizable", THStorage_(resize)(storage, 3));
    THStorage_(setFlag)(storage, TH_STORAGE_RESIZABLE);
    THStorage_(resize)(storage, 9000);
    THStorage_(set)(storage, 8999, VALUE(9));
    CHECK_VALUE(storage->data[2], 2);
}

TEST(swap_exchanges_contents_but_not_counts)
{
    THStorage *a = COUNTING(3), *b = COUNTING(5);
    real *data = a->data;
    THStorage_(retain)(a);
    THStorage_(swap)(a, b);
    CHECK(a->size == 5 && b->size == 3 && b->data == data && a->refcount == 2 && b->refcount == 1);
    THStorage_(free)(a);
    THStorage_(free)(NULL);
}

TEST(storage_copies_take_a_storage_or_an_array)
{
    THStorage *storage = COUNTING(2);
    THStorage_(rawCopy)(storage, (real[]){VALUE(7), VALUE(8)});
    CHECK_VALUE(storage->data[1], 8);
    THStorage_(copy)(storage, COUNTING(2));
    CHECK_VALUE(storage->data[1], 1);
}

TEST(new_tensor_is_empty_and_has_no_storage)
{
    THTensor *tensor = TENSOR(THTensor_(new)());
    CHECK(!THTensor_(storage)(tensor) && !THTensor_(data)(tensor) && !tensor->size);
    CHECK(THTensor_(nDimension)(tensor) == 0 && THTensor_(nElement)(tensor) == 0);
    CHECK(THTensor_(isContiguous)(tensor) && !THTensor_(isSetTo)(tensor, tensor));
    CHECK(tensor->refcount == 1 && tensor->flag == 1);
}

TEST(tensor_counts_references_while_it_has_the_flag)
{
    THTensor *tensor = TENSOR(THTensor_(new)());
    THTensor_(retain)(tensor);
    THTensor_(clearFlag)(tensor, TH_TENSOR_REFCOUNTED);
    THTensor_(free)(tensor);
    CHECK_EQUAL(tensor->refcount, 2);
    THTensor_(setFlag)(tensor, TH_TENSOR_REFCOUNTED);
    THTensor_(free)(tensor);
    THTensor_(free)(NULL);
    CHECK_EQUAL(tensor->refcount, 1);
}

TEST(constructors_and_resizes_agree_on_row_major_strides)
{
    THTensor *tensor = TENSOR(THTensor_(new)());
    THTensor_(resize1d)(tensor, 2);
    CHECK(THTensor_(isSameSizeAs)(tensor, TENSOR(THTensor_(newWithSize1d)(2))));
    THTensor_(resize2d)(tensor, 2, 3);
    CHECK(THTensor_(isSameSizeAs)(tensor, TENSOR(THTensor_(newWithSize2d)(2, 3))));
    THTensor_(resize3d)(tensor, 2, 3, 4);
    CHECK(THTensor_(isSameSizeAs)(tensor, TENSOR(THTensor_(newWithSize3d)(2, 3, 4))));
    THTensor_(resize4d)(tensor, 2, 3, 4, 5);
    CHECK(THTensor_(isSameSizeAs)(tensor, TENSOR(THTensor_(newWithSize4d)(2, 3, 4, 5))));
    THTensor_(resize5d)(tensor, 2, 3, 4, 5, 6);
    CHECK_STRIDES(tensor, 360, 120, 30, 6, 1);
    THTensor_(resize)(tensor, SIZES(7, 8), NULL);
    CHECK_STRIDES(tensor, 8, 1);
    THTensor_(resizeNd)(tensor, 2, LONGS(8, 7), NULL);
    CHECK_STRIDES(tensor, 7, 1);
    THTensor_(resizeAs)(tensor, TENSOR(THTensor_(newWithSize)(SIZES(3, 9), SIZES(1, 3))));
    CHECK_STRIDES(tensor, 9, 1);
}

TEST(elements_are_found_by_offset_and_strides)
{
    THStorage *s = COUNTING(60);
    THTensor *t = TENSOR(THTensor_(new)());
    THTensor_(setStorage1d)(t, s, 1, 2, 3);
    THTensor_(set1d)(t, 1, VALUE(101));
    CHECK_VALUE(THTensor_(get1d)(TENSOR(THTensor_(newWithStorage1d)(s, 1, 2, 3)), 1), 101);
    THTensor_(setStorage2d)(t, s, 1, 2, 3, 4, 5);
    THTensor_(set2d)(t, 1, 2, VALUE(102));
    CHECK_VALUE(THTensor_(get2d)(TENSOR(THTensor_(newWithStorage2d)(s, 1, 2, 3, 4, 5)), 1, 2), 102);
    THTensor_(setStorage3d)(t, s, 1, 2, 3, 4, 5, 6, 2);
    THTensor_(set3d)(t, 1, 2, 3, VALUE(103));
    CHECK_VALUE(
        THTensor_(get3d)(TENSOR(THTensor_(newWithStorage3d)(s, 1, 2, 3, 4, 5, 6, 2)), 1, 2, 3),
        103);
    THTensor_(setStorage4d)(t, s, 1, 2, 3, 4, 5, 6, 2, 7, 4);
    THTensor_(set4d)(t, 1, 2, 3, 4, VALUE(104));
    CHECK_VALUE(THTensor_(get4d)(TENSOR(THTensor_(newWithStorage4d)(s, 1, 2, 3, 4, 5, 6, 2, 7, 4)),
                                 1, 2, 3, 4),
                104);
    long locations[] = {4, 14, 20, 36};
    for (long i = 0; i < COUNT(locations); i++)
        CHECK_VALUE(s->data[locations[i]], 101 + i);
}

TEST(getters_report_what_a_tensor_was_set_to)
{
    THStorage *storage = COUNTING(20);
    THTensor *tensor = TENSOR(THTensor_(new)());
    THTensor_(setStorage)(tensor, storage, 4, SIZES(2, 3), SIZES(1, 5));
    CHECK(THTensor_(storageOffset)(tensor) == 4 && THTensor_(data)(tensor) == storage->data + 4);
    CHECK(THTensor_(size)(tensor, 1) == 3 && THTensor_(stride)(tensor, 1) == 5);
    CHECK(THTensor_(isSize)(tensor, SIZES(2, 3)) && !THTensor_(isSize)(tensor, SIZES(3, 2)));
    CHECK_TEXT(THTensor_(sizeDesc)(tensor).str, "[2 x 3]");
    CHECK_TEXT(THTensor_(desc)(tensor).str,
               TH_CONCAT_STRING_3(torch., Real, Tensor) " of size 2x3");

    THLongStorage *size = STORAGE(THTensor_(newSizeOf)(tensor));
    THLongStorage *stride = STORAGE(THTensor_(newStrideOf)(tensor));
    THTensor *twin = TENSOR(THTensor_(newWithStorage)(storage, 4, size, stride));
    CHECK(THTensor_(isSetTo)(tensor, twin));
    THTensor_(setStorageNd)(twin, storage, 4, 2, LONGS(2, 3), LONGS(1, 4));
    CHECK(!THTensor_(isSetTo)(tensor, twin));
}

TEST(each_view_and_its_constructor_select_the_same_elements)
{
    THTensor *src = TENSOR(THTensor_(newWithStorage2d)(COUNTING(12), 0, 3, -1, 4, -1));
    THTensor *out = TENSOR(THTensor_(new)());
    THTensor_(set)(out, src);
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newWithTensor)(src))));
    THTensor_(narrow)(out, src, 1, 1, 2);
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newNarrow)(src, 1, 1, 2))));
    CHECK_VALUE(THTensor_(get2d)(out, 2, 1), 10);
    THTensor_(select)(out, src, 1, 3);
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newSelect)(src, 1, 3))));
    CHECK_VALUE(THTensor_(get1d)(out, 1), 7);
    THTensor_(transpose)(out, src, 0, 1);
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newTranspose)(src, 0, 1))));
    CHECK_VALUE(THTensor_(get2d)(out, 1, 2), 9);
    THTensor_(unfold)(out, src, 1, 3, 1);
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newUnfold)(src, 1, 3, 1))));
    CHECK_VALUE(THTensor_(get3d)(out, 1, 1, 2), 7);
    THTensor_(expand)(out, src, SIZES(5, 3, 4));
    CHECK(THTensor_(isSetTo)(out, TENSOR(THTensor_(newExpand)(src, SIZES(5, 3, 4)))));
    CHECK_VALUE(THTensor_(get3d)(out, 4, 1, 2), 6);
}

TEST(dimensions_of_size_one_come_and_go)
{
    THTensor *flat = TENSOR(THTensor_(newWithStorage1d)(COUNTING(6), 0, 6, 1));
    THTensor *tensor = TENSOR(THTensor_(newView)(flat, SIZES(1, 2, -1)));
    THTensor_(unsqueeze1d)(tensor, NULL, 2);
    CHECK_SIZES(tensor, 1, 2, 1, 3);
    THTensor_(squeeze1d)(tensor, NULL, 0);
    CHECK_SIZES(tensor, 2, 1, 3);
    THTensor_(squeeze)(tensor, NULL);
    THTensor_(expandNd)(&flat, &tensor, 1);
    CHECK_SIZES(flat, 2, 3);
}

TEST(clone_has_a_storage_of_its_own)
{
    THTensor *src = TENSOR(THTensor_(newWithStorage1d)(COUNTING(6), 1, 3, 2));
    THTensor *clone = TENSOR(THTensor_(newClone)(src));
    THTensor_(set1d)(src, 2, VALUE(42));
    CHECK_VALUE(clone->storage->data[2], 5);
    THTensor_(copy)(clone, src);
    CHECK_VALUE(clone->storage->data[2], 42);
}

TEST(writes_to_a_contiguous_stand_in_come_back_through_free_copy_to)
{
    for (long stride = 1; stride <= 2; stride++) {
        THTensor *tensor = TENSOR(THTensor_(newWithStorage1d)(COUNTING(6), 0, 3, stride));
        THTensor *stand_in = THTensor_(newContiguous)(tensor);
        CHECK_EQUAL(stand_in == tensor, stride == 1);
        THTensor_(data)(stand_in)[2] = VALUE(42);
        THTensor_(freeCopyTo)(stand_in, tensor);
        CHECK_VALUE(tensor->storage->data[2 * stride], 42);
    }
}

#endif
