/* Torch7's rules for sampling. */
#pragma once

#include "core/tensor.h"
#include "ops/random/random.h"

th_status legacy_check_parameters(th_distribution distribution, double a, double b);

/* Gives `self` that shape, and fills it from Torch7's stream: with samples, or a permutation. */
th_status legacy_draw(th_ref self, const th_view *shape, th_random_source source, bool permutes);

th_status legacy_multinomial(th_ref self, THGenerator *rng, th_ref weights, int samples,
                             bool replacement);
th_status legacy_alias_setup(th_ref weights, th_ref aliases, th_ref thresholds);
th_status legacy_alias_draw(th_ref self, THGenerator *rng, th_ref aliases, th_ref thresholds);
