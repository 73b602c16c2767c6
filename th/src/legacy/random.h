/* Torch7's rules for the parameters of a distribution. */
#pragma once

#include "ops/random/random.h"

th_status legacy_check_parameters(th_distribution distribution, double a, double b);
