/* A destination whose elements share memory is written element by element, in Torch7's order. Each
 * test runs a naive loop over a copy of the same locations. */
#ifndef TH_GENERIC_FILE
#include "harness/harness.h"

enum { ROWS = 3, COLUMNS = 4, ELEMENTS = ROWS * COLUMNS, CELLS = 27, LAYOUTS = 36 };

/* Every pair of strides below 6: broadcast, overlapping, interleaved and ordinary. */
#define EACH_LAYOUT for (long layout = 0; layout < LAYOUTS; layout++)
#define DOWN (layout / 6)
#define ACROSS (layout % 6)
#define AT(row, column) want[1 + (row) * DOWN + (column) * ACROSS]
#define W AT(i / COLUMNS, i % COLUMNS)
#define EACH_ELEMENT for (long i = 0; i < ELEMENTS; i++)

/* Makes `w` and `want`, runs the call on one and the loop on the other, and compares every
 * location. */
#define AGREES(call, ...)                                                                          \
    EACH_LAYOUT                                                                                    \
    {                                                                                              \
        real want[CELLS];                                                                          \
        THTensor *locations = THTensor_(newWithSize1d)(COUNT(want));                               \
        for (long i = 0; i < COUNT(want); i++)                                                     \
            locations->storage->data[i] = want[i] = i % 5 + 1;                                     \
        THTensor *w =                                                                              \
            THTensor_(newWithStorage2d)(locations->storage, 1, ROWS, DOWN, COLUMNS, ACROSS);       \
        call;                                                                                      \
        __VA_ARGS__;                                                                               \
        for (long i = 0; i < COUNT(want); i++)                                                     \
            CHECK_EQUAL(locations->storage->data[i], want[i]);                                     \
        THTensor_(free)(w);                                                                        \
        THTensor_(free)(locations);                                                                \
    }

static THLongTensor *index_of(THLongStorage *entries, THLongStorage *size)
{
    return TENSOR(THLongTensor_newWithStorage(entries, 0, size, NULL));
}

static THByteTensor *two_in_three(void)
{
    THByteTensor *mask = TENSOR(THByteTensor_newWithSize1d(ELEMENTS));
    EACH_ELEMENT mask->storage->data[i] = i % 3 != 1;
    return mask;
}

#define TH_GENERIC_FILE "test_internal_overlap.c"
#include <TH/THGenerateAllTypes.h>

static THFloatTensor *one_location(long count, float value)
{
    THFloatTensor *tensor = TENSOR(THFloatTensor_newWithSize(SIZES(count), SIZES(0)));
    tensor->storage->data[0] = value;
    return tensor;
}

TEST(a_long_sum_into_one_location_loses_no_term_to_threads)
{
    THFloatTensor *total = one_location(1 << 20, 0), *ones = TENSOR(THFloatTensor_new());
    THFloatTensor_ones(ones, SIZES(1 << 20));
    THSetNumThreads(3);
    THFloatTensor_cadd(total, total, 1, ones);
    CHECK_EQUAL(total->storage->data[0], 1 << 20);
}

TEST(a_source_that_partly_overlaps_is_read_as_it_was)
{
    THFloatTensor *line = counting_vector(4);
    THFloatTensor *last = TENSOR(THFloatTensor_newWithStorage1d(line->storage, 3, 4, 0));
    THFloatTensor_cadd(last, last, 1, line);
    CHECK_EQUAL(line->storage->data[3], 3 + 0 + 1 + 2 + 3);

    THFloatTensor *square = counting_matrix(2, 2);
    THFloatTensor *windows = TENSOR(THFloatTensor_newWithStorage2d(square->storage, 1, 2, 1, 2, 1));
    THFloatTensor_copy(windows, square);
    for (long i = 0; i < 4; i++)
        CHECK_EQUAL(square->storage->data[i], LONGS(0, 0, 2, 3)[i]);
}

TEST(a_failed_call_changes_nothing)
{
    THFloatTensor *w = one_location(4, 7), *x = counting_vector(4), *matrix = counting_matrix(4, 4);
    THLongTensor *good = index_of(SIZES(1, 2, 2, 4), SIZES(4));
    THLongTensor *bad = index_of(SIZES(1, 2, 2, 5), SIZES(4));
    THLongTensor *whole = TENSOR(THLongTensor_newWithStorage1d(SIZES(64), 0, 4, 0));
    THLongTensor *divisors = index_of(SIZES(2, 2, 0, 2), SIZES(4));
    THFloatTensor *longer = one_location(ELEMENTS, 7), *shorter = counting_vector(3);
    THByteTensor *mask = two_in_three();
    RAISES(GENERAL, "by zero", THLongTensor_cdiv(whole, whole, divisors));
    RAISES(GENERAL, "5", THFloatTensor_indexAdd(w, 0, bad, x));
    RAISES(GENERAL, "5", THFloatTensor_scatterAdd(w, 0, bad, x));
    RAISES(GENERAL, "only 3", THFloatTensor_scatter(w, 0, good, shorter));
    RAISES(GENERAL, "only 4", THFloatTensor_maskedCopy(longer, mask, x));
    RAISES(GENERAL, "inconsistent", THFloatTensor_copy(w, matrix));

    THGenerator *rng = seeded(1);
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_indexAdd(w, 0, good, x));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_addmv(w, 1, w, 1, matrix, x));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_sum(w, matrix, 0, false));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_uniform(w, rng, 0, 1));
}

#else

/* Elements 1, 2, 3, 1, 2 and so on. */
static THTensor *THTensor_(cycling)(THLongStorage *size)
{
    THTensor *tensor = TENSOR(THTensor_(newWithSize)(size, NULL));
    for (long i = 0; i < tensor->storage->size; i++)
        tensor->storage->data[i] = i % 3 + 1;
    return tensor;
}
#define CYCLING(...) THTensor_(cycling)(SIZES(__VA_ARGS__))
#define G(i) ((i) % 3 + 1)

TEST(arithmetic_in_place_accumulates)
{
    THTensor *g = CYCLING(ROWS, COLUMNS), *flat = CYCLING(ELEMENTS);
    AGREES(THTensor_(cadd)(w, w, 2, g), EACH_ELEMENT W += 2 * G(i));
    AGREES(THTensor_(cadd)(w, g, 2, w), EACH_ELEMENT W = G(i) + 2 * W);
    AGREES(THTensor_(csub)(w, w, 1, flat), EACH_ELEMENT W -= G(i));
    AGREES(THTensor_(add)(w, w, 1), EACH_ELEMENT W += 1);
    AGREES(THTensor_(cmul)(w, w, g), EACH_ELEMENT W *= G(i));
    AGREES(THTensor_(div)(w, w, 2), EACH_ELEMENT W /= 2);
    AGREES(THTensor_(addcmul)(w, w, 2, g, flat), EACH_ELEMENT W += 2 * G(i) * G(i));
    AGREES(THTensor_(addcmul)(w, g, 1, flat, w), EACH_ELEMENT W = G(i) + G(i) * W);
    AGREES(THTensor_(ltTensorT)(w, w, g), EACH_ELEMENT W = W < G(i));
    AGREES(THTensor_(mul)(w, g, 5), EACH_ELEMENT W = 5 * G(i));
}

TEST(the_last_element_of_a_copy_stays)
{
    THTensor *turned = TENSOR(THTensor_(newTranspose)(CYCLING(2, 6), 0, 1));
    THFloatTensor *floats = counting_vector(ELEMENTS);
    AGREES(THTensor_(copy)(w, turned), EACH_ELEMENT W = G(i % 2 * 6 + i / 2));
    AGREES(THTensor_(copyFloat)(w, floats), EACH_ELEMENT W = i);
}

TEST(a_random_fill_takes_a_draw_for_every_element)
{
    THGenerator *ours = seeded(3), *theirs = seeded(3);
    AGREES(THTensor_(cappedRandom)(w, ours, 100), EACH_ELEMENT W = THRandom_random(theirs) % 100);
}

TEST(indexed_writes_go_slice_by_slice)
{
    static const long picks[] = {4, 1, 4, 2, 3};
    THLongTensor *index = index_of(long_storage(picks, 5), SIZES(5));
    THTensor *src = CYCLING(ROWS, 5);
#define EACH_PICK                                                                                  \
    for (long k = 0; k < 5; k++)                                                                   \
        for (long row = 0; row < ROWS; row++)
    AGREES(THTensor_(indexAdd)(w, 1, index, src),
           EACH_PICK AT(row, picks[k] - 1) += G(5 * row + k));
    AGREES(THTensor_(indexCopy)(w, 1, index, src),
           EACH_PICK AT(row, picks[k] - 1) = G(5 * row + k));
}

TEST(scattered_writes_go_along_their_dimension_first)
{
    static const long picks[] = {3, 1, 2, 2, 1, 1, 3, 2};
    THLongTensor *index = index_of(long_storage(picks, 8), SIZES(2, COLUMNS));
    THTensor *src = CYCLING(5, COLUMNS);
#define EACH_ENTRY                                                                                 \
    for (long column = 0; column < COLUMNS; column++)                                              \
        for (long i = column; i < 8; i += COLUMNS)
    AGREES(THTensor_(scatter)(w, 0, index, src), EACH_ENTRY AT(picks[i] - 1, column) = G(i));
    AGREES(THTensor_(scatterAdd)(w, 0, index, src), EACH_ENTRY AT(picks[i] - 1, column) += G(i));
}

TEST(masked_writes_take_the_source_in_order)
{
    THByteTensor *mask = two_in_three();
    THTensor *src = CYCLING(9);
    AGREES(THTensor_(maskedCopy)(w, mask, src),
           for (long i = 0, taken = 0; i < ELEMENTS; i++) if (i % 3 != 1) W = G(taken++));
}

TEST(matmul_in_place_accumulates)
{
    THTensor *left = CYCLING(ROWS, 2), *right = CYCLING(2, COLUMNS);
    THTensor *column = CYCLING(ROWS), *row = CYCLING(COLUMNS);
    THTensor *image = CYCLING(ROWS, COLUMNS), *weight = CYCLING(1, 1);
#define TERM(p) (G(i / COLUMNS * 2 + p) * G(p * COLUMNS + i % COLUMNS))
    AGREES(THTensor_(addmm)(w, 2, w, 3, left, right),
           EACH_ELEMENT W = 2 * W + 3 * (TERM(0) + TERM(1)));
    AGREES(THTensor_(addmm)(w, 0, w, 1, left, right), EACH_ELEMENT W = TERM(0) + TERM(1));
    AGREES(THTensor_(addr)(w, 1, w, 1, column, row),
           EACH_ELEMENT W += G(i / COLUMNS) * G(i % COLUMNS));
    AGREES(THTensor_(conv2Dmul)(w, 1, 2, image, weight, 1, 1, "V", "X"),
           EACH_ELEMENT W += 2 * G(i));
}

TEST(blas_takes_an_increment_of_zero)
{
    real x[] = {1, 2, 3, 4}, y = 5, matrix[] = {1, 2, 3, 4, 5, 6};
    THBlas_(axpy)(4, 2, x, 1, &y, 0);
    CHECK_EQUAL(y, 5 + 2 * (1 + 2 + 3 + 4));
    THBlas_(copy)(4, x, -1, &y, 0);
    CHECK_EQUAL(y, 1);
    THBlas_(scal)(4, 3, &y, 0);
    CHECK_EQUAL(y, 81);
    THBlas_(swap)(4, x, 1, &y, 0);
    CHECK(x[0] == 81 && x[1] == 1 && x[2] == 2 && x[3] == 3 && y == 4);
    THBlas_(gemv)('n', 3, 2, 1, matrix, 3, x + 1, 1, 2, &y, 0);
    CHECK_EQUAL(y, ((2 * 4 + 9) * 2 + 12) * 2 + 15);

    /* Two columns of two, which share their middle location. */
    real locations[] = {1, 1, 1};
    THBlas_(ger)(2, 2, 1, matrix, 1, matrix + 2, 1, locations, 1);
    CHECK(locations[0] == 1 + 3 && locations[1] == 1 + 6 + 4 && locations[2] == 1 + 8);
    THBlas_(gemm)('n', 'n', 2, 2, 1, 1, matrix, 2, matrix + 2, 1, 2, locations, 1);
    CHECK(locations[0] == 2 * 4 + 3 && locations[1] == (2 * 11 + 6) * 2 + 4 &&
          locations[2] == 2 * 9 + 8);
}

#endif
