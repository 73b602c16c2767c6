/* Torch7's rules for laying tensors end to end. */
#pragma once

#include "core/tensor.h"

th_status legacy_join(th_ref self, th_tensor *const *inputs, int count, int dim);
