/* THTensorPointwise.h: untyped adapters here, casts in generic/tensor_pointwise.h. */
#include "legacy/pointwise.h"

#include <pthread.h>

#include "core/element.h"
#include "core/overlap.h"
#include "legacy/typed.h"

static th_op ops[LEGACY_OP_COUNT][2];

static void find_ops(void)
{
#define OWN_NAMES(name) {#name, #name},
#define OTHER_NAMES(name, floats, integers) {#integers, #floats},
    static const char *const names[][2] = {LEGACY_OPS(OWN_NAMES, OTHER_NAMES)};
    for (int op = 0; op < LEGACY_OP_COUNT; op++)
        for (int floating = 0; floating < 2; floating++)
            th_find_op(&ops[op][floating], names[op][floating]);
}

const th_op *legacy_kernels(legacy_op op, th_dtype dtype)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ops);
    return &ops[op][th_is_floating(dtype)];
}

static legacy_op quickest(const legacy_call *call)
{
    if (call->op != LEGACY_pow || !call->operands[1].number)
        return call->op;
    double exponent = th_load_double(call->dtype, call->operands[1].number);
    return exponent == 2      ? LEGACY_square
           : exponent == 3    ? LEGACY_cube
           : exponent == 0.5  ? LEGACY_sqrt
           : exponent == -0.5 ? LEGACY_rsqrt
           : exponent == -1   ? LEGACY_reciprocal
           : exponent == -2   ? LEGACY_reciprocal_square
                              : LEGACY_pow;
}

th_status legacy_pointwise(th_ref self, const legacy_call *call)
{
    /* Torch7 raises integers to powers as doubles. */
    th_dtype dtype =
        call->op == LEGACY_pow && !th_is_floating(call->dtype) ? TH_Double : call->dtype;
    th_pointwise work = {.op = legacy_kernels(quickest(call), dtype), .dtype = dtype};
    for (int i = 0; i < TH_MAX_PARAMETERS && call->parameters[i]; i++)
        th_move_element(th_item_size(dtype), &work.parameters[i], call->parameters[i]);

    LEGACY_TEMPORARY(a);
    LEGACY_TEMPORARY(b);
    LEGACY_TEMPORARY(c);
    legacy_temporary *inputs[] = {&a, &b, &c};
    th_storage number;
    const th_view *first = NULL;
    for (int i = 0; i < work.op->form.inputs; i++) {
        th_view *view = &inputs[i]->view;
        work.inputs[i] = view;
        if (call->operands[i].number) {
            legacy_number(view, &number, call->dtype, call->operands[i].number);
            continue;
        }
        TH_TRY(legacy_read(view, (th_ref){(th_tensor *)call->operands[i].tensor, call->dtype}));
        if (first)
            TH_TRY(legacy_pair(inputs[i], first));
        else
            first = view;
    }

    th_view shape;
    LEGACY_OUTPUT(out);
    TH_TRY(th_pointwise_describe(&shape, &work));
    if (!work.plain_count)
        TH_TRY(th_view_pack(&shape));
    TH_TRY(legacy_open(&out, self, &shape, LEGACY_EVEN_SHARED, NULL));
    if (work.op->form.tests && self.dtype == TH_Byte)
        out.view.dtype = TH_Bool; /* the same bytes, with no conversion */
    TH_TRY((out.shares ? th_pointwise_run_in_order : th_pointwise_run)(&out.view, &work));
    return legacy_deliver(&out);
}

th_status legacy_combine(legacy_op op, const th_view *dst, const th_view *a, const th_view *b,
                         const void *parameter)
{
    th_view shape;
    th_pointwise work = {.op = legacy_kernels(op, dst->dtype), dst->dtype, .inputs = {a, b}};
    if (parameter)
        th_move_element(th_item_size(dst->dtype), work.parameters, parameter);
    TH_TRY(th_pointwise_describe(&shape, &work));
    return (th_may_share_cells(dst) ? th_pointwise_run_in_order : th_pointwise_run)(dst, &work);
}

th_status legacy_blend(const th_view *dst, const th_view *terms, const void *beta,
                       const th_view *addend)
{
    if (!beta || th_load_double(dst->dtype, beta) == 0)
        return legacy_copy(dst, terms);
    return legacy_combine(LEGACY_add_scaled, dst, terms, addend, beta);
}

static th_status equal(bool *same, th_ref a, th_ref b)
{
    th_view first, second;
    TH_TRY(legacy_read(&first, a));
    TH_TRY(legacy_read(&second, b));
    bool differs = !th_view_same_shape(&first, &second);
    th_pointwise search = {
        .op = legacy_kernels(LEGACY_ne, a.dtype), .dtype = a.dtype, .inputs = {&first, &second}};
    if (!differs)
        TH_TRY(th_pointwise_find(&differs, true, &search));
    *same = !differs;
    return TH_OK;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_pointwise.h"
#include <TH/THGenerateAllTypes.h>
