/* Pointwise operations, from the same formulas as on the host. */
#include "core/overlap.h"
#include "cuda/backend.h"
#include "cuda/copy.h"
#include "ops/pointwise/tiled.h"

static th_cuda_op pointwise_op_of(const th_pointwise *call)
{
    th_dtype type = th_kernel_type(call->dtype);
    th_cuda_op op = {
        .formula = call->op->formulas[type],
        .type = type == TH_Bool ? TH_Byte : type,
        .via = {call->op->traits.returns_bool ? TH_Bool : call->dtype},
        .is_slow = call->op->traits.cost > 1,
    };
    memcpy(op.parameters, call->parameters, sizeof op.parameters);
    for (int i = 1; i <= call->op->traits.inputs; i++) {
        const th_view *input = call->inputs[i - 1];
        bool unrounded =
            th_operand_type(call, i) == TH_Bool || (call->exact_scalars && input->rank == 0);
        op.via[i] = unrounded ? th_operand_type(call, i) : call->dtype;
        op.on_host[i] = !th_view_device(input);
    }
    return op;
}

th_status th_cuda_map(th_device *device, th_loop *loop, const th_pointwise *call)
{
    TH_TRY(th_check_device_dtype(device, call->dtype));
    th_cuda_op op = pointwise_op_of(call);
    th_storage *scratch[TH_MAX_OPERANDS] = {0};
    th_status status = TH_OK;
    for (int i = 1; i < loop->operands && status == TH_OK; i++)
        if (!op.on_host[i] && th_loop_may_overlap(loop, i) && !th_loop_fully_overlaps(loop, i))
            status = th_cuda_stage(th_gpu_of(device), loop, i, &scratch[i]);
    if (status == TH_OK)
        status = th_cuda_run_op(th_gpu_of(device), loop, &op);
    for (int i = 1; i < TH_MAX_OPERANDS; i++)
        th_storage_release(scratch[i]);
    return status;
}

th_status th_cuda_search(th_device *device, bool *found, bool wanted, th_loop *loop,
                         const th_pointwise *call)
{
    TH_TRY(th_check_device_dtype(device, call->dtype));
    th_cuda_op op = pointwise_op_of(call);
    return th_cuda_search_op(th_gpu_of(device), found, wanted, loop, &op);
}
