/* Sources that share memory with their destination, and destinations that overlap themselves. */
#include "core/overlap.h"
#include "core/tensor.h"
#include "harness/layouts.h"
#include "ops/copy/copy.h"

TEST(shifted_source_is_read_as_it_was)
{
    FOR_EACH_PAIR(to, from)
        for (long shift = 0; shift < 70; shift = 2 * shift + 1) {
            check_overlapping_copy(at_offset(vector(to, 200, 1), shift), vector(from, 200, 1));
            check_overlapping_copy(vector(to, 200, 1), at_offset(vector(from, 200, 1), shift));
        }
}

TEST(source_that_shares_one_byte_is_read_as_it_was)
{
    FOR_EACH_PAIR(to, from) {
        layout dst = vector(to, 100, 1);
        dst.skew = 100 * item_sizes[from] - 1;
        check_overlapping_copy(dst, vector(from, 100, 1));
    }
}

TEST(strided_source_is_read_as_it_was)
{
    FOR_EACH_PAIR(to, from) {
        check_overlapping_copy(vector(to, 100, 2), vector(from, 100, 1));
        check_overlapping_copy(vector(to, 100, 1), vector(from, 100, 3));
        check_overlapping_copy(vector(to, 100, 2), vector(from, 100, 2));
        check_overlapping_copy(at_offset(vector(to, 100, 2), 2), vector(from, 100, 2));
    }
}

TEST(transposed_source_is_read_as_it_was)
{
    FOR_EACH_PAIR(to, from) {
        check_overlapping_copy(matrix(to, 33, 33), transposed(from, 33, 33));
        check_overlapping_copy(transposed(to, 20, 21), transposed(from, 21, 20));
    }
}

TEST(repeated_source_is_read_as_it_was)
{
    FOR_EACH_PAIR(to, from) {
        check_overlapping_copy(vector(to, 100, 1), at_offset(vector(from, 100, 0), 3));
        check_overlapping_copy(matrix(to, 9, 9), (layout){from, .size = {9, 9}, .stride = {0, 9}});
        check_overlapping_copy(matrix(to, 9, 9), (layout){from, .size = {9, 9}, .stride = {1, 0}});
    }
}

TEST(interleaved_views_that_share_no_element_are_copied)
{
    FOR_EACH_PAIR(to, from)
        check_overlapping_copy(at_offset(vector(to, 100, 2), 1), vector(from, 100, 2));
}

TEST(interleaved_views_that_share_no_element_are_added)
{
    THFloatTensor *pairs = counting_matrix(100, 2);
    THFloatTensor *evens = TENSOR(THFloatTensor_newSelect(pairs, 1, 0));
    THFloatTensor_cadd(evens, evens, 1, TENSOR(THFloatTensor_newSelect(pairs, 1, 1)));
    for (long i = 0; i < 200; i++)
        CHECK_EQUAL(pairs->storage->data[i], i % 2 ? i : 2 * i + 1);
}

TEST(raw_copy_may_read_from_its_own_storage)
{
    THLongStorage *whole = SIZES(1, 2, 3, 4);
    THLongStorage_rawCopy(&(THLongStorage){.data = whole->data + 1, .size = 3}, whole->data);
    CHECK_LONGS(whole->data, 4, 1, 1, 2, 3);
}

static bool has_internal_overlap(layout tried)
{
    bool taken[64] = {false};
    for (long i = 0; i < 2 * 3 * 2; i++) {
        long location =
            i / 6 * tried.stride[0] + i / 2 % 3 * tried.stride[1] + i % 2 * tried.stride[2];
        if (taken[location])
            return true;
        taken[location] = true;
    }
    return false;
}

/* Which is how Python refuses one. */
TEST(the_engine_finds_internal_overlap_exactly)
{
    th_tensor *dst = (th_tensor *)counting_vector(64);
    for (long strides = 0; strides < 1000; strides++) {
        layout tried = {FLOAT, .size = {2, 3, 2},
                        .stride = {strides / 100, strides / 10 % 10, strides % 10}};
        static th_view view;
        THFloatTensor_resizeNd((THFloatTensor *)dst, 3, tried.size, tried.stride);
        CHECK(th_tensor_read(&view, (th_ref){dst, TH_Float}) == TH_OK);
        CHECK_EQUAL(th_check_no_internal_overlap(&view) != TH_OK, has_internal_overlap(tried));
        if (!has_internal_overlap(tried))
            check_copy(tried, vector(INT, 12, 1));
    }
}

TEST(a_constant_may_fill_a_tensor_with_internal_overlap)
{
    THFloatStorage *storage = counting_vector(64)->storage;
    for (long strides = 0; strides < 100; strides++) {
        static th_view view = {.dtype = TH_Float, .rank = 2};
        view.storage = (th_storage *)storage;
        view.dim[0] = (th_dim){4, strides / 10};
        view.dim[1] = (th_dim){3, strides % 10};
        float expected[64] = {0};
        for (long i = 0; i < 12; i++)
            expected[i / 3 * view.dim[0].stride + i % 3 * view.dim[1].stride] = 7;

        th_plan plan;
        memset(storage->data, 0, sizeof expected);
        CHECK(th_plan_fill(&plan, &view, &(float){7}) == TH_OK);
        th_plan_run(&plan);
        CHECK(memcmp(storage->data, expected, sizeof expected) == 0);
    }
}
