/* Fast paths for float16 and bfloat16 that skip the conversion to Float: abs, neg and where, which
 * only move bits, and the few operations that have half-precision kernels. */
#include <pthread.h>

#include "core/element.h"
#include "ops/pointwise/tiled.h"

static th_op abs_op, neg_op, where_op, and_op, xor_op;

static void find_ops(void)
{
    th_find_op(&abs_op, "abs");
    th_find_op(&neg_op, "neg");
    th_find_op(&where_op, "where");
    th_find_op(&and_op, "bitwise_and");
    th_find_op(&xor_op, "bitwise_xor");
}

static bool needs_no_cast(const th_loop *loop, const th_pointwise *call, int operand)
{
    return loop->dtype[operand] == call->dtype || th_operand_type(call, operand) == TH_Bool;
}

/* Whether an operand is a scalar that is as exact in half precision as in Float. */
static bool is_exact_in_half(th_element *half, const th_loop *loop, const th_pointwise *call,
                             int operand)
{
    if (operand == 0 || call->inputs[operand - 1]->rank > 0)
        return false;
    th_convert_element(call->dtype, half, loop->dtype[operand], loop->data[operand]);
    return th_load_float(call->dtype, half->bytes) ==
           th_load_float(loop->dtype[operand], loop->data[operand]);
}

bool th_map_loop_half(th_loop *loop, const th_pointwise *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ops);
    const char *name = call->op->name;
    bool sets_sign = name == abs_op.name || name == neg_op.name;
    th_map *half_kernel = call->op->kernels[call->dtype];
    if (!sets_sign && name != where_op.name && !half_kernel)
        return false;
    th_element scalars[TH_MAX_OPERANDS];
    for (int i = 0; i < loop->operands; i++)
        if (!needs_no_cast(loop, call, i) &&
            !(half_kernel && is_exact_in_half(&scalars[i], loop, call, i)))
            return false;

    for (int i = 0; i < loop->operands; i++) {
        loop->data[i] = needs_no_cast(loop, call, i) ? loop->data[i] : scalars[i].bytes;
        loop->dtype[i] = th_operand_type(call, i) == TH_Bool ? loop->dtype[i] : TH_Short;
    }
    th_pointwise bits = {.op = call->op, .dtype = TH_Short};
    int16_t mask = name == abs_op.name ? INT16_MAX : INT16_MIN;
    th_op half_op;
    if (half_kernel) {
        /* Its conversions double the cost, and it has no strided loop. */
        half_op = (th_op){.traits = {.inputs = call->op->traits.inputs, .cost = 2},
                          .kernels[TH_Short] = half_kernel};
        bits.op = &half_op;
    } else if (sets_sign) {
        bits.op = name == abs_op.name ? &and_op : &xor_op;
        th_loop_add_constant(loop, TH_Short, &mask);
        th_loop_merge(loop);
    }
    th_map_loop(loop, &bits, NULL);
    return true;
}
