/* A generator's state as bytes. This is a stored format: each stream's is that of the library it
 * follows, and the length tells them apart. */
#pragma once

#include "ops/random/random.h"

enum { TH_TORCH7_STATE_BYTES = 5048, TH_PYTORCH_STATE_BYTES = 5056 };

TH_ENGINE long th_state_size(th_stream stream);
TH_ENGINE void th_state_save(void *bytes, const THGenerator *rng, th_stream stream);
/* Checks the bytes in full before it writes to `rng` or `stream`. */
TH_ENGINE th_status th_state_restore(THGenerator *rng, th_stream *stream, const void *bytes,
                                     long size);
