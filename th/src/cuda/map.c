#include "cuda/map.h"

#include "core/element.h"

enum { MAX_LOAD_BYTES = 16 };

typedef enum { PACKED, BROADCAST, CONSTANT, FLAG } access;
static const char *const access_names[] = {"PACKED", "BROADCAST", "CONSTANT", "FLAG"};

/* Where a spec keeps things. Each operand has a stored dtype, a rounded one and an access. */
enum { VIA = TH_MAX_OPERANDS, WORKING = 2 * TH_MAX_OPERANDS };
enum { WIDTH = TH_MAX_OPERANDS, PACKS };

static int write_source(char *source, size_t capacity, const th_cuda_spec *spec)
{
    char operands[TH_MAX_OPERANDS][64];
    for (int i = 0; i < TH_MAX_OPERANDS; i++)
        snprintf(operands[i], sizeof operands[i], "Operand<%s, %s, %s>",
                 th_cuda_type(spec->types[i]), th_cuda_type(spec->types[VIA + i]),
                 access_names[spec->options[i]]);
    return snprintf(source, capacity,
                    "#include \"map.cuh\"\n"
                    "FORMULA(Formula, %s, %s);\n"
                    "KERNEL(th_cuda_map_job job, OffsetCalculator<%s, %d> indexer)\n"
                    "{ map<Formula, %s, %s, %s, %s, %d, %d>(job, indexer); }\n",
                    th_cuda_type(spec->types[WORKING]), spec->text, th_cuda_index_type(spec),
                    spec->ranks[0], operands[0], operands[1], operands[2], operands[3],
                    spec->options[WIDTH], spec->options[PACKS]);
}

static bool moves_along_rows(const th_loop *loop, int operand)
{
    return loop->axis[0].step[operand] != 0;
}

/* The vector width: how many elements a thread can take with one access to each operand. */
static long pack_width(const th_loop *loop)
{
    long widest = 1;
    for (int i = 0; i < loop->operands; i++) {
        if (!moves_along_rows(loop, i))
            continue;
        if (loop->axis[0].step[i] != th_item_size(loop->dtype[i]))
            return 1;
        widest = th_max(widest, th_item_size(loop->dtype[i]));
    }
    long width = MAX_LOAD_BYTES / widest;
    if (loop->rank > 1 && loop->axis[0].size % width != 0)
        return 1;
    for (int i = 0; i < loop->operands; i++) {
        uintptr_t starts = (uintptr_t)loop->data[i];
        for (int a = 1; a < loop->rank; a++)
            starts |= loop->axis[a].step[i];
        if (moves_along_rows(loop, i) && starts % (width * th_item_size(loop->dtype[i])) != 0)
            return 1;
    }
    return width;
}

static void describe_operands(th_cuda_spec *spec, th_cuda_map_job *job, const th_loop *loop,
                              const th_cuda_op *op, long width)
{
    for (int i = 0; i < TH_MAX_OPERANDS; i++) {
        bool present = i < loop->operands, constant = !present || op->on_host[i];
        th_dtype via = present ? op->via[i] : op->type;
        spec->types[i] = constant ? via : loop->dtype[i];
        spec->types[VIA + i] = via;
        spec->options[i] = constant                                  ? CONSTANT
                           : width > 1 && !moves_along_rows(loop, i) ? BROADCAST
                                                                     : PACKED;
        if (present && constant)
            th_convert_element(via, &job->constants[i], loop->dtype[i], loop->data[i]);
        else if (present)
            job->data[i] = loop->data[i];
    }
}

/* `wanted` is negative unless operand 0 is a flag to set. */
static th_status launch(th_gpu *gpu, th_loop *loop, const th_cuda_op *op, int wanted)
{
    /* A lone element takes the kernel of dense operands, which is likely to exist already. */
    for (int i = wanted >= 0; i < loop->operands && loop->count == 1; i++)
        loop->axis[0].step[i] = op->on_host[i] ? 0 : th_item_size(loop->dtype[i]);
    long width = pack_width(loop), packs = op->is_slow ? 1 : width > 1 ? 2 : 4;
    th_cuda_spec spec = {.write = write_source, .text = op->formula};
    th_cuda_map_job job = {.count = loop->count / width, .tail = loop->count % width};
    for (int i = 0; i < TH_MAX_PARAMETERS; i++)
        memcpy(&job.parameters[i], &op->parameters[i], sizeof *job.parameters);
    describe_operands(&spec, &job, loop, op, width);
    if (wanted >= 0) {
        spec.options[0] = FLAG;
        job.constants[0].bits = wanted;
    }

    loop->axis[0].size /= width;
    for (int i = 0; i < loop->operands; i++)
        loop->axis[0].step[i] *= width;
    th_cuda_indexer indexer;
    th_cuda_indexer_of(&indexer, loop, 0);
    spec.types[WORKING] = op->type;
    spec.ranks[0] = indexer.rank;
    spec.wide = indexer.wide;
    spec.options[WIDTH] = width;
    spec.options[PACKS] = packs;
    long blocks = th_max(th_ceil_div(job.count, TH_CUDA_THREADS * packs), 1);
    return th_cuda_launch(gpu, &spec, blocks, 1, (void *[]){&job, indexer.axis});
}

th_status th_cuda_run_op(th_gpu *gpu, th_loop *loop, const th_cuda_op *op)
{
    return launch(gpu, loop, op, -1);
}

static th_status search(th_gpu *gpu, bool *found, bool wanted, th_loop *loop, const th_cuda_op *op)
{
    th_cuda_address flag = th_cuda_address_of(loop->data[0]);
    *found = false;
    TH_TRY(TH_IN_CONTEXT(gpu, TH_CU_CALL(cuMemcpyHtoD, flag, found, sizeof *found)));
    TH_TRY(launch(gpu, loop, op, wanted));
    return TH_IN_CONTEXT(gpu, TH_CU_CALL(cuMemcpyDtoH, found, flag, sizeof *found));
}

th_status th_cuda_search_op(th_gpu *gpu, bool *found, bool wanted, th_loop *loop,
                            const th_cuda_op *op)
{
    th_storage *flag;
    TH_TRY(th_storage_new_on(&flag, &gpu->device, TH_Bool, 1));
    loop->data[0] = flag->data;
    loop->dtype[0] = TH_Bool;
    for (int a = 0; a < loop->rank; a++)
        loop->axis[a].step[0] = 0;
    th_status status = search(gpu, found, wanted, loop, op);
    th_storage_release(flag);
    return status;
}
