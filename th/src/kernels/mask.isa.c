#include "kernels/mask.h"

#include "kernels/block_kinds.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* With no more gaps than this in a word, it is quicker to copy the runs between them. */
enum { FEW_GAPS = 3 };

TH_INLINE uint64_t pack_word(const char *bytes, long count)
{
    uint64_t word = 0;
#ifdef __SSE2__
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

long TH_OWN(th_bits_pack)(uint64_t *words, const char *bytes, long count)
{
    long set = 0;
    for (long at = 0; at < count; at += TH_WORD_BITS, words++) {
        th_prefetch(bytes + at, 2048);
        *words = pack_word(bytes + at, th_min(count - at, TH_WORD_BITS));
        /* Read back, so that the count is that of the bits even if the bytes are changing. */
        set += __builtin_popcountl(*(volatile uint64_t *)words);
    }
    return set;
}

/* The bits from `at` to the end of their word, or of the range; `length` is how many. */
TH_INLINE uint64_t word_at(th_bits bits, long at, long *length)
{
    unsigned long first = bits.first + at, skipped = first % TH_WORD_BITS;
    *length = th_min(TH_WORD_BITS - skipped, bits.count - at);
    return bits.words[first / TH_WORD_BITS] >> skipped & UINT64_MAX >> (TH_WORD_BITS - *length);
}

long TH_OWN(th_bits_list)(long *offsets, const th_bits *range, long offset, long step)
{
    th_bits bits = *range;
    long set = 0;
    for (long at = 0, length; at < bits.count; at += length)
        for (uint64_t word = word_at(bits, at, &length); word; word &= word - 1)
            offsets[set++] = offset + (at + __builtin_ctzl(word)) * step;
    return set;
}

TH_INLINE long move_marked(block_kind kind, long bytes, th_places spread, th_places packed,
                           th_bits bits, bool spreading)
{
    /* One constant is laid out as a run, so that it can be copied like one. */
    char repeated[TH_WORD_BITS * 8];
    bool constant = spreading && packed.step == 0 && bytes <= 8 && bits.count >= TH_WORD_BITS;
    if (constant) {
        for (int i = 0; i < TH_WORD_BITS; i++)
            move_block(kind, bytes, repeated + i * bytes, packed.data);
        packed.data = repeated;
    }
    bool has_runs = spread.step == bytes && (constant || packed.step == bytes);

    long set = 0;
    for (long at = 0, length; at < bits.count; at += length) {
        uint64_t word = word_at(bits, at, &length);
        char *start = spread.data + at * spread.step, *next = packed.data + set * packed.step;
        long marked = __builtin_popcountl(word);
        set += marked;
        if (has_runs && marked >= TH_WORD_BITS - FEW_GAPS) {
            long begin = 0;
            for (uint64_t gaps = ~word; begin < TH_WORD_BITS; gaps &= gaps - 1) {
                long end = gaps ? __builtin_ctzl(gaps) : TH_WORD_BITS;
                char *run = start + begin * bytes;
                if (end > begin)
                    memcpy(spreading ? run : next, spreading ? next : run, (end - begin) * bytes);
                next += (end - begin) * packed.step;
                begin = end + 1;
            }
            continue;
        }
        for (; word; word &= word - 1, next += packed.step) {
            char *cell = start + __builtin_ctzl(word) * spread.step;
            move_block(kind, bytes, spreading ? cell : next, spreading ? next : cell);
        }
    }
    return set;
}

long TH_OWN(th_bits_move)(long bytes, const th_places *spread, const th_places *packed,
                          const th_bits *bits, bool spreading)
{
    long set;
    if (spreading)
        WITH_BLOCK_KIND(bytes, set = move_marked(KIND, bytes, *spread, *packed, *bits, true));
    else
        WITH_BLOCK_KIND(bytes, set = move_marked(KIND, bytes, *spread, *packed, *bits, false));
    return set;
}
