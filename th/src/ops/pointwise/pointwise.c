#include "ops/pointwise/pointwise.h"

#include "base/memory.h"
#include "core/element.h"
#include "core/geometry.h"
#include "core/overlap.h"
#include "ops/backend.h"
#include "ops/copy/kernels/convert.h"
#include "ops/copy/strided_copy.h"
#include "ops/pointwise/tiled.h"

/* The half-precision elements that the fast path converts on the stack. */
enum { MAX_FAST_HALVES = 256 };

static th_dtype as_unsigned(th_dtype dtype)
{
    long size = th_item_size(dtype);
    if (th_dtypes[dtype].kind != TH_SIGNED)
        return dtype;
    return size == 1 ? TH_Byte : size == 2 ? TH_UInt16 : size == 4 ? TH_UInt32 : TH_UInt64;
}

bool th_find_op(th_op *op, const char *name)
{
    /* The last entry with this name gives the traits. */
    const th_op_entry *tables[] = {TH_BEST(th_half_ops)(),
                                   TH_WIDEST(th_arithmetic_ops)(),
                                   TH_WIDEST(th_division_ops)(),
                                   TH_WIDEST(th_logic_ops)(),
                                   TH_WIDEST(th_function_ops)(),
                                   TH_WIDEST(th_activation_ops)(),
                                   TH_BEST(th_rare_activation_ops)(),
                                   TH_WIDEST(th_torch7_ops)(),
                                   TH_WIDEST(th_complex_arithmetic_ops)(),
                                   TH_BEST(th_complex_function_ops)(),
                                   TH_WIDEST(th_special_ops)(),
                                   TH_WIDEST(th_host_special_ops)(),
                                   th_scalar_ops_baseline()};
    *op = (th_op){0};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        for (const th_op_entry *entry = tables[i]; entry->name; entry++) {
            if (entry->name[0] != name[0] || strcmp(entry->name, name) != 0)
                continue;
            op->name = entry->name;
            op->traits = entry->traits;
            for (int t = 0; t < TH_DTYPE_COUNT; t++) {
                th_map *kernel = entry->kernels[t] ?: entry->kernels[as_unsigned(t)];
                if (kernel) {
                    op->kernels[t] = kernel;
                    op->formulas[t] = entry->formula;
                }
            }
        }
    return op->name;
}

/* The stride that `view` has along a dimension of `shape`, or 0 where it is broadcast. */
static long stride_along(const th_view *view, const th_view *shape, int dim)
{
    int own = dim - (shape->rank - view->rank);
    return own < 0 || view->dim[own].size != shape->dim[dim].size ? 0 : view->dim[own].stride;
}

/* Negative if dimension `a` lies inside `b` in the first input that tells them apart, positive if
 * outside, and 0 if none does. */
static int compare_dims(const th_pointwise *call, const th_view *shape, int a, int b)
{
    for (int i = 0; i < call->op->traits.inputs; i++) {
        long first = stride_along(call->inputs[i], shape, a);
        long second = stride_along(call->inputs[i], shape, b);
        if (first && second && first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}

/* Orders the strides of a contiguous, non-empty result as those of the inputs are. */
static void match_input_strides(th_view *result, const th_pointwise *call)
{
    int order[TH_MAX_LOOP_RANK], count = 0; /* innermost first */
    for (int d = result->rank - 1; d >= 0; d--) {
        if (result->dim[d].size == 1)
            continue;
        int at = count++;
        order[at] = d;
        for (int other = at - 1; other >= 0; other--) {
            int side = compare_dims(call, result, d, order[other]);
            if (side > 0)
                break;
            if (side < 0) {
                order[at] = order[other];
                order[at = other] = d;
            }
        }
    }
    long stride = 1;
    for (int i = 0; i < count; i++) {
        result->dim[order[i]].stride = stride;
        stride *= result->dim[order[i]].size;
    }
}

/* Whether the view has the rank, sizes and strides of `packed`, and is in bounds and aligned. */
TH_INLINE bool is_laid_out_as(const th_view *view, const th_view *packed, long count)
{
    if (view->rank != packed->rank)
        return false;
    for (int d = 0; d < view->rank; d++)
        if (view->dim[d].size != packed->dim[d].size ||
            view->dim[d].stride != packed->dim[d].stride)
            return false;
    return th_view_in_bounds(view, count) && th_view_is_aligned(view);
}

TH_INLINE const th_view *first_with_dimensions(const th_pointwise *call)
{
    int i = 0;
    while (call->inputs[i]->rank == 0 && i + 1 < call->op->traits.inputs)
        i++;
    return call->inputs[i];
}

/* The fast path: most small calls have contiguous inputs of one shape and dtype, and perhaps
 * scalars. Describes such a result and returns its element count, or else returns 0. */
TH_INLINE long describe_contiguous(th_view *result, const th_pointwise *call)
{
    const th_view *first = first_with_dimensions(call);
    bool is_half = th_kernel_type(call->dtype) != call->dtype;
    long count = 1;
    result->rank = first->rank;
    for (int d = first->rank - 1; d >= 0; d--) {
        long size = first->dim[d].size;
        result->dim[d] = (th_dim){size, count};
        if (size > TH_MAX_FAST_POINTWISE || (count *= size) > TH_MAX_FAST_POINTWISE)
            return 0;
    }
    for (int i = 0; i < call->op->traits.inputs; i++) {
        const th_view *input = call->inputs[i];
        if (input->rank == 0 ? !is_laid_out_as(input, input, 1)
                             : input->dtype != th_promoted_type(call, i + 1) ||
                                   !is_laid_out_as(input, result, count))
            return 0;
    }
    return is_half && count > MAX_FAST_HALVES ? 0 : count;
}

static th_status check_devices(const th_pointwise *call, const th_device *device)
{
    for (int i = 0; i < call->op->traits.inputs; i++) {
        if (!call->op->formulas[th_kernel_type(call->dtype)])
            TH_TRY(th_view_check_on_host(call->inputs[i]));
        if (call->inputs[i]->rank > 0 || th_view_device(call->inputs[i]))
            TH_TRY(th_check_device(call->inputs[i], device));
    }
    return TH_OK;
}

th_status th_pointwise_describe(th_view *result, th_pointwise *call)
{
    const th_op_traits *traits = &call->op->traits;
    if (!call->op->kernels[th_kernel_type(call->dtype)])
        return th_fail(TH_ETYPE, "not defined for pyth.%s", th_dtypes[call->dtype].name);
    th_view_init(result, th_promoted_type(call, 0), NULL);
    call->device = NULL;
    if ((call->fast_count = describe_contiguous(result, call)))
        return TH_OK;

    for (int i = 0; i < traits->inputs && !call->device; i++)
        call->device = th_view_device(call->inputs[i]);
    if (call->device)
        TH_TRY(check_devices(call, call->device));
    result->rank = 0;
    for (int i = 0; i < traits->inputs; i++)
        TH_TRY(th_shape_broadcast(result, call->inputs[i]));
    ptrdiff_t extent;
    TH_TRY(th_view_pack(result));
    TH_TRY(th_view_measure(result, &extent));
    if (extent > 0)
        match_input_strides(result, call);
    return TH_OK;
}

static th_status check_inputs(const th_pointwise *call)
{
    for (int i = 0; i < call->op->traits.inputs; i++)
        TH_TRY(th_view_check_bounds(call->inputs[i]));
    return TH_OK;
}

static void add_inputs(th_loop *loop, const th_view *shape, const th_pointwise *call, bool in_order)
{
    for (int i = 0; i < call->op->traits.inputs; i++)
        th_loop_add_broadcast(loop, shape, call->inputs[i]);
    if (!in_order)
        th_loop_sort(loop);
    th_loop_merge(loop);
}

th_status th_pointwise_find(bool *found, bool wanted, th_pointwise *call)
{
    th_view shape;
    TH_TRY(th_pointwise_describe(&shape, call));
    TH_TRY(check_inputs(call));
    *found = false;
    if (th_view_count(&shape) == 0)
        return TH_OK;

    /* The results have no memory: their strides only give the order of the search. */
    shape.storage = call->inputs[0]->storage;
    th_loop loop;
    th_loop_start(&loop, &shape);
    add_inputs(&loop, &shape, call, false);
    for (int a = 0; a < loop.rank; a++)
        loop.axis[a].step[0] = 0;
    if (call->device)
        return call->device->backend->search(call->device, found, wanted, &loop, call);
    *found = th_map_loop(&loop, call, &wanted);
    return TH_OK;
}

/* Every operand passes through a buffer of its own, so any overlap is harmless. */
static TH_NOINLINE void run_contiguous_half(const th_view *dst, const th_pointwise *call)
{
    _Alignas(TH_CACHE_LINE) char buffers[TH_MAX_OPERANDS][MAX_FAST_HALVES * sizeof(float)];
    int shift = th_line_shift(call);
    long count = call->fast_count;
    th_map_block block = {.rows = 1};
    for (int i = 0; i <= call->op->traits.inputs; i++) {
        const th_view *view = i ? call->inputs[i - 1] : dst;
        th_dtype type = th_operand_type(call, i), own = view->dtype;
        block.data[i] = buffers[i];
        block.line_step[i] = th_item_size(type) << shift;
        if (i > 0 && view->rank > 0) {
            TH_BEST(th_convert)(type, buffers[i], own, th_view_data(view), count, NULL);
        } else if (i > 0) {
            th_element rounded, value;
            th_dtype via = call->exact_scalars ? type : th_promoted_type(call, i);
            th_convert_element(via, &rounded, own, th_view_data(view));
            th_convert_element(type, &value, via, &rounded);
            th_repeat_each(th_item_size(type), buffers[i], block.line_step[i], value.bytes, 0, 1);
            block.line_step[i] = 0;
        }
    }
    th_map_columns(call, &block, count);
    TH_BEST(th_convert)(dst->dtype, th_view_data(dst), th_operand_type(call, 0), buffers[0], count,
                        NULL);
}

/* Returns false if `dst` is not contiguous too, or partly overlaps an input. */
TH_INLINE bool run_contiguous(const th_view *dst, const th_pointwise *call)
{
    long count = call->fast_count;
    if (dst->dtype != th_promoted_type(call, 0) ||
        !is_laid_out_as(dst, first_with_dimensions(call), count) ||
        th_storage_is_read_only(dst->storage))
        return false;
    if (th_kernel_type(call->dtype) != call->dtype) {
        run_contiguous_half(dst, call);
        return true;
    }
    _Alignas(TH_CACHE_LINE) char lines[TH_MAX_OPERANDS][TH_LINE_BYTES];
    int shift = th_line_shift(call);
    th_map_block block;
    block.data[0] = th_view_data(dst);
    block.line_step[0] = th_item_size(dst->dtype) << shift;
    block.row_step[0] = 0;
    block.rows = 1;
    block.strided = false;
    block.hints = NULL;
    uintptr_t start = (uintptr_t)block.data[0], end = start + count * th_item_size(dst->dtype);
    for (int i = 1; i <= call->op->traits.inputs; i++) {
        const th_view *input = call->inputs[i - 1];
        th_dtype type = th_operand_type(call, i);
        long size = th_item_size(type);
        uintptr_t own = (uintptr_t)th_view_data(input);
        bool scalar = input->rank == 0;
        block.data[i] = scalar ? lines[i] : (char *)own;
        block.line_step[i] = scalar ? 0 : size << shift;
        block.row_step[i] = 0;
        if (scalar) {
            th_element value;
            th_convert_element(type, &value, input->dtype, (char *)own);
            th_repeat_each(size, lines[i], size << shift, value.bytes, 0, 1);
            continue;
        }
        bool disjoint = own >= end || own + count * size <= start;
        if (!disjoint && (own != start || dst->dtype != type))
            return false;
    }
    th_map_columns(call, &block, count);
    return true;
}

static TH_NOINLINE th_status run_loop(const th_view *dst, const th_pointwise *call, bool in_order)
{
    th_loop loop, staging;
    th_loop_start(&loop, dst);
    add_inputs(&loop, dst, call, in_order);
    if (call->device)
        return call->device->backend->map(call->device, &loop, call);

    void *scratch[TH_MAX_OPERANDS] = {0};
    th_status status = TH_OK;
    for (int i = 1; i < loop.operands && status == TH_OK; i++)
        if (th_loop_may_overlap(&loop, i) && !th_loop_fully_overlaps(&loop, i) &&
            (status = th_loop_stage(&loop, i, &staging, &scratch[i])) == TH_OK)
            th_strided_copy(&staging);
    bool is_half = th_kernel_type(call->dtype) != call->dtype;
    if (status == TH_OK && in_order)
        th_map_loop_in_order(&loop, call);
    else if (status == TH_OK && !(is_half && th_map_loop_half(&loop, call)))
        th_map_loop(&loop, call, NULL);
    for (int i = 1; i < loop.operands; i++)
        if (scratch[i])
            th_free(scratch[i]);
    return status;
}

th_status th_pointwise_run(const th_view *dst, const th_pointwise *call)
{
    th_pointwise faster;
    if (call->op->traits.divides && !th_is_floating(call->dtype) && th_view_count(dst) > 0) {
        TH_TRY(th_check_divisor(call));
        if (!call->device && th_divide_by_multiplying(&faster, call))
            call = &faster;
    }
    if (call->fast_count && run_contiguous(dst, call))
        return TH_OK;
    TH_TRY(check_inputs(call));
    TH_TRY(th_view_check_on(dst, call->device));
    TH_TRY(th_check_no_internal_overlap(dst));
    return th_view_count(dst) > 0 ? run_loop(dst, call, false) : TH_OK;
}

th_status th_pointwise_run_in_order(const th_view *dst, const th_pointwise *call)
{
    if (call->op->traits.divides && !th_is_floating(call->dtype))
        TH_TRY(th_check_divisor(call));
    TH_TRY(check_inputs(call));
    TH_TRY(th_view_check_on_host(dst));
    TH_TRY(th_view_check_writable(dst));
    return th_view_count(dst) > 0 ? run_loop(dst, call, true) : TH_OK;
}
