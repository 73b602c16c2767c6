/* MT19937 inside a THGenerator, which both random streams draw from. */
#pragma once

#include <TH/THRandom.h>

#include "base/error.h"

TH_ENGINE void th_seed(THGenerator *rng, unsigned long seed);
/* A seed from the operating system. */
TH_ENGINE th_status th_entropy(unsigned long *seed);

/* Whether `rng` is a state that seeding and drawing could have led to. */
th_status th_check_generator(const THGenerator *rng);

uint32_t th_draw(THGenerator *rng);
/* The same numbers, and the same state afterwards, as `count` single draws. */
void th_draw_many(THGenerator *rng, uint32_t *draws, long count);
/* Whether each of `count` of PyTorch's double uniforms is below `p`, as 0 or 1. Draws nothing and
 * returns false if the state's unused words are not its last, as only an edited state's can be. */
bool th_draw_mask(THGenerator *rng, uint8_t *mask, long count, double p);
