/* The macros that are compiled into callers. */
#include <TH/THMath.h>

#include "harness/harness.h"

#define F(name) THFloatTensor_##name

/* Element `index` in row-major order, by the checked accessors' arithmetic. */
static float *location(THFloatTensor *t, long index)
{
    float *data = t->storage->data + t->storageOffset;
    for (int d = t->nDimension - 1; d >= 0; index /= t->size[d--])
        data += index % t->size[d] * t->stride[d];
    return data;
}

/* Views of 24 elements, whose contiguous spans have different lengths. */
static THFloatTensor *layout(int kind)
{
    THFloatStorage *storage = counting_vector(100)->storage;
    THLongStorage *sizes[] = {SIZES(24), SIZES(2, 3, 4), SIZES(4, 6), SIZES(3, 1, 8),
                              SIZES(2, 2, 2, 3, 1)};
    THLongStorage *strides[] = {SIZES(3), SIZES(12, 4, 1), SIZES(1, 4), SIZES(10, 77, 1),
                                SIZES(40, 12, 6, 2, 9)};
    return TENSOR(F(newWithStorage)(storage, 5, sizes[kind], strides[kind]));
}
enum { LAYOUTS = 5 };

TEST(elements_pair_up_in_row_major_order)
{
    for (int kinds = 0; kinds < LAYOUTS * LAYOUTS * LAYOUTS; kinds++) {
        THFloatTensor *a = layout(kinds % LAYOUTS), *b = layout(kinds / LAYOUTS % LAYOUTS);
        THFloatTensor *c = layout(kinds / LAYOUTS / LAYOUTS);
        long n = 0;
        TH_TENSOR_APPLY(float, a, CHECK(a_data == location(a, n++));)
        CHECK_EQUAL(n, 24);
        TH_TENSOR_APPLY2(float, a, float, b, n--;
                         CHECK(a_data == location(a, 23 - n) && b_data == location(b, 23 - n)););
        TH_TENSOR_APPLY3(float, a, float, b, float, c, CHECK(a_data == location(a, n));
                         CHECK(b_data == location(b, n) && c_data == location(c, n)); n++;
                         continue;);
        CHECK_EQUAL(n, 24);
        free_operands();
    }
}

TEST(break_ends_only_the_inner_span)
{
    const long runs[LAYOUTS] = {1, 1, 4, 3, 2};
    for (int kind = 0; kind < LAYOUTS; kind++) {
        THFloatTensor *a = layout(kind), *b = layout(3);
        long n = 0, covered = 0;
        TH_TENSOR_APPLY(float, a, n++; covered += a_size; break;);
        CHECK(n == runs[kind] && covered == 24);
        TH_TENSOR_APPLY(float, a, n = -1; TH_TENSOR_APPLY_hasFinished = 1; covered++; break;);
        CHECK_EQUAL(covered, 25);

        /* A body may take a whole span at once. */
        n = 0;
        TH_TENSOR_APPLY2(float, a, float, b, long common = THMin(a_size - a_i, b_size - b_i);
                         CHECK(a_data == location(a, n) && b_data == location(b, n)); n += common;
                         a_i += common; b_i += common; a_data += common * a_stride; break;);
        CHECK_EQUAL(n, 24);
    }
}

TEST(slices_lie_along_the_dimension)
{
    THFloatTensor *x = layout(1), *sums = TENSOR(F(new)()), *expected = TENSOR(F(new)());
    for (int dim = 0; dim < 3; dim++) {
        F(sum)(expected, x, dim, 1);
        F(zerosLike)(sums, expected);
        TH_TENSOR_DIM_APPLY2(float, sums, float, x, dim,
                             for (long i = 0; i < x_size; i++) *sums_data += x_data[i * x_stride];);
        CHECK(F(equal)(sums, expected));
        long lines = 0;
        TH_TENSOR_DIM_APPLY3(float, x, float, sums, float, expected, dim,
                             lines += *sums_data == *expected_data && sums_size == 1;);
        TH_TENSOR_DIM_APPLY(float, x, dim, const long *at = TH_TENSOR_DIM_APPLY_counter;
                            lines += *x_data == F(get3d)(x, at[0], at[1], at[2]););
        CHECK_EQUAL(lines, 2 * 24 / x->size[dim]);
    }
}

TEST(a_body_never_runs_on_bad_operands)
{
    THFloatTensor *a = counting_matrix(2, 3), *b = counting_matrix(3, 3), *empty = TENSOR(F(new)());
    TH_TENSOR_APPLY(float, empty, CHECK(!empty_data && false););
    RAISES(GENERAL, "[2 x 3] and [3 x 3]",
           TH_TENSOR_APPLY2(float, a, float, b, *a_data = *b_data + 1;));
    RAISES(GENERAL, "inconsistent",
           TH_TENSOR_APPLY3(float, empty, float, a, float, b, *a_data = 9;));
    RAISES(GENERAL, "dimension 3", TH_TENSOR_DIM_APPLY(float, a, 2, *a_data = 9;));
    RAISES(GENERAL, "outside", TH_TENSOR_DIM_APPLY2(float, a, float, b, 1, *a_data = 9;));
    THFloatStorage_resize(a->storage, 5);
    RAISES(GENERAL, "storage of 5", TH_TENSOR_APPLY(float, a, *a_data = 9;));
}

TEST(a_body_may_free_its_counter_and_blocks_of_its_own)
{
    THFloatTensor *a = counting_matrix(2, 3), *b = a, *c = a;
    RAISES(GENERAL, "row 1",
           TH_TENSOR_DIM_APPLY3(
               float, a, float, b, float, c, 1, THFree(THAlloc(8));
               long row = TH_TENSOR_DIM_APPLY_counter[0]; if (row == 1) {
                   THFree(TH_TENSOR_DIM_APPLY_counter);
                   THError("row %ld", row);
               }));
}

TEST(clamping_turns_nan_into_the_lower_bound)
{
    CHECK(THMin(THMax(NAN, 0), 255) == 0 && THMin(NAN, 255) == 255);
    CHECK(isnan(THMax(0, NAN)) && isnan(THMin(0, NAN)));
    CHECK(signbit(THMax(0.0, -0.0)) && signbit(THMin(0.0, -0.0)));
    CHECK(THMax(2, 3) == 3 && THMax(3, 2) == 3 && THMin(2, 3) == 2 && THMin(3, 2) == 2);
}

TEST(fast_accessors_and_small_functions)
{
    THFloatTensor *line = layout(0), *matrix = layout(2), *cube = layout(1);
    THFloatTensor *four = TENSOR(F(newUnfold)(cube, 2, 2, 2));
    THTensor_fastSet1d(line, 1 + 1, -1);
    THTensor_fastSet2d(matrix, 3, 4, -2);
    THTensor_fastSet3d(cube, 1, 0, 2, -3);
    THTensor_fastSet4d(four, 1, 2, 1, 1, -4);
    CHECK(F(get1d)(line, 2) == -1 && F(get2d)(matrix, 3, 4) == -2);
    CHECK(F(get3d)(cube, 1, 0, 2) == -3 && THTensor_fastGet3d(cube, 1, 2, 3) == -4);
    TH_STORAGE_SET(line->storage, 3 + 4, -5);
    CHECK(THFloatStorage_get(line->storage, 7) == -5 && TH_STORAGE_GET(line->storage, 11) == -1);
    CHECK(TH_sigmoid(0) == 0.5 && TH_frac(-2.25) == -0.25 && TH_rsqrt(4) == 0.5);
    CHECK(TH_lerp(2, 6, 0.25) == 3 && TH_lerpf(2, 6, 0.5f) == 4);
}
