#include "elements.h"

const char *const type_names[] = {"Byte", "Char", "Short", "Int",
                                  "Long", "Half", "Float", "Double"};
const long item_sizes[] = {1, 1, 2, 4, 8, 2, 4, 8};

typedef union {
    uint64_t bits;
    float as_float;
    double as_double;
} element;

double value_of_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t nearest_half(float value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (isnan(value))
        return 0x7E00;
    if (magnitude >= 65520)
        return sign | 0x7C00;
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    return sign | ((exponent + 14) * 1024 + (int)rint(ldexp(magnitude, 10 - exponent)));
}

/* A long double holds every element exactly. */
static long double value_of(element_type type, uint64_t bits)
{
    switch ((int)type) {
    case CHAR: return (int8_t)bits;
    case SHORT: return (int16_t)bits;
    case INT: return (int32_t)bits;
    case HALF: return value_of_half(bits);
    case FLOAT: return (element){bits}.as_float;
    case DOUBLE: return (element){bits}.as_double;
    default: return (int64_t)bits;
    }
}

static uint64_t low_bits(element_type type, uint64_t bits)
{
    return bits & (UINT64_MAX >> (64 - 8 * item_sizes[type]));
}

/* `limit` is where the integers end. What lies outside becomes the minimum. */
static uint64_t bits_of(element_type type, long double value, long double limit)
{
    element result = {0};
    if (type == HALF)
        result.bits = nearest_half(value);
    else if (type == FLOAT)
        result.as_float = value;
    else if (type == DOUBLE)
        result.as_double = value;
    else
        result.bits = (int64_t)(value >= -limit && value < limit ? value : -limit);
    return low_bits(type, result.bits);
}

uint64_t converted(element_type to, element_type from, uint64_t bits)
{
    bool through_int = from >= HALF && to != LONG;
    return to == from ? bits : bits_of(to, value_of(from, bits), through_int ? 0x1p31 : 0x1p63);
}

bool same_element(element_type type, uint64_t a, uint64_t b)
{
    return a == b || (isnan(value_of(type, a)) && isnan(value_of(type, b)));
}

uint64_t scramble(uint64_t number)
{
    number = (number + 1) * 0x9E3779B97F4A7C15;
    number = (number ^ number >> 29) * 0xD1342543DE82EF95;
    return number ^ number >> 32;
}

static void make_samples(uint64_t *samples, element_type type)
{
    /* clang-format off */
    static const long double edges[] = {
        0, 0.5, 0.999, 1, 1.5, 2.5, 127, 128, 129, 255, 256, 300.7, 32767, 32768, 32769, 65535, 65536,
        2049, 2051, 65504, 65519, 65519.999, 65520, 1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-30,
        0x1p-14, 0x1p-24, 0x1p-25, 0x3p-25, 0x1p-149, 0x1p-1074, 0x1p24 + 1, 0x1p24 + 3,
        0x1p31 - 128, 0x1p31 - 1, 0x1p31 - 0.5, 0x1p31, 0x1p31 + 0.5, 0x1p31 + 1, 0x1p32 + 44,
        0x1p51 + 1, 0x1p52 + 1, 0x1p53L + 1, 0x1p60L + 0x1p36L + 1,
        0x1p63 - 0x1p39, 0x1p63 - 1024, 0x1p63L - 1, 0x1p63, 0x1p64,
        FLT_MAX, 1e39, DBL_MAX, INFINITY, NAN,
    };
    /* clang-format on */
    for (long i = 0; i < SAMPLES; i++)
        if (i < 2 * COUNT(edges))
            samples[i] = bits_of(type, i % 2 ? -edges[i / 2] : edges[i / 2], 0x1p63);
        else if (i % 2)
            samples[i] = low_bits(type, scramble(i));
        else
            samples[i] = bits_of(type, ldexpl((int64_t)scramble(i), -(i % 64)), 0x1p63);
}

static uint64_t samples[TYPES][SAMPLES];

__attribute__((constructor)) static void make_all_samples(void)
{
    for (element_type type = 0; type < TYPES; type++)
        make_samples(samples[type], type);
}

const uint64_t *samples_of(element_type type)
{
    return samples[type];
}

#define COPY_FROM(prefix)                                                                          \
    switch ((int)from) {                                                                           \
    case BYTE: prefix##Byte(dst, src); break;                                                      \
    case CHAR: prefix##Char(dst, src); break;                                                      \
    case SHORT: prefix##Short(dst, src); break;                                                    \
    case INT: prefix##Int(dst, src); break;                                                        \
    case LONG: prefix##Long(dst, src); break;                                                      \
    case HALF: prefix##Half(dst, src); break;                                                      \
    case FLOAT: prefix##Float(dst, src); break;                                                    \
    default: prefix##Double(dst, src);                                                             \
    }

#define COPY(Kind)                                                                                 \
    switch ((int)to) {                                                                             \
    case BYTE: COPY_FROM(THByte##Kind##_copy) break;                                               \
    case CHAR: COPY_FROM(THChar##Kind##_copy) break;                                               \
    case SHORT: COPY_FROM(THShort##Kind##_copy) break;                                             \
    case INT: COPY_FROM(THInt##Kind##_copy) break;                                                 \
    case LONG: COPY_FROM(THLong##Kind##_copy) break;                                               \
    case HALF: COPY_FROM(THHalf##Kind##_copy) break;                                               \
    case FLOAT: COPY_FROM(THFloat##Kind##_copy) break;                                             \
    default: COPY_FROM(THDouble##Kind##_copy)                                                      \
    }

void copy_tensor(element_type to, void *dst, element_type from, void *src)
{
    COPY(Tensor);
}

void copy_storage(element_type to, void *dst, element_type from, void *src)
{
    COPY(Storage);
}
