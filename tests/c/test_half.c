/* Conversions to and from Half, one at a time and in bulk. */
#include "harness/elements.h"

enum { HALVES = 65536, LARGEST_FINITE = 0x7BFF, SIGN = 0x8000 };

static bool is_nan(THHalf half)
{
    return isnan(value_of_half(half.x));
}

static void check_widened(double got, uint16_t bits)
{
    double want = value_of_half(bits);
    if (isnan(want) ? !isnan(got) : got != want || !signbit(got) != !signbit(want))
        fail(HERE, "half %#x became %a, not %a", bits, got, want);
}

static THHalfStorage *every_half(void)
{
    THHalfStorage *halves = STORAGE(THHalfStorage_newWithSize(HALVES));
    for (long bits = 0; bits < HALVES; bits++)
        halves->data[bits].x = bits;
    return halves;
}

TEST(every_half_widens_exactly)
{
    THHalfStorage *halves = every_half();
    THFloatStorage *floats = STORAGE(THFloatStorage_newWithSize(HALVES));
    THDoubleStorage *doubles = STORAGE(THDoubleStorage_newWithSize(HALVES));
    THFloatStorage_copyHalf(floats, halves);
    THDoubleStorage_copyHalf(doubles, halves);
    for (long bits = 0; bits < HALVES; bits++) {
        float from_bits;
        TH_halfbits2float(&halves->data[bits].x, &from_bits);
        check_widened(from_bits, bits);
        check_widened(TH_half2float(halves->data[bits]), bits);
        check_widened(floats->data[bits], bits);
        check_widened(doubles->data[bits], bits);
    }
}

TEST(every_half_truncates_to_each_integer_type_and_copies_to_half_bit_for_bit)
{
    THHalfStorage *halves = every_half();
    for (element_type to = BYTE; to <= HALF; to++) {
        THByteStorage out = {.data = malloc(HALVES * item_sizes[to]), .size = HALVES};
        copy_storage(to, &out, HALF, halves);
        for (long bits = 0; bits < HALVES; bits++) {
            uint64_t want = converted(to, HALF, bits);
            if (memcmp(out.data + bits * item_sizes[to], &want, item_sizes[to]) != 0)
                fail(HERE, "half %#lx should become %s %#lx", bits, type_names[to], want);
        }
        free(out.data);
    }
}

/* Each finite half, and the floats just below, on and just above its midpoint with the next. */
TEST(floats_round_to_the_nearest_half_with_ties_to_even)
{
    enum { PROBES = 4, TOTAL = 2 * PROBES * (LARGEST_FINITE + 1) };
    THFloatStorage *floats = STORAGE(THFloatStorage_newWithSize(TOTAL));
    THHalfStorage *halves = STORAGE(THHalfStorage_newWithSize(TOTAL));
    static uint16_t expected[TOTAL];
    for (long bits = 0, at = 0; bits <= LARGEST_FINITE; bits++) {
        float low = value_of_half(bits);
        float middle = (low + (bits < LARGEST_FINITE ? value_of_half(bits + 1) : 65536)) / 2;
        float probes[] = {low, nextafterf(middle, 0), middle, nextafterf(middle, INFINITY)};
        long rounded[] = {bits, bits, bits + bits % 2, bits + 1};
        for (long i = 0; i < 2 * PROBES; i++, at++) {
            floats->data[at] = i % 2 ? -probes[i / 2] : probes[i / 2];
            expected[at] = rounded[i / 2] | (i % 2 ? SIGN : 0);
        }
    }
    THHalfStorage_copyFloat(halves, floats);
    for (long at = 0; at < TOTAL; at++) {
        unsigned short bits;
        TH_float2halfbits(&floats->data[at], &bits);
        CHECK_EQUAL(bits, expected[at]);
        CHECK_EQUAL(TH_float2half(floats->data[at]).x, expected[at]);
        CHECK_EQUAL(halves->data[at].x, expected[at]);
    }
}

TEST(nan_stays_nan_whichever_payload_bit_it_has)
{
    THFloatStorage *floats = STORAGE(THFloatStorage_newWithSize(2 * 23));
    THHalfStorage *halves = STORAGE(THHalfStorage_newWithSize(floats->size));
    for (uint32_t i = 0; i < floats->size; i++)
        memcpy(&floats->data[i], &(uint32_t){(i % 2) << 31 | 0x7F800000 | 1 << i / 2}, 4);
    THHalfStorage_copyFloat(halves, floats);
    for (long i = 0; i < floats->size; i++)
        CHECK(is_nan(halves->data[i]) && is_nan(TH_float2half(floats->data[i])));
}

TEST(double_rounds_twice_on_its_way_to_half)
{
    THHalfStorage *halves = STORAGE(THHalfStorage_newWithSize(2));
    THHalfStorage_copyDouble(
        halves, STORAGE(THDoubleStorage_newWithSize2(1 + 0x1p-11 + 0x1p-30, 65519.999)));
    CHECK(halves->data[0].x == 0x3C00 && halves->data[1].x == TH_HALF_INF);
}
