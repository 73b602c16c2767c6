#include "cuda/map.h"

#include "core/element.h"

enum { WIDEST_LOAD = 16 };

typedef enum { PACKED, REPEATED, CONSTANT, SOUGHT } access;
static const char *const access_names[] = {"PACKED", "REPEATED", "CONSTANT", "SOUGHT"};

/* Where a recipe keeps things. Each operand has a stored type, a rounded one and an access. */
enum { VIA = TH_MAX_OPERANDS, WORKING = 2 * TH_MAX_OPERANDS };
enum { WIDTH = TH_MAX_OPERANDS, PACKS };

static int write_source(char *source, size_t room, const th_cuda_recipe *recipe)
{
    char operands[TH_MAX_OPERANDS][64];
    for (int i = 0; i < TH_MAX_OPERANDS; i++)
        snprintf(operands[i], sizeof operands[i], "Operand<%s, %s, %s>",
                 th_cuda_type(recipe->types[i]), th_cuda_type(recipe->types[VIA + i]),
                 access_names[recipe->choices[i]]);
    return snprintf(source, room,
                    "#include \"map.cuh\"\n"
                    "FORMULA(Formula, %s, %s);\n"
                    "KERNEL(th_cuda_map_job job, Walk<%s, %d> walk)\n"
                    "{ map<Formula, %s, %s, %s, %s, %d, %d>(job, walk); }\n",
                    th_cuda_type(recipe->types[WORKING]), recipe->text, th_cuda_index_type(recipe),
                    recipe->ranks[0], operands[0], operands[1], operands[2], operands[3],
                    recipe->choices[WIDTH], recipe->choices[PACKS]);
}

static bool moves_along_rows(const th_loop *loop, int operand)
{
    return loop->axis[0].step[operand] != 0;
}

/* How many neighbours a thread can take with one access to each operand. */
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
    long width = WIDEST_LOAD / widest;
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

static void describe_operands(th_cuda_recipe *recipe, th_cuda_map_job *job, const th_loop *loop,
                              const th_cuda_mapping *mapping, long width)
{
    for (int i = 0; i < TH_MAX_OPERANDS; i++) {
        bool present = i < loop->operands, constant = !present || mapping->on_host[i];
        th_dtype via = present ? mapping->via[i] : mapping->type;
        recipe->types[i] = constant ? via : loop->dtype[i];
        recipe->types[VIA + i] = via;
        recipe->choices[i] = constant                                  ? CONSTANT
                             : width > 1 && !moves_along_rows(loop, i) ? REPEATED
                                                                       : PACKED;
        if (present && constant)
            th_convert_element(via, &job->constants[i], loop->dtype[i], loop->data[i]);
        else if (present)
            job->data[i] = loop->data[i];
    }
}

/* `wanted` is negative unless operand 0 is a flag to raise. */
static th_status launch(th_gpu *gpu, th_loop *loop, const th_cuda_mapping *mapping, int wanted)
{
    /* A lone element takes the kernel of dense operands, which is likely to exist already. */
    for (int i = wanted >= 0; i < loop->operands && loop->count == 1; i++)
        loop->axis[0].step[i] = mapping->on_host[i] ? 0 : th_item_size(loop->dtype[i]);
    long width = pack_width(loop), packs = mapping->is_slow ? 1 : width > 1 ? 2 : 4;
    th_cuda_recipe recipe = {.write = write_source, .text = mapping->formula};
    th_cuda_map_job job = {.count = loop->count / width, .tail = loop->count % width};
    memcpy(job.parameters, mapping->parameters, sizeof job.parameters);
    describe_operands(&recipe, &job, loop, mapping, width);
    if (wanted >= 0) {
        recipe.choices[0] = SOUGHT;
        job.constants[0].bits = wanted;
    }

    loop->axis[0].size /= width;
    for (int i = 0; i < loop->operands; i++)
        loop->axis[0].step[i] *= width;
    th_cuda_walk walk;
    th_cuda_walk_of(&walk, loop, 0);
    recipe.types[WORKING] = mapping->type;
    recipe.ranks[0] = walk.rank;
    recipe.wide = walk.wide;
    recipe.choices[WIDTH] = width;
    recipe.choices[PACKS] = packs;
    long blocks = th_max(th_ceil_div(job.count, TH_CUDA_THREADS * packs), 1);
    return th_cuda_launch(gpu, &recipe, blocks, 1, (void *[]){&job, walk.axis});
}

th_status th_cuda_run_mapping(th_gpu *gpu, th_loop *loop, const th_cuda_mapping *mapping)
{
    return launch(gpu, loop, mapping, -1);
}

static th_status search(th_gpu *gpu, bool *found, bool wanted, th_loop *loop,
                        const th_cuda_mapping *mapping)
{
    th_cuda_address flag = th_cuda_address_of(loop->data[0]);
    *found = false;
    TH_TRY(TH_WITHIN(gpu, TH_DRIVE(cuMemcpyHtoD, flag, found, sizeof *found)));
    TH_TRY(launch(gpu, loop, mapping, wanted));
    return TH_WITHIN(gpu, TH_DRIVE(cuMemcpyDtoH, found, flag, sizeof *found));
}

th_status th_cuda_search_mapping(th_gpu *gpu, bool *found, bool wanted, th_loop *loop,
                                 const th_cuda_mapping *mapping)
{
    th_storage *flag;
    TH_TRY(th_storage_new_on(&flag, &gpu->device, TH_Bool, 1));
    loop->data[0] = flag->data;
    loop->dtype[0] = TH_Bool;
    for (int a = 0; a < loop->rank; a++)
        loop->axis[a].step[0] = 0;
    th_status status = search(gpu, found, wanted, loop, mapping);
    th_storage_release(flag);
    return status;
}
