// Random fills. Philox 4x32-10 (Salmon and others, 2011) turns the seed, the generator's offset and
// the number of a pair of elements into 64 bits for each of the two.
#pragma once

#include "elements.cuh"
#include "offsets.cuh"

enum Distribution {
    UNIFORM,
    NORMAL,
    LOG_NORMAL,
    EXPONENTIAL,
    CAUCHY,
    GEOMETRIC,
    BERNOULLI,
    INTEGER,
    PERMUTATION
};

struct Bits {
    unsigned long of[2];
};

__forceinline__ Bits philox(unsigned long seed, unsigned long offset, unsigned long pair)
{
    unsigned word[] = {(unsigned)pair, (unsigned)(pair >> 32), (unsigned)offset,
                       (unsigned)(offset >> 32)};
    unsigned key[] = {(unsigned)seed, (unsigned)(seed >> 32)};
#pragma unroll
    for (int round = 0; round < 10; round++) {
        unsigned long first = 0xD2511F53UL * word[0], second = 0xCD9E8D57UL * word[2];
        word[0] = (unsigned)(second >> 32) ^ word[1] ^ key[0];
        word[1] = (unsigned)second;
        word[2] = (unsigned)(first >> 32) ^ word[3] ^ key[1];
        word[3] = (unsigned)first;
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
    return {{(unsigned long)word[1] << 32 | word[0], (unsigned long)word[3] << 32 | word[2]}};
}

// From 0, below 1.
template <class Real> __forceinline__ Real fraction(unsigned long bits)
{
    if constexpr (is_same<Real, float>)
        return (unsigned)(bits >> 40) * 0x1p-24f;
    else
        return (bits >> 11) * 0x1p-53;
}

// Above 0, below 1.
__forceinline__ double open_fraction(unsigned long bits)
{
    return ((bits >> 12) + 0.5) * 0x1p-52;
}

// A keyed Feistel network permutes a range of 4^k numbers. Repeating it until the number falls
// below the count permutes just those. It adds, since exclusive or gives only even permutations.
__forceinline__ long shuffled(const th_cuda_random_job &job, unsigned long number)
{
    int half = 4; // fewer bits would favour some orders
    while (half < 32 && job.count > 1L << 2 * half)
        half++;
    unsigned long mask = (1UL << half) - 1;
    do {
        unsigned long left = number >> half, right = number & mask;
#pragma unroll 1
        for (unsigned long round = 0; round < 12; round++) {
            unsigned long mixed = left + philox(job.seed, job.offset, round << 32 | right).of[0];
            left = right;
            right = mixed & mask;
        }
        number = left << half | right;
    } while (number >= (unsigned long)job.count);
    return number;
}

template <Distribution KIND, class Out>
__forceinline__ Out sample(const th_cuda_random_job &job, Bits bits, int which, long index)
{
    using Real = Conditional<is_same<Out, Double>, double, float>;
    [[maybe_unused]] unsigned long own = bits.of[which];
    if constexpr (KIND == UNIFORM) {
        Real low = job.a, high = job.b;
        Out value = convert<Out>(low + fraction<Real>(own) * (high - low));
        return number(value) < number(convert<Out>(high)) ? value : convert<Out>(low);
    } else if constexpr (KIND == NORMAL || KIND == LOG_NORMAL) {
        Real radius = sqrt(-2 * log(((Real)bits.of[0] + 1) * (Real)0x1p-64));
        Real half_turns = 2 * fraction<Real>(bits.of[1]);
        Real value =
            (Real)job.a + (Real)job.b * radius * (which ? sinpi(half_turns) : cospi(half_turns));
        return convert<Out>(KIND == NORMAL ? value : exp(value));
    } else if constexpr (KIND == EXPONENTIAL) {
        return convert<Out>(-log(open_fraction(own)) / job.a);
    } else if constexpr (KIND == CAUCHY) {
        return convert<Out>(job.a + job.b * cospi(open_fraction(own)) / sinpi(open_fraction(own)));
    } else if constexpr (KIND == GEOMETRIC) {
        return convert<Out>(ceil(log(open_fraction(own)) / log1p(-job.a)));
    } else if constexpr (KIND == BERNOULLI) {
        return convert<Out>((int)(fraction<double>(own) < job.a));
    } else if constexpr (KIND == INTEGER) {
        return convert<Out>((long)(job.low + (job.range ? __umul64hi(own, job.range) : own)));
    } else {
        return convert<Out>(shuffled(job, index));
    }
}

template <Distribution KIND, class Out, class Layout>
__forceinline__ void fill_random(const th_cuda_random_job &job, const Layout &indexer)
{
    long pair = (long)blockIdx.x * TH_CUDA_THREADS + threadIdx.x;
    Bits bits = philox(job.seed, job.offset, pair);
#pragma unroll
    for (int which = 0; which < 2; which++) {
        long index = 2 * pair + which;
        if (index < job.count)
            *(Out *)(job.data + indexer(index).of[0]) = sample<KIND, Out>(job, bits, which, index);
    }
}
