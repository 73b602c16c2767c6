/* A generator's seed and state. The recorded streams cover its values. */
#include "harness/harness.h"

static THByteTensor *state_of(THGenerator *rng)
{
    THByteTensor *state = TENSOR(THByteTensor_new());
    THByteTensor_getRNGState(rng, state);
    return state;
}

TEST(ten_thousandth_draw_is_the_one_that_the_cpp_standard_gives)
{
    THGenerator *rng = seeded(5489);
    THLongTensor_random(TENSOR(THLongTensor_newWithSize1d(9999)), rng);
    CHECK_EQUAL(THRandom_random(rng), 4123659995);
}

TEST(new_generators_are_valid_and_seeded_apart)
{
    THGenerator *made[] = {THGenerator_new(), THGenerator_new(), THGenerator_new()};
    CHECK(THGenerator_isValid(made[0]));
    CHECK(THRandom_initialSeed(made[0]) != THRandom_initialSeed(made[1]) ||
          THRandom_initialSeed(made[0]) != THRandom_initialSeed(made[2]));
    for (long i = 0; i < COUNT(made); i++)
        THGenerator_free(made[i]);
}

TEST(fresh_seed_is_reported_and_repeats_its_stream)
{
    THGenerator *rng = seeded(1);
    unsigned long seed = THRandom_seed(rng);
    CHECK_EQUAL(THRandom_initialSeed(rng), seed);
    CHECK_EQUAL(THRandom_random(rng), THRandom_random(seeded(seed)));
}

TEST(spare_normal_is_part_of_a_saved_or_copied_state)
{
    THGenerator *rng = seeded(1), *restored = seeded(2), *copied = seeded(3);
    THRandom_normal(rng, 0, 1);
    THByteTensor_setRNGState(restored, state_of(rng));
    CHECK(THGenerator_copy(copied, rng) == copied);
    for (int i = 0; i < 3; i++) {
        double next = THRandom_normal(rng, 0, 1);
        CHECK_EQUAL(THRandom_normal(restored, 0, 1), next);
        CHECK_EQUAL(THRandom_normal(copied, 0, 1), next);
    }
}

TEST(reseeding_drops_the_spare_normal)
{
    THGenerator *rng = seeded(1);
    double first = THRandom_normal(rng, 0, 1);
    THRandom_manualSeed(rng, 1);
    CHECK_EQUAL(THRandom_normal(rng, 0, 1), first);
}

TEST(every_state_that_drawing_reaches_can_be_restored)
{
    THGenerator *rng = seeded(1), *restored = seeded(2);
    THByteTensor *state = state_of(rng);
    CHECK_SIZES(state, 5048);
    for (int i = 0; i < 1300; i++) {
        THByteTensor_getRNGState(rng, state);
        THByteTensor_setRNGState(restored, state);
        CHECK_EQUAL(THRandom_random(restored), THRandom_random(rng));
    }
}

TEST(state_of_the_wrong_length_is_refused)
{
    THGenerator *rng = seeded(1);
    THByteTensor *state = state_of(seeded(2));
    long lengths[] = {0, 5047, 5049, 5056};
    for (long i = 0; i < COUNT(lengths); i++) {
        THByteTensor_resize1d(state, lengths[i]);
        RAISES(1, "5048 bytes", THByteTensor_setRNGState(rng, state));
    }
}

static void check_refused(const char *text, int is_seeded, int left, unsigned long next, bool zeros)
{
    THGenerator *rng = seeded(1);
    THByteTensor *state = state_of(seeded(2));
    THGenerator *bad = (THGenerator *)THByteTensor_data(state);
    bad->seeded = is_seeded;
    bad->left = left;
    bad->next = next;
    if (zeros)
        memset(bad->state, 0, sizeof bad->state);
    CHECK(!THGenerator_isValid(bad));
    RAISES(1, text, THByteTensor_setRNGState(rng, state));
}

TEST(impossible_state_is_refused)
{
    check_refused("seeded", 0, 1, 0, false);
    check_refused("left 0", 1, 0, 0, false);
    check_refused("left 625", 1, 625, 0, false);
    check_refused("left -2147483648", 1, INT_MIN, 0, false);
    check_refused("next 326", 1, 300, 326, false);
    check_refused("next 18446744073709551615", 1, 2, ULONG_MAX, false);
    check_refused("zero", 1, 1, 0, true);
}

/* The recurrence reads only the top bit of the first word. */
TEST(state_that_leads_only_to_zeros_is_refused)
{
    THGenerator *rng = seeded(1);
    THByteTensor *state = state_of(seeded(2));
    THGenerator *nearly_empty = (THGenerator *)THByteTensor_data(state);
    memset(nearly_empty->state, 0, sizeof nearly_empty->state);
    nearly_empty->state[0] = 0x7FFFFFFF;
    RAISES(1, "only to zeros", THByteTensor_setRNGState(rng, state));
    nearly_empty->state[0] = 0x80000000;
    THByteTensor_setRNGState(rng, state);
    CHECK(THRandom_random(rng) != 0);
}

TEST(spare_normal_that_is_not_finite_is_refused)
{
    THGenerator *rng = seeded(1);
    THByteTensor *state = state_of(seeded(2));
    THGenerator *bad = (THGenerator *)THByteTensor_data(state);
    bad->normal_is_valid = 1;
    bad->normal_x = 0.25;
    bad->normal_rho = INFINITY;
    RAISES(1, "cached normal is inf", THByteTensor_setRNGState(rng, state));
    bad->normal_x = NAN;
    bad->normal_rho = 1;
    RAISES(1, "nan", THByteTensor_setRNGState(rng, state));
    bad->normal_is_valid = 0; /* Torch7 leaves these fields as they are */
    THByteTensor_setRNGState(rng, state);
    CHECK_EQUAL(THRandom_normal(rng, 0, 1), THRandom_normal(seeded(2), 0, 1));
}

/* Threads that race on one generator can leave these two fields in any combination. */
TEST(draws_stay_inside_the_state_whatever_its_position_says)
{
    THGenerator *rng = seeded(1);
    THLongTensor *draws = TENSOR(THLongTensor_newWithSize1d(700));
    int lefts[] = {INT_MIN, 0, 1, 2, 624, INT_MAX};
    unsigned long nexts[] = {0, 623, 624, 625, ULONG_MAX};
    for (long l = 0; l < COUNT(lefts); l++)
        for (long n = 0; n < COUNT(nexts); n++) {
            rng->left = lefts[l];
            rng->next = nexts[n];
            THLongTensor_random(draws, rng);
            CHECK(rng->next <= 624 && THGenerator_isValid(rng));
        }
}

TEST(bad_parameters_are_refused_before_any_draw)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *out = counting_vector(3);
#define REFUSES(argument, text, law, ...)                                                          \
    RAISES(argument, text, CHECK(!THRandom_##law(rng, __VA_ARGS__)));                              \
    RAISES(argument, text, THFloatTensor_##law(out, rng, __VA_ARGS__))
    REFUSES(2, "got 0", normal, 1, 0);
    REFUSES(2, "got -1", normal, 1, -1);
    REFUSES(1, "nan", normal, NAN, 1);
    REFUSES(2, "nan", normal, 0, NAN);
    REFUSES(2, "got 0", logNormal, 1, 0);
    REFUSES(2, "got 0", cauchy, 1, 0);
    REFUSES(1, "got 0", exponential, 0);
    REFUSES(1, "nan", exponential, NAN);
    REFUSES(1, "got 0", geometric, 0);
    REFUSES(1, "got 1", geometric, 1);
    REFUSES(1, "got -0.1", bernoulli, -0.1);
    REFUSES(1, "got 1.1", bernoulli, 1.1);
    REFUSES(1, "nan", bernoulli, NAN);
    REFUSES(2, "nan", uniform, 0, NAN);
    RAISES(1, "below 0", THFloatTensor_cappedRandom(out, rng, 0));
    RAISES(2, "at least 5", THFloatTensor_clampedRandom(out, rng, 5, 5));
}
