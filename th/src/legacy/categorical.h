/* Torch7's multinomial functions. */
#pragma once

#include <TH/THRandom.h>

#include "core/tensor.h"

th_status legacy_multinomial(th_ref self, THGenerator *rng, th_ref weights, int samples,
                             bool replacement);
th_status legacy_alias_setup(th_ref weights, th_ref aliases, th_ref thresholds);
th_status legacy_alias_draw(th_ref self, THGenerator *rng, th_ref aliases, th_ref thresholds);
