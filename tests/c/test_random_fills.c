/* A fill gives what the same number of single draws give, whatever the type and strides. */
#ifndef TH_GENERIC_FILE

#include "harness/harness.h"

/* More than two blocks of the generator's words, stored column by column. */
enum { ROWS = 3, COLUMNS = 433 };
#define NEW_OUTPUT() TENSOR(THTensor_(newWithSize)(SIZES(ROWS, COLUMNS), SIZES(1, ROWS)))

/* `fill` writes to `out` from `rng`, and `draw` works out element `i` from its `twin`. */
#define CHECK_FILL(fill, draw)                                                                     \
    do {                                                                                           \
        THGenerator *rng = seeded(7), *twin = seeded(7);                                           \
        THTensor *out = NEW_OUTPUT();                                                              \
        fill;                                                                                      \
        for (long i = 0; i < ROWS * COLUMNS; i++)                                                  \
            CHECK_EQUAL(THTensor_(get2d)(out, i / COLUMNS, i % COLUMNS), (real)(draw));            \
        CHECK_EQUAL(THRandom_random(rng), THRandom_random(twin));                                  \
    } while (0)

static const unsigned long range_of_Byte = 1 << 8, range_of_Char = 1 << 7, range_of_Short = 1 << 15,
                           range_of_Int = 1L << 31, range_of_Long = 1L << 32,
                           range_of_Float = (1 << 24) + 1, range_of_Double = 1L << 32;

TEST(range_wider_than_32_bits_still_takes_one_draw)
{
    THLongTensor *out = TENSOR(THLongTensor_newWithSize1d(1));
    unsigned long draw = THRandom_random(seeded(7));
    THLongTensor_cappedRandom(out, seeded(7), 1L << 40);
    CHECK_EQUAL(THLongTensor_get1d(out, 0), draw);
    THLongTensor_clampedRandom(out, seeded(7), LONG_MIN, LONG_MAX);
    CHECK_EQUAL(THLongTensor_get1d(out, 0), LONG_MIN + (long)draw);
}

TEST(clamped_floats_may_be_negative)
{
    THFloatTensor *out = counting_vector(1);
    THFloatTensor_clampedRandom(out, seeded(7), -5, -4);
    CHECK_EQUAL(THFloatTensor_get1d(out, 0), -5);
}

TEST(float_uniform_that_would_round_up_to_its_bound_stays_just_below)
{
    double low = 1, high = 1 + 8 * FLT_EPSILON;
    THGenerator *twin = seeded(7);
    THFloatTensor *out = counting_vector(1000);
    THFloatTensor_uniform(out, seeded(7), low, high);
    long rounded_up = 0;
    for (long i = 0; i < 1000; i++) {
        float plain = THRandom_uniform(twin, low, high);
        rounded_up += plain == high;
        CHECK_EQUAL(out->storage->data[i], plain == high ? nextafterf(high, 0) : plain);
    }
    CHECK(rounded_up > 0);
}

TEST(one_bad_parameter_in_a_tensor_is_refused_before_any_draw)
{
    THGenerator *rng = seeded(7);
    THFloatTensor *out = counting_vector(3), *rising = counting_vector(3);
    THFloatTensor *longer = counting_vector(4);
    RAISES(1, "got 2", THFloatTensor_bernoulli_FloatTensor(out, rng, rising));
    RAISES(2, "got 0", THFloatTensor_normal_stddevs(longer, rng, 0, rising));
    RAISES(2, "got -1", THFloatTensor_normal_means(longer, rng, rising, -1));
    RAISES(GENERAL, "[4]", THFloatTensor_bernoulli_FloatTensor(out, rng, longer));
    RAISES(GENERAL, "[4]", THFloatTensor_normal_means_stddevs(out, rng, rising, longer));
}

TEST(missing_tensor_of_parameters_is_an_error)
{
    THGenerator *rng = seeded(7);
    THFloatTensor *out = counting_vector(3);
    RAISES(GENERAL, "NULL", THFloatTensor_bernoulli_FloatTensor(out, rng, NULL));
    RAISES(GENERAL, "NULL", THFloatTensor_normal_means(out, rng, NULL, 1));
}

TEST(parameters_that_overlap_the_output_are_read_first)
{
    THFloatTensor *square = counting_matrix(30, 30), *apart = TENSOR(THFloatTensor_new());
    THFloatTensor *turned = TENSOR(THFloatTensor_newTranspose(square, 0, 1));
    THFloatTensor_normal_means(apart, seeded(7), turned, 1);
    THFloatTensor_normal_means(square, seeded(7), turned, 1);
    CHECK(memcmp(square->storage->data, apart->storage->data, 900 * sizeof(float)) == 0);
}

TEST(empty_tensor_takes_no_draw)
{
    THGenerator *rng = seeded(7);
    THFloatTensor *empty = TENSOR(THFloatTensor_new());
    THFloatTensor_normal(empty, rng, 0, 1);
    THFloatTensor_normal_means(empty, rng, empty, 1);
    CHECK_EQUAL(THRandom_random(rng), THRandom_random(seeded(7)));
}

#define TH_GENERIC_FILE "test_random_fills.c"
#include <TH/THGenerateAllTypes.h>

#else

TEST(integer_fills_reduce_raw_draws)
{
    CHECK_FILL(THTensor_(random)(out, rng), THRandom_random(twin) % TH_CONCAT_2(range_of_, Real));
    CHECK_FILL(THTensor_(cappedRandom)(out, rng, 100), THRandom_random(twin) % 100);
    CHECK_FILL(THTensor_(clampedRandom)(out, rng, -3, 9), (long)(THRandom_random(twin) % 12) - 3);
}

TEST(fills_of_trials_match_single_draws)
{
    THFloatTensor *floats = TENSOR(THFloatTensor_newWithSize1d(ROWS * COLUMNS));
    THDoubleTensor *doubles = TENSOR(THDoubleTensor_newWithSize2d(COLUMNS, ROWS));
    for (long i = 0; i < ROWS * COLUMNS; i++)
        doubles->storage->data[i] = floats->storage->data[i] = i % 5 / 4.0;
    CHECK_FILL(THTensor_(geometric)(out, rng, 0.6), THRandom_geometric(twin, 0.6));
    CHECK_FILL(THTensor_(bernoulli)(out, rng, 0.3), THRandom_bernoulli(twin, 0.3));
    CHECK_FILL(THTensor_(bernoulli_FloatTensor)(out, rng, floats),
               THRandom_bernoulli(twin, i % 5 / 4.0));
    CHECK_FILL(THTensor_(bernoulli_DoubleTensor)(out, rng, doubles),
               THRandom_bernoulli(twin, i % 5 / 4.0));
}

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
TEST(continuous_fills_match_single_draws)
{
    CHECK_FILL(THTensor_(uniform)(out, rng, -2, 3), THRandom_uniform(twin, -2, 3));
    CHECK_FILL(THTensor_(normal)(out, rng, 1, 2), THRandom_normal(twin, 1, 2));
    CHECK_FILL(THTensor_(logNormal)(out, rng, 1, 2), THRandom_logNormal(twin, 1, 2));
    CHECK_FILL(THTensor_(exponential)(out, rng, 1.5), THRandom_exponential(twin, 1.5));
    CHECK_FILL(THTensor_(cauchy)(out, rng, 1, 2), THRandom_cauchy(twin, 1, 2));
}
#endif

#endif
