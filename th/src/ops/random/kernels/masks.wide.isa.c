/* Bernoulli masks, straight from the Mersenne Twister's state words. */
#include <TH/THRandom.h>

#include "ops/random/kernels/random.h"

enum { WORDS = _MERSENNE_STATE_N, MIDDLE = _MERSENNE_STATE_M };

void TH_OWN(th_extend_state)(uint32_t *words, long generations)
{
    for (long i = 0; i < generations * WORDS; i++)
        words[WORDS + i] = TH_TWISTED(words[i], words[i + 1], words[i + MIDDLE]);
}

/* The first draw has the top 21 bits, so the second is tempered only in the rare case of a tie. */
void TH_OWN(th_compare_pairs)(uint8_t *restrict mask, const uint32_t *restrict words, long count,
                              int64_t limit)
{
    int32_t top_limit = limit >> 32, ties = 0;
    for (long i = 0; i < count; i++) {
        int32_t top = th_temper_word(words[2 * i]) & 0x1FFFFF;
        mask[i] = top < top_limit;
        ties += top == top_limit;
    }
    for (long i = 0; ties > 0; i++)
        if ((int32_t)(th_temper_word(words[2 * i]) & 0x1FFFFF) == top_limit) {
            mask[i] = th_temper_word(words[2 * i + 1]) < (uint32_t)limit;
            ties--;
        }
}
