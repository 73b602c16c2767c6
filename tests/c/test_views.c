/* Views at and beyond their limits. The recorded calls cover the ordinary ones. */
#include "harness/harness.h"

/* Both forms of a view: into an existing tensor, and as a constructor. */
#define REFUSES(argument, text, set, construct, src, ...)                                          \
    do {                                                                                           \
        THFloatTensor *out = counting_vector(2);                                                   \
        RAISES(argument, text, THFloatTensor_##set(out, src, __VA_ARGS__));                        \
        RAISES(argument, text, CHECK(!THFloatTensor_##construct(src, __VA_ARGS__)));               \
    } while (0)

TEST(dimension_out_of_range_is_an_error_that_counts_from_one)
{
    THFloatTensor *src = counting_matrix(3, 4);
    int dims[] = {-1, 3, INT_MAX, INT_MIN};
    for (long i = 0; i < COUNT(dims); i++) {
        int dim = dims[i];
        char text[32];
        snprintf(text, sizeof text, "dimension %ld ", dim + 1L);
        REFUSES(2, text, narrow, newNarrow, src, dim, 0, 1);
        REFUSES(2, text, select, newSelect, src, dim, 0);
        REFUSES(1, text, transpose, newTranspose, src, dim, 0);
        REFUSES(2, text, transpose, newTranspose, src, 0, dim);
        REFUSES(2, text, unfold, newUnfold, src, dim, 1, 1);
        RAISES(2, text, THFloatTensor_squeeze1d(src, NULL, dim));
        RAISES(2, text, THFloatTensor_unsqueeze1d(src, NULL, dim));
        RAISES(2, text, CHECK(!THFloatTensor_size(src, dim)));
        RAISES(2, text, CHECK(!THFloatTensor_stride(src, dim)));
    }
}

TEST(index_out_of_range_is_an_error)
{
    THFloatTensor *src = counting_matrix(3, 4);
    long positions[] = {-1, 4, 1L << 32, LONG_MAX, LONG_MIN};
    for (long i = 0; i < COUNT(positions); i++) {
        long at = positions[i];
        char text[32];
        snprintf(text, sizeof text, "index %ld ", at);
        REFUSES(3, text, narrow, newNarrow, src, 1, at, 1);
        REFUSES(3, text, select, newSelect, src, 1, at);
        RAISES(2, text, CHECK(!THFloatTensor_get2d(src, 1, at)));
        RAISES(2, text, THFloatTensor_set2d(src, at, 1, 9));
    }
}

TEST(wrong_number_of_indices_is_an_error)
{
    THFloatTensor *src = counting_matrix(3, 4), *empty = TENSOR(THFloatTensor_new());
    RAISES(1, "2D", CHECK(!THFloatTensor_get1d(src, 1)));
    RAISES(1, "2D", THFloatTensor_set3d(src, 0, 0, 0, 9));
    RAISES(1, "0D", THFloatTensor_set1d(empty, 0, 9));
}

TEST(narrow_length_must_fit_without_overflow)
{
    THFloatTensor *src = counting_vector(4);
    REFUSES(4, "0 slices", narrow, newNarrow, src, 0, 1, 0);
    REFUSES(4, "4 slices", narrow, newNarrow, src, 0, 1, 4);
    REFUSES(4, "9223372036854775807 slices", narrow, newNarrow, src, 0, 2, LONG_MAX);
    REFUSES(4, "-9223372036854775808 slices", narrow, newNarrow, src, 0, 2, LONG_MIN);
}

TEST(unfold_needs_a_window_that_fits_and_a_positive_step)
{
    THFloatTensor *src = counting_vector(4);
    REFUSES(3, "window of 0", unfold, newUnfold, src, 0, 0, 1);
    REFUSES(3, "window of 5", unfold, newUnfold, src, 0, 5, 1);
    REFUSES(4, "got 0", unfold, newUnfold, src, 0, 2, 0);
    REFUSES(4, "got -1", unfold, newUnfold, src, 0, 2, -1);
}

TEST(unfold_with_a_huge_step_leaves_one_window)
{
    THFloatTensor *windows = TENSOR(THFloatTensor_newUnfold(counting_matrix(3, 4), 0, 2, LONG_MAX));
    CHECK_SIZES(windows, 1, 4, 2);
    CHECK_EQUAL(THFloatTensor_get3d(TENSOR(THFloatTensor_newClone(windows)), 0, 3, 1), 7);
}

TEST(unfold_whose_count_overflows_is_an_error)
{
    THFloatTensor *wide = TENSOR(THFloatTensor_newExpand(counting_vector(1), SIZES(1L << 40)));
    REFUSES(GENERAL, "overflow", unfold, newUnfold, wide, 0, 1L << 39, 1);
}

TEST(empty_tensor_has_no_views_along_a_dimension)
{
    THFloatTensor *empty = TENSOR(THFloatTensor_new());
    THLongStorage *size = SIZES(2);
    REFUSES(2, "0D", narrow, newNarrow, empty, 0, 0, 1);
    REFUSES(1, "0D", select, newSelect, empty, 0, 0);
    REFUSES(1, "empty", unfold, newUnfold, empty, 0, 1, 1);
    REFUSES(0, "empty", expand, newExpand, empty, size);
    RAISES(2, "empty", THFloatTensor_unsqueeze1d(empty, NULL, 0));
}

TEST(empty_tensor_stays_empty_through_squeeze_clone_and_view)
{
    THFloatTensor *empty = TENSOR(THFloatTensor_new()), *out = counting_vector(2);
    THFloatTensor_squeeze(out, empty);
    CHECK(out->nDimension == 0 && !out->storage);
    CHECK_EQUAL(TENSOR(THFloatTensor_newClone(empty))->nDimension, 0);
    CHECK_EQUAL(TENSOR(THFloatTensor_newView(empty, SIZES(3, 0)))->nDimension, 0);
}

TEST(vector_keeps_its_last_dimension)
{
    THFloatTensor *tensor = TENSOR(THFloatTensor_newWithSize(SIZES(1, 1), SIZES(5, 7)));
    THFloatTensor_squeeze(tensor, NULL);
    CHECK_STRIDES(tensor, 1);
    THFloatTensor_squeeze1d(tensor, NULL, 0);
    CHECK_SIZES(tensor, 1);
    REFUSES(1, "1D", select, newSelect, tensor, 0, 0);
}

TEST(view_needs_a_contiguous_source_and_a_matching_count)
{
    THFloatTensor *src = counting_matrix(2, 3);
    THFloatTensor *turned = TENSOR(THFloatTensor_newTranspose(src, 0, 1));
    THLongStorage *flat = SIZES(6), *odd = SIZES(4, -1), *negative = SIZES(-2, -3);
    RAISES(1, "not contiguous", CHECK(!THFloatTensor_newView(turned, flat)));
    RAISES(2, "(4, -1)", CHECK(!THFloatTensor_newView(src, odd)));
    RAISES(2, "(-2, -3)", CHECK(!THFloatTensor_newView(src, negative)));
}

TEST(expand_broadcasts_only_dimensions_of_size_one)
{
    THFloatTensor *src = counting_matrix(2, 1);
    THLongStorage *taller = SIZES(3, 1), *fewer = SIZES(2), *open = SIZES(-1, 2, 1);
    REFUSES(GENERAL, "(2, 1) to (3, 1)", expand, newExpand, src, taller);
    REFUSES(1, "fewer", expand, newExpand, src, fewer);
    REFUSES(GENERAL, "-1", expand, newExpand, src, open);
}

TEST(expand_nd_may_write_over_its_inputs)
{
    THFloatTensor *column = counting_matrix(2, 1), *row = counting_vector(3);
    THFloatTensor_expandNd((THFloatTensor *[]){row, column}, (THFloatTensor *[]){column, row}, 2);
    CHECK_SIZES(row, 2, 3);
    CHECK_STRIDES(row, 1, 0);
    CHECK_SIZES(column, 2, 3);
    CHECK_STRIDES(column, 0, 1);
}

TEST(expand_nd_sets_no_output_unless_every_input_fits)
{
    THFloatTensor *outs[] = {counting_vector(1), counting_vector(1)};
    THFloatTensor *inputs[] = {counting_vector(2), counting_vector(3)};
    RAISES(GENERAL, "2 does not match 3", THFloatTensor_expandNd(outs, inputs, 2));
    THFloatTensor_resize1d(inputs[1], 0);
    RAISES(1, "empty", THFloatTensor_expandNd(outs, inputs, 2));
}

TEST(contiguity_ignores_the_strides_of_dimensions_of_size_one)
{
    THLongStorage *size = SIZES(2, 1, 3);
    CHECK(THFloatTensor_isContiguous(TENSOR(THFloatTensor_newWithSize(size, SIZES(3, 99, 1)))));
    CHECK(!THFloatTensor_isContiguous(TENSOR(THFloatTensor_newWithSize(size, SIZES(4, 3, 1)))));
}
