/* Fast paths that rewrite a call as another operation. Half precision skips the conversion to Float
 * for abs, neg and where, which only move bits, and where it has kernels of its own. An integer
 * division is checked for zeros, and by a scalar becomes a multiplication. */
#include <pthread.h>

#include "core/element.h"
#include "ops/pointwise/tiled.h"

static th_op abs_op, neg_op, where_op, and_op, xor_op, is_zero, floor_divide, floor_by_reciprocal;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void find_ops(void)
{
    th_find_op(&abs_op, "abs");
    th_find_op(&neg_op, "neg");
    th_find_op(&where_op, "where");
    th_find_op(&and_op, "bitwise_and");
    th_find_op(&xor_op, "bitwise_xor");
    th_find_op(&is_zero, "logical_not");
    th_find_op(&floor_divide, "floor_divide");
    th_find_op(&floor_by_reciprocal, "floor_by_reciprocal");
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

static int64_t scalar_divisor(const th_pointwise *call)
{
    th_element divisor;
    th_convert_element(call->dtype, &divisor, call->inputs[1]->dtype,
                       th_view_data(call->inputs[1]));
    return th_load_integer(call->dtype, &divisor);
}

th_status th_check_divisor(const th_pointwise *call)
{
    pthread_once(&once, find_ops);
    bool found;
    if (call->inputs[1]->rank == 0 && !th_view_device(call->inputs[1])) {
        TH_TRY(th_view_check_on_host(call->inputs[1]));
        found = scalar_divisor(call) == 0;
    } else {
        th_pointwise search = {.op = &is_zero, .dtype = call->dtype, .inputs = {call->inputs[1]}};
        TH_TRY(th_pointwise_find(&found, true, &search));
    }
    return found ? th_fail(TH_EZERODIV, "integer division by zero") : TH_OK;
}

bool th_divide_by_multiplying(th_pointwise *faster, const th_pointwise *call)
{
    if (call->op->name != floor_divide.name || call->inputs[1]->rank > 0)
        return false;
    int64_t divisor = scalar_divisor(call);
    long size = th_item_size(call->dtype);
    if (divisor < 2)
        return false;
    /* Rounded up at this precision, the reciprocal errs by under 1 / divisor in any product. */
    int shift = 63 - __builtin_clzl(divisor - 1), digits = th_dtypes[call->dtype].digits;
    int precision = size == 1 ? 16 : digits + 1 + shift;
    int64_t reciprocal = (((unsigned __int128)1 << precision) - 1) / divisor + 1;
    *faster = *call;
    faster->op = &floor_by_reciprocal;
    th_store_bits(size, &faster->parameters[0], reciprocal);
    th_store_bits(size, &faster->parameters[1], size == 1 ? reciprocal >> 8 : shift);
    return true;
}
