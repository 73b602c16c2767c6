/* The helpers for shapes, and the other small functions of numbers. */
#include "harness/harness.h"

TEST(count_is_the_product_and_no_dimensions_hold_nothing)
{
    CHECK_EQUAL(THSize_nElement(3, LONGS(2, 1L << 32, 4)), 1L << 35);
    CHECK_EQUAL(THSize_nElement(0, NULL), 0);
    RAISES(GENERAL, "overflow", CHECK(!THSize_nElement(2, LONGS(1L << 32, 1L << 32))));
}

TEST(same_size_means_equal_rank_and_entries)
{
    CHECK(THSize_isSameSizeAs(LONGS(2, 3), 2, LONGS(2, 3, 4), 2));
    CHECK(THSize_isSameSizeAs(NULL, 0, NULL, 0));
    CHECK(!THSize_isSameSizeAs(LONGS(2, 3), 2, LONGS(2, 4), 2));
    CHECK(!THSize_isSameSizeAs(LONGS(2, 3), 2, LONGS(2, 3, 1), 3));
}

TEST(description_lists_the_sizes)
{
    CHECK_TEXT(THLongStorage_sizeDesc(SIZES(2, -1, 30)).str, "[2 x -1 x 30]");
    CHECK_TEXT(_THSizeDesc(NULL, 0).str, "[]");
}

TEST(description_is_cut_exactly_when_it_does_not_fit)
{
    for (long first = 1; first <= 1000; first *= 10) {
        long sizes[100] = {first};
        char whole[512];
        int length = sprintf(whole, "[%ld", first);
        for (long rank = 1; rank < COUNT(sizes); rank++) {
            THDescBuff text = _THSizeDesc(sizes, rank);
            bool fits = length + 1 < TH_DESC_BUFF_LEN;
            int kept = fits ? length : TH_DESC_BUFF_LEN - (int)sizeof "...]";
            CHECK(strncmp(text.str, whole, kept) == 0);
            CHECK_TEXT(text.str + kept, fits ? "]" : "...]");
            length += sprintf(whole + length, " x 0");
        }
    }
}

TEST(open_size_is_worked_out_in_a_new_storage)
{
    THLongStorage *open = SIZES(2, -1, 3);
    THLongStorage *inferred = STORAGE(THLongStorage_newInferSize(open, 24));
    CHECK_LONGS(inferred->data, inferred->size, 2, 4, 3);
    CHECK_LONGS(open->data, open->size, 2, -1, 3);
}

TEST(size_that_cannot_hold_the_count_is_an_error)
{
    THLongStorage *open = SIZES(2, -1), *twice = SIZES(-1, -1), *zero = SIZES(0, -1);
    THLongStorage *fixed = SIZES(2, 3);
    RAISES(2, "7 elements", CHECK(!THLongStorage_newInferSize(open, 7)));
    RAISES(2, "7 elements", CHECK(!THLongStorage_newInferSize(fixed, 7)));
    RAISES(2, "-4 elements", CHECK(!THLongStorage_newInferSize(open, -4)));
    RAISES(2, "6 elements", CHECK(!THLongStorage_newInferSize(zero, 6)));
    RAISES(1, "(-1, -1)", CHECK(!THLongStorage_newInferSize(twice, 6)));
}

TEST(broadcasting_aligns_the_last_dimensions)
{
    THLongStorage *out = STORAGE(THLongStorage_new());
    CHECK_EQUAL(THLongStorage_inferSize2(out, LONGS(3, 1), 2, LONGS(2, 1, 4), 3, NULL, 0), 0);
    CHECK_LONGS(out->data, out->size, 2, 3, 4);
    long *sizes[] = {LONGS(1), out->data, LONGS(5, 1, 1, 1)};
    CHECK_EQUAL(THLongStorage_inferSizeN(out, 3, sizes, LONGS(1, 3, 4), NULL, 0), 0);
    CHECK_LONGS(out->data, out->size, 5, 2, 3, 4);
}

TEST(sizes_that_disagree_are_reported_in_the_buffer_and_not_raised)
{
    THLongStorage *out = SIZES(7);
    char reason[128], cramped[4];
    CHECK_EQUAL(THLongStorage_inferSize2(out, LONGS(2), 1, LONGS(3), 1, reason, sizeof reason), -1);
    CHECK(strstr(reason, "(2,)") && strstr(reason, "(3,)"));
    CHECK_EQUAL(THLongStorage_inferSize2(out, LONGS(2), 1, LONGS(3), 1, cramped, 4), -1);
    CHECK_EQUAL(strlen(cramped), 3);
    CHECK_LONGS(out->data, out->size, 7);

    long *size = NULL, *stride = NULL;
    CHECK_EQUAL(THLongStorage_inferExpandGeometry(LONGS(2), LONGS(1), 1, out, &size, &stride,
                                                  reason, sizeof reason),
                -1);
    CHECK(strstr(reason, "(7,)") && !size && !stride);
}

TEST(operand_without_dimensions_is_an_argument_error)
{
    THLongStorage *out = SIZES(7);
    long *size, *stride;
    RAISES(1, "empty", THLongStorage_inferSize2(out, LONGS(2), 0, LONGS(3), 1, NULL, 0));
    RAISES(1, "empty", THLongStorage_inferSize2(out, LONGS(2), 1, NULL, 1, NULL, 0));
    RAISES(2, "got 0", THLongStorage_inferSizeN(out, 0, NULL, NULL, NULL, 0));
    RAISES(1, "empty",
           THLongStorage_inferExpandGeometry(NULL, NULL, 0, out, &size, &stride, NULL, 0));
}

TEST(expanded_geometry_gives_broadcast_dimensions_stride_zero)
{
    long *size, *stride;
    CHECK_EQUAL(THLongStorage_inferExpandGeometry(LONGS(3, 1), LONGS(5, 1), 2, SIZES(2, -1, 4),
                                                  &size, &stride, NULL, 0),
                0);
    CHECK_LONGS(size, 3, 2, 3, 4);
    CHECK_LONGS(stride, 3, 0, 5, 0);
    THFree(size);
    THFree(stride);
}

TEST(log1p_keeps_its_precision_near_zero)
{
    CHECK_EQUAL(THLog1p(1e-20), 1e-20);
    CHECK(fabs(THLog1p(M_E - 1) - 1) < 1e-15);
}
