/* Signs and choices of 16-bit floats only move bits, so they need not go through Float. */
#include <pthread.h>

#include "ops/pointwise_job.h"

static th_op absolute, negate, choose, bits_and, bits_xor;

static void find_ops(void)
{
    th_find_op(&absolute, "abs");
    th_find_op(&negate, "neg");
    th_find_op(&choose, "where");
    th_find_op(&bits_and, "bitwise_and");
    th_find_op(&bits_xor, "bitwise_xor");
}

bool th_map_loop_as_bits(th_loop *loop, const th_pointwise *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_ops);
    const char *name = call->op->name;
    if (name != absolute.name && name != negate.name && name != choose.name)
        return false;
    for (int i = 0; i < loop->operands; i++)
        if (loop->dtype[i] != call->dtype && th_operand_type(call, i) != TH_Bool)
            return false;

    for (int i = 0; i < loop->operands; i++)
        loop->dtype[i] = th_operand_type(call, i) == TH_Bool ? loop->dtype[i] : TH_Short;
    th_pointwise bits = {.op = call->op, .dtype = TH_Short};
    int16_t mask = name == absolute.name ? INT16_MAX : INT16_MIN;
    if (name != choose.name) {
        bits.op = name == absolute.name ? &bits_and : &bits_xor;
        th_loop_add_constant(loop, TH_Short, &mask);
        th_loop_merge(loop);
    }
    th_map_loop(loop, &bits);
    return true;
}
