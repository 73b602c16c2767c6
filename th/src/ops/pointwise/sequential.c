/* Pointwise operations an element at a time: for wide strides, and for an output with internal
 * overlap, where each element sees the earlier ones. */
#include "core/element.h"
#include "ops/pointwise/tiled.h"

void th_map_strided(void *context, char *const *data, th_tile tile)
{
    const th_strided_job *job = context;
    th_map_block block = {.lines = tile.columns,
                          .rows = tile.rows,
                          .strided = true,
                          .parameters = job->call->parameters};
    for (int i = 0; i < job->loop->operands; i++) {
        block.data[i] = data[i];
        block.line_step[i] = job->loop->axis[0].step[i];
        block.row_step[i] = job->loop->axis[1].step[i];
    }
    job->call->op->kernels[th_kernel_type(job->call->dtype)](&block);
}

/* Each element is padded to a full line. */
static void map_padded(void *context, char *const *data, th_tile tile)
{
    const th_strided_job *job = context;
    const th_loop *loop = job->loop;
    _Alignas(TH_CACHE_LINE) char lines[TH_MAX_OPERANDS][TH_LINE_BYTES] = {0};
    th_map_block block = {.data = {lines[0], lines[1], lines[2], lines[3]}, .lines = 1, .rows = 1};
    block.parameters = job->call->parameters;
#define ELEMENT(i) (data[i] + row * loop->axis[1].step[i] + column * loop->axis[0].step[i])
    for (long row = 0; row < tile.rows; row++)
        for (long column = 0; column < tile.columns; column++) {
            for (int i = 1; i < loop->operands; i++)
                th_convert_element(th_operand_type(job->call, i), lines[i], loop->dtype[i],
                                   ELEMENT(i));
            job->call->op->kernels[th_kernel_type(job->call->dtype)](&block);
            th_convert_element(loop->dtype[0], ELEMENT(0), th_operand_type(job->call, 0), lines[0]);
        }
}

void th_map_loop_in_order(const th_loop *loop, const th_pointwise *call)
{
    bool strided = call->op->traits.has_strided_loop;
    for (int i = 0; i < loop->operands; i++)
        strided &= loop->dtype[i] == th_operand_type(call, i) &&
                   (uintptr_t)loop->data[i] % th_item_size(loop->dtype[i]) == 0;
    th_tile plane = {loop->axis[0].size, loop->axis[1].size};
    th_loop_visit(loop, plane, 0, th_loop_tile_count(loop, plane),
                  strided ? th_map_strided : map_padded, &(th_strided_job){loop, call});
}
