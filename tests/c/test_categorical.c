/* Multinomial draws and alias tables. */
#include "harness/harness.h"

#define WEIGHTS(...) weights_of((double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})))

static THDoubleTensor *weights_of(const double *numbers, long count)
{
    THDoubleTensor *weights = TENSOR(THDoubleTensor_newWithSize1d(count));
    memcpy(weights->storage->data, numbers, count * sizeof *numbers);
    return weights;
}

static long first_to_reach(const double *weights, long categories, double share)
{
    double total = 0, running = 0;
    for (long i = 0; i < categories; i++)
        total += weights[i];
    long picked = 0;
    while ((running += weights[picked]) < share * total)
        picked++;
    return picked;
}

TEST(each_sample_is_the_first_category_whose_running_share_reaches_a_uniform)
{
    enum { ROWS = 2, MOST = 40 };
    for (long categories = 1; categories <= MOST; categories++)
        for (int replacement = 0; replacement <= 1; replacement++) {
            THDoubleTensor *weights =
                TENSOR(THDoubleTensor_newWithSize(SIZES(ROWS, categories), SIZES(1, ROWS)));
            for (long i = 0; i < ROWS * categories; i++)
                weights->storage->data[i] = (i + 1) % 3;
            long samples = (categories + 1) / 2;
            THLongTensor *drawn = TENSOR(THLongTensor_new());
            THGenerator *twin = seeded(categories);
            THDoubleTensor_multinomial(drawn, seeded(categories), weights, samples, replacement);

            CHECK_SIZES(drawn, ROWS, samples);
            for (long row = 0; row < ROWS; row++) {
                double left[MOST];
                for (long i = 0; i < categories; i++)
                    left[i] = THDoubleTensor_get2d(weights, row, i);
                for (long i = 0; i < samples; i++) {
                    long picked = first_to_reach(left, categories, THRandom_uniform(twin, 0, 1));
                    CHECK_EQUAL(THLongTensor_get2d(drawn, row, i), picked);
                    left[picked] *= replacement;
                }
            }
            free_operands();
        }
}

TEST(without_replacement_tiny_weights_are_found_and_zeros_are_not)
{
    THLongTensor *drawn = TENSOR(THLongTensor_new());
    THDoubleTensor *weights = WEIGHTS(0, 1e-300, 0, 1e300, 1, 0);
    THDoubleTensor_multinomial(drawn, seeded(1), weights, 3, false);
    CHECK_LONGS(drawn->storage->data, THLongTensor_nElement(drawn), 3, 4, 1);
    CHECK_SIZES(weights, 6);
    CHECK_EQUAL(THDoubleTensor_get1d(weights, 3), 1e300);
}

TEST(bad_weights_are_refused)
{
    THGenerator *rng = seeded(1);
    THLongTensor *out = TENSOR(THLongTensor_newWithSize1d(2));
    THDoubleTensor *thresholds = WEIGHTS(9);
    struct {
        const char *text;
        THDoubleTensor *weights;
    } bad[] = {
        {"is -1", WEIGHTS(2, -1)},        {"nan", WEIGHTS(2, NAN)},
        {"finite", WEIGHTS(2, INFINITY)}, {"finite", WEIGHTS(DBL_MAX, DBL_MAX)},
        {"only 0", WEIGHTS(0, 0)},
    };
    for (long i = 0; i < COUNT(bad); i++) {
        RAISES(2, bad[i].text, THDoubleTensor_multinomial(out, rng, bad[i].weights, 1, true));
        RAISES(1, bad[i].text,
               THDoubleTensor_multinomialAliasSetup(bad[i].weights, out, thresholds));
    }
}

TEST(impossible_draw_is_refused)
{
    THGenerator *rng = seeded(1);
    THLongTensor *out = TENSOR(THLongTensor_newWithSize1d(2));
    THDoubleTensor *weights = WEIGHTS(1, 1, 1, 1, 0, 1);
    RAISES(2, "0 samples", THDoubleTensor_multinomial(out, rng, weights, 0, true));
    RAISES(2, "only 5", THDoubleTensor_multinomial(out, rng, weights, 6, false));
    THDoubleTensor_resize2d(weights, 2, 3);
    RAISES(2, "only 2", THDoubleTensor_multinomial(out, rng, weights, 3, false));
    THDoubleTensor_resize3d(weights, 1, 2, 3);
    RAISES(2, "3D", THDoubleTensor_multinomial(out, rng, weights, 1, true));
    THDoubleTensor_resize1d(weights, 0);
    RAISES(2, "0D", THDoubleTensor_multinomial(out, rng, weights, 1, true));
}

static void check_alias_table(THDoubleTensor *weights)
{
    long n = weights->size[0];
    THLongTensor *aliases = TENSOR(THLongTensor_new());
    THDoubleTensor *thresholds = TENSOR(THDoubleTensor_new());
    THDoubleTensor_multinomialAliasSetup(weights, aliases, thresholds);
    CHECK_SIZES(aliases, n);
    CHECK_SIZES(thresholds, n);
    for (long category = 0; category < n; category++) {
        double share = THDoubleTensor_get1d(thresholds, category);
        CHECK(share >= 0 && share <= 1);
        for (long column = 0; column < n; column++)
            if (THLongTensor_get1d(aliases, column) == category)
                share += 1 - THDoubleTensor_get1d(thresholds, column);
        CHECK(fabs(share / n - THDoubleTensor_get1d(weights, category)) < 1e-14);
    }
}

TEST(alias_table_gives_each_category_its_weight)
{
    check_alias_table(WEIGHTS(1));
    check_alias_table(WEIGHTS(0.7, 0.2, 0.1));
    check_alias_table(WEIGHTS(0.1, 0.2, 0.7));
    check_alias_table(WEIGHTS(0, 0.5, 0, 0.5, 0));
    check_alias_table(WEIGHTS(0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1));
    double ramp[100];
    for (long i = 0; i < 100; i++)
        ramp[i] = i * 37 % 100 / 4950.0;
    check_alias_table(weights_of(ramp, 100));
}

TEST(alias_draw_picks_a_column_then_keeps_it_or_takes_its_alias)
{
    THGenerator *twin = seeded(1);
    THLongTensor *drawn = TENSOR(THLongTensor_newWithSize2d(10, 20));
    THLongTensor *aliases = TENSOR(THLongTensor_newWithStorage1d(SIZES(2, 0, 2), 0, 3, 1));
    THDoubleTensor *thresholds = WEIGHTS(0.5, 0.25, 1);
    THDoubleTensor_multinomialAliasDraw(drawn, seeded(1), aliases, thresholds);
    CHECK_SIZES(drawn, 10, 20);
    for (long i = 0; i < 200; i++) {
        long column = THRandom_uniform(twin, 0, 3);
        bool kept = THRandom_bernoulli(twin, thresholds->storage->data[column]);
        CHECK_EQUAL(drawn->storage->data[i], kept ? column : aliases->storage->data[column]);
    }
}

TEST(float_alias_draws_follow_their_weights)
{
    enum { DRAWS = 60000 };
    THLongTensor *drawn = TENSOR(THLongTensor_newWithSize1d(DRAWS));
    THLongTensor *aliases = TENSOR(THLongTensor_new());
    THFloatTensor *thresholds = TENSOR(THFloatTensor_new());
    THFloatTensor_multinomialAliasSetup(counting_vector(4), aliases, thresholds);
    THFloatTensor_multinomialAliasDraw(drawn, seeded(1), aliases, thresholds);
    long counts[4] = {0};
    for (long i = 0; i < DRAWS; i++)
        counts[drawn->storage->data[i]]++;
    for (long category = 0; category < 4; category++) {
        double p = category / 6.0, deviation = sqrt(DRAWS * p * (1 - p));
        CHECK(fabs(counts[category] - DRAWS * p) <= 5 * deviation);
    }
}

TEST(broken_alias_table_is_refused)
{
    THGenerator *rng = seeded(1);
    THLongTensor *out = TENSOR(THLongTensor_newWithSize1d(5));
    THLongTensor *aliases = TENSOR(THLongTensor_newWithStorage1d(SIZES(0, 0), 0, 2, 1));
    THDoubleTensor *good = WEIGHTS(1, 0.5), *high = WEIGHTS(1, 1.5), *short_one = WEIGHTS(1);
    RAISES(GENERAL, "threshold 1.5", THDoubleTensor_multinomialAliasDraw(out, rng, aliases, high));
    RAISES(GENERAL, "1 thresholds",
           THDoubleTensor_multinomialAliasDraw(out, rng, aliases, short_one));
    THLongTensor_set1d(aliases, 1, 2);
    RAISES(GENERAL, "alias 2", THDoubleTensor_multinomialAliasDraw(out, rng, aliases, good));
}

TEST(alias_setup_changes_neither_output_if_one_cannot_grow)
{
    THDoubleTensor *weights = WEIGHTS(0.5, 0.25, 0.25), *thresholds = WEIGHTS(9);
    THLongTensor *aliases = TENSOR(THLongTensor_newWithSize1d(1));
    THDoubleStorage_clearFlag(thresholds->storage, TH_STORAGE_RESIZABLE);
    RAISES(GENERAL, "not resizable",
           THDoubleTensor_multinomialAliasSetup(weights, aliases, thresholds));
}
