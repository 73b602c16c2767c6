/* A generator's state. An input is six bytes of choices and then a state, turned so that the fields
 * after its words come first, where mutations find them. */
#include "harness.h"
#include "ops/random/generator_state.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

enum { TURN = offsetof(THGenerator, normal_x), MOST_DRAWS = 1400 };

static void draw(void *values, THGenerator *rng, th_stream stream, th_distribution distribution,
                 th_dtype dtype, long count)
{
    th_random_source source = {rng, stream, distribution, .a = 0.5, .b = 1, .range = 1000};
    th_random_fill(values, dtype, count, &source);
}

static void check_saved_state_goes_on_alike(THGenerator *rng, th_stream stream)
{
    char saved[TH_PYTORCH_STATE_BYTES];
    THGenerator twin;
    th_stream twin_stream;
    th_state_save(saved, rng, stream);
    assert(th_state_restore(&twin, &twin_stream, saved, th_state_size(stream)) == TH_OK);
    assert(twin_stream == stream);

    double own[3], twins[3];
    draw(own, rng, stream, TH_NORMAL, TH_Double, 3);
    draw(twins, &twin, stream, TH_NORMAL, TH_Double, 3);
    for (int i = 0; i < 3; i++)
        assert(isfinite(own[i]) && own[i] == twins[i]);
}

static bool torch7_accepts(char *state, long size)
{
    THGenerator rng;
    long before = errors;
    THByteTensor *tensor = THByteTensor_newWithSize1d(size);
    if (size)
        memcpy(THByteTensor_data(tensor), state, size);
    THByteTensor_setRNGState(&rng, tensor);
    THByteTensor_free(tensor);
    return errors == before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input from = {data, size};
    long length = take(&from, 2) % (TH_PYTORCH_STATE_BYTES + 8);
    long count = take(&from, 2) % MOST_DRAWS;
    th_distribution distribution = take(&from, 1) % (TH_ANY_INTEGER + 1);
    th_dtype dtype = take(&from, 1) % 2 ? TH_Float : TH_Double;
    char whole[TH_PYTORCH_STATE_BYTES + 8];
    take_bytes(&from, whole + TURN, sizeof whole - TURN);
    take_bytes(&from, whole, TURN);

    THGenerator rng, untouched;
    th_stream stream;
    th_seed(&rng, 1);
    memcpy(&untouched, &rng, sizeof rng);
    char *state = memcpy(malloc(length), whole, length);
    bool accepted = th_state_restore(&rng, &stream, state, length) == TH_OK;
    assert(torch7_accepts(state, length) == (accepted && stream == TH_STREAM_TORCH7));
    free(state);
    if (!accepted) {
        assert(!memcmp(&rng, &untouched, sizeof rng));
        return 0;
    }

    double values[MOST_DRAWS];
    draw(values, &rng, stream, distribution, dtype, count);
    check_saved_state_goes_on_alike(&rng, stream);
    return 0;
}
