/* Torch7's rules for views. Each makes `self` a view of `src`, or a new tensor if self->tensor is
 * NULL. A NULL `src` means `self`. */
#pragma once

#include "core/tensor.h"

th_status legacy_set(th_ref *self, th_tensor *src);
th_status legacy_narrow(th_ref *self, th_tensor *src, int dim, long start, long length);
th_status legacy_select(th_ref *self, th_tensor *src, int dim, long index);
th_status legacy_transpose(th_ref *self, th_tensor *src, int dim_a, int dim_b);
th_status legacy_unfold(th_ref *self, th_tensor *src, int dim, long size, long step);
th_status legacy_squeeze(th_ref *self, th_tensor *src);
th_status legacy_squeeze_dim(th_ref *self, th_tensor *src, int dim);
th_status legacy_unsqueeze(th_ref *self, th_tensor *src, int dim);
th_status legacy_view(th_ref *self, th_tensor *src, const THLongStorage *size);
th_status legacy_expand(th_ref *self, th_tensor *src, const THLongStorage *size);
th_status legacy_expand_all(th_dtype dtype, th_tensor **outs, th_tensor **inputs, int count);

th_status legacy_check_dim(const th_tensor *tensor, int dim, int argument);
