/* THTensorPointwise.h: untyped adapters here, casts in generic/tensor_pointwise.h. */
#include "legacy/pointwise.h"

#include <pthread.h>
#include <stdatomic.h>

#include "core/element.h"
#include "core/overlap.h"
#include "legacy/small_tensors.h"
#include "legacy/typed.h"
#include "ops/pointwise/tiled.h"

/* A tensor, or else a pointer to one element. */
typedef struct {
    const void *tensor;
    const void *number;
} legacy_operand;

typedef struct {
    legacy_op op;
    th_dtype dtype;
    legacy_operand operands[TH_MAX_INPUTS];
    const void *parameters[TH_MAX_PARAMETERS];
} legacy_call;

static th_op ops[LEGACY_OP_COUNT][2];
static atomic_bool has_ops;

static void find_ops(void)
{
#define OWN_NAMES(name) {#name, #name},
#define OTHER_NAMES(name, floats, integers) {#integers, #floats},
    static const char *const names[][2] = {LEGACY_OPS(OWN_NAMES, OTHER_NAMES)};
    for (int op = 0; op < LEGACY_OP_COUNT; op++)
        for (int floating = 0; floating < 2; floating++)
            th_find_op(&ops[op][floating], names[op][floating]);
    has_ops = true;
}

static const th_op *engine_op(legacy_op op, th_dtype dtype)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (TH_UNLIKELY(!atomic_load_explicit(&has_ops, memory_order_acquire)))
        pthread_once(&once, find_ops);
    return &ops[op][th_is_floating(dtype)];
}

static legacy_op specialize_pow(const legacy_call *call)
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

/* Returns the count of a small, contiguous and aligned tensor, or else 0. */
TH_INLINE long dense_span_of(legacy_span *span, const void *tensor, th_dtype dtype)
{
    long count = legacy_span_of(span, tensor, dtype);
    return span->step == 1 && !((uintptr_t)span->data & (th_item_size(dtype) - 1)) ? count : 0;
}

/* The fast path of every operation. Returns whether it did the work. */
static TH_NOINLINE bool try_small(th_ref self, const legacy_call *call, const th_pointwise *work)
{
    th_op_traits traits = work->op->traits;
    th_dtype dtype = call->dtype;
    if (!work->op->kernels[dtype] || work->dtype != dtype ||
        self.dtype != (traits.returns_bool ? TH_Byte : dtype) ||
        (traits.divides && !th_is_floating(dtype)))
        return false;
    legacy_span out, in;
    const void *first = call->operands[call->operands[0].number != NULL].tensor;
    long count = dense_span_of(&out, self.tensor, self.dtype), size = th_item_size(dtype);
    legacy_dense_copy copies[1 + TH_MAX_INPUTS];
    legacy_offsets offsets;
    bool scatters = count == 0;
    if (scatters) {
        count = legacy_list_output(&offsets, self, LEGACY_MAX_LISTED);
        out = LEGACY_DENSE(copies[0].bytes);
    }
    if (count == 0 || !first || !legacy_same_sizes(first, self.tensor))
        return false;

    _Alignas(TH_CACHE_LINE) char line[TH_LINE_BYTES];
    long line_bytes = size << th_line_shift(work), out_size = th_item_size(self.dtype);
    th_map_block block;
    block.data[0] = out.data;
    block.line_step[0] = out_size << th_line_shift(work);
    block.row_step[0] = 0;
    block.rows = 1, block.strided = false, block.hints = NULL;
    for (int i = 1; i <= traits.inputs; i++) {
        legacy_operand operand = call->operands[i - 1];
        if (operand.number) {
            th_repeat_each(size, in.data = line, line_bytes, operand.number, 0, 1);
        } else if (dense_span_of(&in, operand.tensor, dtype) != count ||
                   !((in.data == out.data && size == out_size) ||
                     legacy_are_disjoint(legacy_span_bytes(out, count, out_size),
                                         legacy_span_bytes(in, count, size)))) {
            if (legacy_gather(&copies[i], operand.tensor, dtype) != count)
                return false;
            in.data = copies[i].bytes;
        }
        block.data[i] = in.data;
        block.line_step[i] = operand.number ? 0 : line_bytes;
        block.row_step[i] = 0;
    }
    th_map_columns(work, &block, count);
    if (scatters)
        legacy_scatter(self, &offsets, out.data, 1);
    else
        legacy_track_span(out, count, self.dtype);
    return true;
}

static TH_NOINLINE th_status run_in_engine(th_ref self, const legacy_call *call, th_pointwise *work)
{
    LEGACY_TEMPORARY(a);
    LEGACY_TEMPORARY(b);
    LEGACY_TEMPORARY(c);
    legacy_temporary *inputs[] = {&a, &b, &c};
    th_storage number;
    const th_view *first = NULL;
    for (int i = 0; i < work->op->traits.inputs; i++) {
        th_view *view = &inputs[i]->view;
        work->inputs[i] = view;
        if (call->operands[i].number) {
            legacy_wrap_scalar(view, &number, call->dtype, call->operands[i].number);
            continue;
        }
        TH_TRY(legacy_read(view, (th_ref){(th_tensor *)call->operands[i].tensor, call->dtype}));
        if (first)
            TH_TRY(legacy_reshape(inputs[i], first));
        else
            first = view;
    }

    th_view shape;
    LEGACY_OUTPUT(out);
    TH_TRY(th_pointwise_describe(&shape, work));
    if (!work->fast_count)
        TH_TRY(th_view_pack(&shape));
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_OVERLAP_OK, NULL));
    if (work->op->traits.returns_bool && self.dtype == TH_Byte)
        out.view.dtype = TH_Bool; /* the same bytes, with no conversion */
    TH_TRY((out.has_overlap ? th_pointwise_run_in_order : th_pointwise_run)(&out.view, work));
    return legacy_commit_output(&out);
}

static TH_NOINLINE th_status pointwise(th_ref self, const legacy_call *call)
{
    /* Torch7 raises integers to powers as doubles. */
    th_dtype dtype =
        call->op == LEGACY_pow && !th_is_floating(call->dtype) ? TH_Double : call->dtype;
    th_pointwise work = {.op = engine_op(specialize_pow(call), dtype), .dtype = dtype};
    for (int i = 0; i < TH_MAX_PARAMETERS && call->parameters[i]; i++)
        th_move_element(th_item_size(dtype), &work.parameters[i], call->parameters[i]);
    return try_small(self, call, &work) ? TH_OK : run_in_engine(self, call, &work);
}

th_status legacy_binary_op(legacy_op op, const th_view *dst, const th_view *a, const th_view *b,
                           const void *parameter)
{
    th_view shape;
    th_pointwise work = {.op = engine_op(op, dst->dtype), dst->dtype, .inputs = {a, b}};
    if (parameter)
        th_move_element(th_item_size(dst->dtype), work.parameters, parameter);
    TH_TRY(th_pointwise_describe(&shape, &work));
    return (th_may_overlap_internally(dst) ? th_pointwise_run_in_order : th_pointwise_run)(dst,
                                                                                           &work);
}

th_status legacy_add_beta(const th_view *dst, const th_view *terms, const void *beta,
                          const th_view *addend)
{
    if (th_load_double(dst->dtype, beta) == 0)
        return legacy_copy(dst, terms);
    return legacy_binary_op(LEGACY_add_scaled, dst, terms, addend, beta);
}

/* `y` is `self` for an operation with a scalar. */
static bool try_small_kernel(th_small_op op, th_ref self, const void *x, const void *y,
                             int64_t number)
{
    legacy_small_map map = {op, self.dtype, .number = number};
    map.count = legacy_span_of(&map.out, self.tensor, self.dtype);
    map.a = map.b = map.out;
    return map.count > 0 &&
           (x == self.tensor ||
            (legacy_span_of(&map.a, x, self.dtype) && legacy_same_sizes(x, self.tensor))) &&
           (y == self.tensor || legacy_span_of(&map.b, y, self.dtype) == map.count) &&
           legacy_try_map(map);
}

/* Where this is inlined the call is known, so all that remains is the one fast path, if any. */
TH_INLINE void run(th_ref self, legacy_call call)
{
    const legacy_operand x = call.operands[0], y = call.operands[1];
    const void *number = y.number ? y.number : call.parameters[0];
#define TRY_SMALL(name, SMALL, takes_scalar)                                                       \
    if (call.op == LEGACY_##name && (y.number != NULL) == takes_scalar &&                          \
        try_small_kernel(TH_SMALL_##SMALL, self, x.tensor, takes_scalar ? self.tensor : y.tensor,  \
                         number ? th_load_bits(th_item_size(call.dtype), number) : 0))             \
        return;
    LEGACY_SMALL_OPS(TRY_SMALL)
    legacy_call general = call;
    th_raise_if(pointwise(self, &general));
}

static th_status equal(bool *same, th_ref a, th_ref b)
{
    th_view first, second;
    TH_TRY(legacy_read(&first, a));
    TH_TRY(legacy_read(&second, b));
    bool differs = !th_view_same_shape(&first, &second);
    th_pointwise search = {
        .op = engine_op(LEGACY_ne, a.dtype), .dtype = a.dtype, .inputs = {&first, &second}};
    if (!differs)
        TH_TRY(th_pointwise_find(&differs, true, &search));
    *same = !differs;
    return TH_OK;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_pointwise.h"
#include <TH/THGenerateAllTypes.h>
