/* Torch7's rules for concatenation. */
#pragma once

#include "core/tensor.h"

th_status legacy_cat(th_ref self, th_tensor *const *inputs, int count, int dim);
