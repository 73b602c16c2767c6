/* Sources that share memory with their destination, and destinations that overlap themselves. */
#include "harness/layouts.h"
#include "ops/copy.h"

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

static bool has_shared_cell(layout tried)
{
    bool taken[64] = {false};
    for (long i = 0; i < 2 * 3 * 2; i++) {
        long cell = i / 6 * tried.stride[0] + i / 2 % 3 * tried.stride[1] + i % 2 * tried.stride[2];
        if (taken[cell])
            return true;
        taken[cell] = true;
    }
    return false;
}

static void count_error(const char *message, void *errors)
{
    CHECK(strstr(message, "share one memory location"));
    ++*(int *)errors;
}

TEST(destination_is_refused_exactly_when_two_elements_share_a_cell)
{
    THFloatTensor *src = counting_vector(12), *dst = counting_vector(64);
    for (long strides = 0; strides < 1000; strides++) {
        layout tried = {FLOAT, .size = {2, 3, 2},
                        .stride = {strides / 100, strides / 10 % 10, strides % 10}};
        int errors = 0;
        THSetErrorHandler(count_error, &errors);
        THFloatTensor_resizeNd(dst, 3, tried.size, tried.stride);
        THFloatTensor_copy(dst, src);
        CHECK_EQUAL(errors, has_shared_cell(tried));
        if (!errors)
            check_copy(tried, vector(INT, 12, 1));
    }
}

TEST(no_copy_or_random_fill_writes_to_shared_cells)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *src = counting_matrix(3, 2);
    THFloatTensor *repeating[] = {
        TENSOR(THFloatTensor_newExpand(counting_vector(2), SIZES(3, 2))),
        TENSOR(THFloatTensor_newUnfold(counting_vector(4), 0, 2, 1)),
    };
    for (long i = 0; i < COUNT(repeating); i++) {
        RAISES(GENERAL, "share", THFloatTensor_copy(repeating[i], src));
        RAISES(GENERAL, "share", THFloatTensor_random(repeating[i], rng));
        RAISES(GENERAL, "share", THFloatTensor_normal(repeating[i], rng, 0, 1));
        RAISES(GENERAL, "share", THFloatTensor_normal_means(repeating[i], rng, src, 1));
    }
}

TEST(output_with_shared_cells_is_refused_before_its_storage_grows)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *weights = counting_matrix(3, 2);
    THFloatTensor *normals = TENSOR(THFloatTensor_newWithSize(SIZES(3, 2), SIZES(0, 1)));
    THLongTensor *drawn = TENSOR(THLongTensor_newWithSize(SIZES(3, 2), SIZES(0, 1)));
    THFloatStorage_resize(normals->storage, 1);
    THLongStorage_resize(drawn->storage, 1);
    RAISES(GENERAL, "share", THFloatTensor_normal_means(normals, rng, weights, 1));
    RAISES(GENERAL, "share", THFloatTensor_multinomial(drawn, rng, weights, 2, true));
}

TEST(one_constant_may_fill_shared_cells)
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
