#include "ops/random/mt19937.h"

#include <math.h>
#include <unistd.h>

#include "ops/random/kernels/random.h"

enum { WORDS = _MERSENNE_STATE_N };

void th_seed(THGenerator *rng, unsigned long seed)
{
    memset(rng, 0, sizeof *rng);
    rng->the_initial_seed = seed;
    rng->left = rng->seeded = 1;
    uint32_t word = seed;
    for (uint32_t i = 0; i < WORDS; i++) {
        rng->state[i] = word;
        word = 1812433253u * (word ^ word >> 30) + i + 1;
    }
}

th_status th_entropy(unsigned long *seed)
{
    /* 32 bits are all that seeding uses, and a Lua number holds them exactly. */
    uint32_t bits;
    if (getentropy(&bits, sizeof bits) != 0)
        return th_fail(TH_ESYSTEM, "cannot get a seed from the operating system");
    *seed = bits;
    return TH_OK;
}

th_status th_check_generator(const THGenerator *rng)
{
    if (rng->seeded != 1)
        return th_fail(TH_EVALUE, "invalid generator state: `seeded` is %d, not 1", rng->seeded);
    if (rng->left < 1 || rng->left > WORDS || rng->next > (unsigned long)(WORDS + 1 - rng->left))
        return th_fail(TH_EVALUE,
                       "invalid generator state: left %d and next %lu do not fit its %d words",
                       rng->left, rng->next, WORDS);
    /* Only the top bit of the first word lives on into the next generation. */
    for (int i = 0; i < WORDS; i++)
        if ((uint32_t)rng->state[i] >> (i == 0 ? 31 : 0) != 0)
            return TH_OK;
    return th_fail(TH_EVALUE, "invalid generator state: its %d words lead only to zeros", WORDS);
}

/* Takes up to `*count` words, at least one, and returns the index of the first. Each field is read
 * once and bounded, so even threads racing on one generator stay inside its state. */
TH_INLINE long take_words(THGenerator *rng, long *count)
{
    unsigned long next = __atomic_load_n(&rng->next, __ATOMIC_RELAXED);
    long ready = __atomic_load_n(&rng->left, __ATOMIC_RELAXED) - 1L;
    if (TH_UNLIKELY(ready <= 0 || next >= WORDS)) {
        TH_BEST(th_twist)(rng->state);
        next = 0;
        ready = WORDS;
    }
    *count = th_min(*count, th_min(ready, WORDS - next));
    rng->left = ready - *count + 1;
    rng->next = next + *count;
    return next;
}

uint32_t th_draw(THGenerator *rng)
{
    return th_temper_word(rng->state[take_words(rng, &(long){1})]);
}

void th_draw_many(THGenerator *rng, uint32_t *draws, long count)
{
    for (long done = 0, taken; done < count; done += taken) {
        taken = count - done;
        if (taken >= 2 * WORDS && __atomic_load_n(&rng->left, __ATOMIC_RELAXED) == 1) {
            TH_BEST(th_generate)(draws + done, rng->state, taken / WORDS);
            taken -= taken % WORDS;
            rng->next = WORDS;
            continue;
        }
        long first = take_words(rng, &taken);
        TH_BEST(th_temper)(draws + done, rng->state + first, taken);
    }
}

bool th_draw_mask(THGenerator *rng, uint8_t *mask, long count, double p)
{
    enum { GENERATIONS = 8 };
    long left = __atomic_load_n(&rng->left, __ATOMIC_RELAXED), next = WORDS + 1 - left;
    if (left < 1 || left > WORDS || (left > 1 && rng->next != (unsigned long)next))
        return false;
    /* Each round starts with the newest generation, in which `next` is the first unused word. */
    _Alignas(TH_CACHE_LINE) uint32_t words[(GENERATIONS + 1) * WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = rng->state[i];
    for (long done = 0, taken; done < count; done += taken) {
        taken = th_min(count - done, ((GENERATIONS + 1) * WORDS - next) / 2);
        long end = next + 2 * taken, generations = (end - 1) / WORDS;
        TH_WIDEST(th_extend_state)(words, generations);
        TH_WIDEST(th_compare_pairs)(mask + done, words + next, taken, ceil(p * 0x1p53));
        memmove(words, words + generations * WORDS, WORDS * sizeof *words);
        next = end - generations * WORDS;
    }
    for (int i = 0; i < WORDS; i++)
        rng->state[i] = words[i];
    rng->next = next;
    rng->left = WORDS + 1 - next;
    return true;
}
