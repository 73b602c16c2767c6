/* Calls on 16-bit floats that need not go through Float: signs and choices, which only move bits,
 * and the few operations that have kernels of their own. */
#include <pthread.h>

#include "core/element.h"
#include "ops/pointwise/tiled.h"

static th_op absolute, negate, choose, bits_and, bits_xor;

static void find_ops(void)
{
    th_find_op(&absolute, "abs");
    th_find_op(&negate, "neg");
    th_find_op(&choose, "where");
    th_find_op(&bits_and, "bitwise_and");
    th_find_op(&bits_xor, "bitwise_xor");
}

static bool is_as_stored(const th_loop *loop, const th_pointwise *call, int operand)
{
    return loop->dtype[operand] == call->dtype || th_operand_type(call, operand) == TH_Bool;
}

/* Whether an operand is a scalar that the call's type holds as well as Float does. */
static bool narrows_exactly(th_element *narrow, const th_loop *loop, const th_pointwise *call,
                            int operand)
{
    if (operand == 0 || call->inputs[operand - 1]->rank > 0)
        return false;
    th_convert_element(call->dtype, narrow, loop->dtype[operand], loop->data[operand]);
    return th_load_float(call->dtype, narrow->bytes) ==
           th_load_float(loop->dtype[operand], loop->data[operand]);
}

bool th_map_loop_as_shorts(th_loop *loop, const th_pointwise *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ops);
    const char *name = call->op->name;
    bool sets_sign = name == absolute.name || name == negate.name;
    th_map *own_kernel = call->op->kernels[call->dtype];
    if (!sets_sign && name != choose.name && !own_kernel)
        return false;
    th_element scalars[TH_MAX_OPERANDS];
    for (int i = 0; i < loop->operands; i++)
        if (!is_as_stored(loop, call, i) &&
            !(own_kernel && narrows_exactly(&scalars[i], loop, call, i)))
            return false;

    for (int i = 0; i < loop->operands; i++) {
        loop->data[i] = is_as_stored(loop, call, i) ? loop->data[i] : scalars[i].bytes;
        loop->dtype[i] = th_operand_type(call, i) == TH_Bool ? loop->dtype[i] : TH_Short;
    }
    th_pointwise bits = {.op = call->op, .dtype = TH_Short};
    int16_t mask = name == absolute.name ? INT16_MAX : INT16_MIN;
    th_op own;
    if (own_kernel) {
        own = (th_op){.form = call->op->form, .kernels[TH_Short] = own_kernel};
        own.form.effort = 2; /* it takes only whole lines */
        bits.op = &own;
    } else if (sets_sign) {
        bits.op = name == absolute.name ? &bits_and : &bits_xor;
        th_loop_add_constant(loop, TH_Short, &mask);
        th_loop_merge(loop);
    }
    th_map_loop(loop, &bits);
    return true;
}
