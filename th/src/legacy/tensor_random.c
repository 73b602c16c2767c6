/* THTensorRandom.h: untyped adapters here, casts in generic/tensor_random.h. */
#include "base/memory.h"
#include "legacy/output.h"
#include "legacy/random.h"
#include "legacy/typed.h"
#include "ops/copy/copy.h"
#include "ops/random/generator_state.h"
#include "ops/random/permutation.h"

th_status legacy_draw(th_ref self, const th_view *shape, th_random_source source, bool permutes)
{
    th_plan plan;
    LEGACY_OUTPUT(out);
    source.stream = TH_STREAM_TORCH7;
    TH_TRY(legacy_prepare_output(&out, self, shape, LEGACY_ANY_STRIDES, NULL));
    TH_TRY((permutes ? th_plan_permutation : th_plan_random)(&plan, &out.view, &source));
    th_plan_run(&plan);
    return legacy_commit_output(&out);
}

static th_status fill_from(th_ref self, th_random_source source)
{
    th_view shape;
    TH_TRY(legacy_read(&shape, self));
    TH_TRY(legacy_pack(&shape));
    return legacy_draw(self, &shape, source, false);
}

static th_status fill(th_ref self, THGenerator *rng, th_distribution distribution, double a,
                      double b)
{
    TH_TRY(legacy_check_parameters(distribution, a, b));
    return fill_from(self,
                     (th_random_source){.rng = rng, .distribution = distribution, .a = a, .b = b});
}

static th_status fill_between(th_ref self, THGenerator *rng, long min, long max, int argument)
{
    if (max <= min)
        return th_fail_argument(argument, TH_EVALUE, "no integer is at least %ld and below %ld",
                                min, max);
    unsigned long range = (unsigned long)max - min;
    return fill_from(self, (th_random_source){
                               .rng = rng, .distribution = TH_INTEGER, .low = min, .range = range});
}

/* A parameter is one number, or a tensor. A tensor is read in full first, as `self` may be it. */
typedef struct {
    bool varies;
    double common;
    th_ref tensor;
    double *values;
} parameter;

#define COMMON(number) ((parameter){.common = number})
#define EACH(ref) ((parameter){.varies = true, .tensor = ref})

static th_status read_parameter(parameter *parameter, long count)
{
    if (!parameter->varies)
        return TH_OK;
    th_view view;
    TH_TRY(th_tensor_read_fields(&view, parameter->tensor));
    if (th_view_count(&view) != count)
        return th_fail(TH_EVALUE,
                       "inconsistent tensor size: got parameters of size %s for %ld elements",
                       legacy_size_text(&view).str, count);
    return th_copy_to_new_buffer(&parameter->values, TH_Double, &view);
}

static th_status draw_each(th_ref self, THGenerator *rng, th_distribution distribution,
                           parameter *a, parameter *b)
{
    if ((a->varies && !a->tensor.tensor) || (b->varies && !b->tensor.tensor))
        return th_fail(TH_EVALUE, "got NULL for a tensor of parameters");
    /* Normals take the shape of their parameters, while Bernoulli keeps its own. */
    th_ref model = distribution != TH_NORMAL ? self : a->varies ? a->tensor : b->tensor;
    th_view shape;
    TH_TRY(th_tensor_read_fields(&shape, model));
    long count = th_view_count(&shape);
    TH_TRY(read_parameter(a, count));
    TH_TRY(read_parameter(b, count));
    for (long i = 0; i < count; i++)
        TH_TRY(legacy_check_parameters(distribution, a->values ? a->values[i] : a->common,
                                       b->values ? b->values[i] : b->common));

    if (model.tensor != self.tensor)
        TH_TRY(legacy_resize(&self, legacy_sizes_of(model.tensor)));
    return fill_from(self, (th_random_source){.rng = rng,
                                              .distribution = distribution,
                                              .a = a->common,
                                              .b = b->common,
                                              .array_a = {a->values, TH_Double},
                                              .array_b = {b->values, TH_Double}});
}

static th_status fill_each(th_ref self, THGenerator *rng, th_distribution distribution, parameter a,
                           parameter b)
{
    legacy_old_size before = legacy_old_size_of(self);
    th_status status = legacy_roll_back(before, draw_each(self, rng, distribution, &a, &b));
    th_free(a.values);
    th_free(b.values);
    return status;
}

static th_status get_state(const THGenerator *rng, th_ref self)
{
    char bytes[TH_TORCH7_STATE_BYTES];
    th_state_save(bytes, rng, TH_STREAM_TORCH7);
    return legacy_store(self, (legacy_shape){1, &(long){sizeof bytes}, NULL}, TH_Byte, bytes);
}

static th_status set_state(THGenerator *rng, th_ref self)
{
    th_view view;
    TH_TRY(th_tensor_read_fields(&view, self));
    if (th_view_count(&view) != TH_TORCH7_STATE_BYTES)
        return th_fail_argument(1, TH_EVALUE, "a generator state has %d bytes, got %ld",
                                TH_TORCH7_STATE_BYTES, th_view_count(&view));
    LEGACY_BUFFER(char, bytes);
    TH_TRY(th_copy_to_new_buffer(&bytes, TH_Byte, &view));
    return th_in_argument(1, th_state_restore(rng, &(th_stream){0}, bytes, TH_TORCH7_STATE_BYTES));
}

#define TH_GENERIC_FILE "legacy/generic/tensor_random.h"
#include <TH/THGenerateAllTypes.h>
