#include "ops/index/kernels/mask.h"

#include "ops/copy/kernels/move_block.h"

#ifdef __AVX512F__
#include "ops/index/kernels/mask_avx512.h"
#elif defined(__SSE2__)
#include <emmintrin.h>
#endif

/* With no more clear bits than this in a word, it is quicker to copy the spans between them. */
enum { FEW_CLEAR = 3 };
/* With no more set bits than this, it is quicker to visit each than to use SIMD. */
enum { FEW_SET = 4 };

TH_INLINE uint64_t pack_word(const char *bytes, long count)
{
    uint64_t word = 0;
#ifdef __AVX512F__
    __m512i line = _mm512_maskz_loadu_epi8(low_bits(count), bytes);
    return _mm512_test_epi8_mask(line, line);
#elif defined(__SSE2__)
    if (count == TH_WORD_BITS) {
        for (int at = 0; at < TH_WORD_BITS; at += 16) {
            __m128i lane = _mm_loadu_si128((const __m128i_u *)(bytes + at));
            word |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(lane, _mm_setzero_si128())) << at;
        }
        return ~word;
    }
#endif
    for (long i = 0; i < count; i++)
        word |= (uint64_t)(bytes[i] != 0) << i;
    return word;
}

long TH_OWN(th_bits_pack)(uint64_t *words, uint8_t *largest, const char *bytes, long count)
{
    long set = 0;
    for (long at = 0; at < count; at += TH_WORD_BITS, words++) {
        th_prefetch(bytes + at, 2048);
        *words = pack_word(bytes + at, th_min(count - at, TH_WORD_BITS));
        /* Read back, so that the count is that of the bits even if the bytes are changing. */
        set += __builtin_popcountl(*(volatile uint64_t *)words);
    }
    uint8_t max = 0;
#pragma GCC unroll 4
    for (long at = 0; at < count; at++)
        max = (uint8_t)bytes[at] > max ? bytes[at] : max;
    *largest = max;
    return set;
}

/* The bits from `at` to the end of their word, or of the range; `length` is how many. */
TH_INLINE uint64_t word_at(th_bits bits, long at, long *length)
{
    unsigned long first = bits.first + at, skipped = first % TH_WORD_BITS;
    *length = th_min(TH_WORD_BITS - skipped, bits.count - at);
    return bits.words[first / TH_WORD_BITS] >> skipped & UINT64_MAX >> (TH_WORD_BITS - *length);
}

#ifndef __AVX512F__
typedef long nibble_offsets[16][4];

static void tabulate_nibbles(nibble_offsets table, long step)
{
    for (int nibble = 0; nibble < 16; nibble++)
        for (int i = 0, left = nibble; i < 4; i++, left &= left - 1)
            table[nibble][i] = left ? __builtin_ctz(left) * step : 0;
}

/* Each nibble writes four offsets, and the next overwrites those that were not wanted. */
TH_INLINE void list_nibbles(long *offsets, uint64_t word, long offset, long step,
                            nibble_offsets table)
{
    long listed[TH_WORD_BITS + 4], count = 0;
#pragma GCC unroll 16
    for (int at = 0; at < TH_WORD_BITS; at += 4) {
        int nibble = word >> at & 15;
        for (int i = 0; i < 4; i++)
            listed[count + i] = (unsigned long)offset + at * (unsigned long)step + table[nibble][i];
        count += __builtin_popcount(nibble);
    }
    memcpy(offsets, listed, count * sizeof *listed);
}
#endif

long TH_OWN(th_bits_list)(long *offsets, const th_bits *range, long offset, long step)
{
    th_bits bits = *range;
    long set = 0;
#ifndef __AVX512F__
    nibble_offsets table;
    bool is_long = bits.count >= 8 * TH_WORD_BITS;
    if (is_long)
        tabulate_nibbles(table, step);
#endif
    for (long at = 0, length; at < bits.count; at += length) {
        uint64_t word = word_at(bits, at, &length);
#ifdef __AVX512F__
        if (__builtin_popcountl(word) > FEW_SET) {
            list_word(offsets + set, word, offset + at * step, step);
            set += __builtin_popcountl(word);
            continue;
        }
#else
        if (is_long && __builtin_popcountl(word) > TH_WORD_BITS / 4) {
            list_nibbles(offsets + set, word, offset + at * step, step, table);
            set += __builtin_popcountl(word);
            continue;
        }
#endif
        for (; word; word &= word - 1)
            offsets[set++] = offset + (at + __builtin_ctzl(word)) * step;
    }
    return set;
}

void TH_OWN(th_carry)(long *restrict digits, long *restrict next, long count, long start, long size,
                      long next_start)
{
    if (size >= TH_MAX_CARRY) {
        for (long i = 0; i < count; i++) {
            long sum = start + digits[i], carry = (unsigned long)(size - 1 - sum) >> 63;
            digits[i] = sum - (size & -carry);
            next[i] = next_start + carry;
        }
        return;
    }
    /* Sums are below 2^13 and the size below 2^12, so 25 bits of its inverse divide exactly. */
    uint32_t inverse = (1 << 25) / size + 1;
    for (long i = 0; i < count; i++) {
        uint32_t sum = start + digits[i], carry = (uint64_t)sum * inverse >> 25;
        digits[i] = sum - carry * (uint32_t)size;
        next[i] = next_start + carry;
    }
}

TH_INLINE long move_masked(block_kind kind, long bytes, th_places full, th_places packed,
                           th_bits bits, bool expanding)
{
    /* A fill value is repeated in a buffer, so that it can be copied as a span. */
    char repeated[TH_WORD_BITS * 8];
    bool constant = expanding && packed.step == 0 && bytes <= 8 && bits.count >= TH_WORD_BITS;
    if (constant) {
        for (int i = 0; i < TH_WORD_BITS; i++)
            move_block(kind, bytes, repeated + i * bytes, packed.data);
        packed.data = repeated;
    }
    bool contiguous = full.step == bytes && (constant || packed.step == bytes);

    long set = 0;
    for (long at = 0, length; at < bits.count; at += length) {
        uint64_t word = word_at(bits, at, &length);
        char *start = full.data + at * full.step, *next = packed.data + set * packed.step;
        long selected = __builtin_popcountl(word);
        set += selected;
#ifdef __AVX512F__
        if (contiguous && kind.part && !kind.twice && selected > FEW_SET) {
            if (constant)
                fill_word(kind.part, start, repeated, word);
            else
                move_word(kind.part, start, next, word, expanding);
            continue;
        }
#endif
        if (contiguous && selected >= TH_WORD_BITS - FEW_CLEAR) {
            long begin = 0;
            for (uint64_t gaps = ~word; begin < TH_WORD_BITS; gaps &= gaps - 1) {
                long end = gaps ? __builtin_ctzl(gaps) : TH_WORD_BITS;
                char *span = start + begin * bytes;
                if (end > begin)
                    memcpy(expanding ? span : next, expanding ? next : span, (end - begin) * bytes);
                next += (end - begin) * packed.step;
                begin = end + 1;
            }
            continue;
        }
        for (; word; word &= word - 1, next += packed.step) {
            char *element = start + __builtin_ctzl(word) * full.step;
            move_block(kind, bytes, expanding ? element : next, expanding ? next : element);
        }
    }
    return set;
}

long TH_OWN(th_bits_move)(long bytes, const th_places *full, const th_places *packed,
                          const th_bits *bits, bool expanding)
{
    long set;
    if (expanding)
        WITH_BLOCK_KIND(bytes, set = move_masked(KIND, bytes, *full, *packed, *bits, true));
    else
        WITH_BLOCK_KIND(bytes, set = move_masked(KIND, bytes, *full, *packed, *bits, false));
    return set;
}
