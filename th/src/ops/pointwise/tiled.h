/* Runs a pointwise call that has been checked. */
#pragma once

#include "core/loop.h"
#include "ops/pointwise/pointwise.h"

/* The limit of the fast path: more may be worth a second thread. */
enum { TH_MAX_FAST_POINTWISE = 2048 };

/* The dtype of an operand once it is promoted. Operand 0 is the result. */
TH_INLINE th_dtype th_promoted_type(const th_pointwise *call, int operand)
{
    const th_op_traits *traits = &call->op->traits;
    if (operand > 0)
        return operand == 1 && traits->has_condition ? TH_Bool : call->dtype;
    if (TH_UNLIKELY(traits->returns_real | traits->returns_complex))
        return traits->returns_real ? th_to_real(call->dtype) : th_to_complex(call->dtype);
    return traits->returns_bool ? TH_Bool : call->dtype;
}

/* The type that the kernel wants for an operand. */
static inline th_dtype th_operand_type(const th_pointwise *call, int operand)
{
    return th_kernel_type(th_promoted_type(call, operand));
}

/* log2 of the number of elements in a line. */
static inline int th_line_shift(const th_pointwise *call)
{
    bool bytes = call->op->traits.returns_bool || call->op->traits.has_condition;
    return __builtin_ctz(TH_CACHE_LINE) -
           (bytes ? 0 : __builtin_ctz(th_item_size(th_to_real(th_kernel_type(call->dtype)))));
}

/* Enough for a line of any operand, and for a tile of one. */
enum { TH_LINE_BYTES = TH_CACHE_LINE * sizeof(th_element), TH_TILE_BYTES = 8192 };

/* Runs the kernel on rows of any length. With several rows, each is at least a line long, and a
 * line of each fits TH_TILE_BYTES. It sets the block's `lines` and `parameters`, and may edit the
 * rest. */
void th_map_columns(const th_pointwise *call, th_map_block *block, long columns);

typedef struct {
    const th_loop *loop;
    const th_pointwise *call;
} th_strided_job;

/* Runs a kernel's strided loop on aligned operands that need no cast. It takes such a job. */
th_tile_function th_map_strided;

/* Repeats each of `count` elements, `step` apart, into `bytes` of its own. It may overrun the
 * last of them to the next multiple of 32 bytes. */
void th_repeat_each(long size, char *dst, long bytes, const char *src, long step, long count);

/* For a sorted and merged loop, whose inputs alias operand 0 exactly or not at all. Unless `wanted`
 * is NULL, it writes nothing, and only returns whether any result has that value. */
bool th_map_loop(th_loop *loop, const th_pointwise *call, const bool *wanted);

/* Maps a loop that is merged but not sorted, whose output may have internal overlap. */
void th_map_loop_in_order(const th_loop *loop, const th_pointwise *call);

/* Maps a sorted loop in half precision, if that needs no buffers of Float. Returns whether it ran.
 */
bool th_map_loop_half(th_loop *loop, const th_pointwise *call);

/* For an integer division: fails if any divisor is 0. */
th_status th_check_divisor(const th_pointwise *call);
/* After that check, returns true if it could set `faster` to an equal call that only multiplies. */
bool th_divide_by_multiplying(th_pointwise *faster, const th_pointwise *call);
