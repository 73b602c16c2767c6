/* PyTorch's state is Torch7's struct followed by 8 bytes for a cached float normal, which its CPU
 * fills never use. It keeps the cached double normal itself in normal_y, where Torch7 keeps the
 * angle and radius that make it. In memory both streams use Torch7's form. */
#include "ops/random/generator_state.h"

#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

_Static_assert(sizeof(THGenerator) == TH_TORCH7_STATE_BYTES, "the state is the struct");

long th_state_size(th_stream stream)
{
    return stream == TH_STREAM_TORCH7 ? TH_TORCH7_STATE_BYTES : TH_PYTORCH_STATE_BYTES;
}

void th_state_save(void *bytes, const THGenerator *rng, th_stream stream)
{
    THGenerator saved = *rng;
    if (stream == TH_STREAM_PYTORCH) {
        saved.normal_y = rng->normal_is_valid ? th_cached_normal(rng) : 0;
        saved.normal_x = saved.normal_rho = 0;
    }
    memset(bytes, 0, th_state_size(stream));
    memcpy(bytes, &saved, offsetof(THGenerator, normal_is_valid) + sizeof saved.normal_is_valid);
}

th_status th_state_restore(THGenerator *rng, th_stream *stream, const void *bytes, long size)
{
    if (size != TH_TORCH7_STATE_BYTES && size != TH_PYTORCH_STATE_BYTES)
        return th_fail(TH_EVALUE,
                       "a generator state has %d bytes (pytorch) or %d (torch7), got %ld",
                       TH_PYTORCH_STATE_BYTES, TH_TORCH7_STATE_BYTES, size);
    THGenerator loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    TH_TRY(th_check_generator(&loaded));

    if (size == TH_PYTORCH_STATE_BYTES && loaded.normal_is_valid) {
        loaded.normal_rho = loaded.normal_y;
        loaded.normal_x = 0.25; /* a quarter turn, whose sine is exactly 1 */
    }
    if (loaded.normal_is_valid && !isfinite(th_cached_normal(&loaded)))
        return th_fail(TH_EVALUE, "invalid generator state: its cached normal is %g",
                       th_cached_normal(&loaded));
    *stream = size == TH_TORCH7_STATE_BYTES ? TH_STREAM_TORCH7 : TH_STREAM_PYTORCH;
    *rng = loaded;
    return TH_OK;
}
