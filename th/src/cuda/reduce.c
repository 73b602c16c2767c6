/* Launches device/reduce.cuh and device/scan.cuh. */
#include <math.h>

#include "cuda/backend.h"
#include "ops/reduce/staging.h"
#include "ops/reduce/tiling.h"

enum { MAX_STATE_BYTES = 3 * sizeof(double), MIN_PER_SPLIT_LANE = 16 };
enum { STORED, WORKING, OUT }; /* a spec's types */

static const char *norm_reducer(double power)
{
    if (isinf(power))
        return power > 0 ? "MaxAbs" : "MinAbs";
    return power == 0 ? "L0Norm" : power == 1 ? "L1Norm" : power == 2 ? "L2Norm" : "Norm";
}

static const char *reducer_of(th_reduction kind, double parameter)
{
    static const char *const reducers[] = {
        [TH_REDUCE_SUM] = "Sum",
        [TH_REDUCE_PRODUCT] = "Product",
        [TH_REDUCE_MEAN] = "Mean",
        [TH_REDUCE_VARIANCE] = "Variance",
        [TH_REDUCE_DEVIATION] = "Deviation",
        [TH_REDUCE_LOG_SUM_EXP] = "LogSumExp",
        [TH_REDUCE_MAX] = "Max",
        [TH_REDUCE_MIN] = "Min",
        [TH_REDUCE_ANY] = "Any",
        [TH_REDUCE_ALL] = "All",
    };
    return kind == TH_REDUCE_NORM ? norm_reducer(parameter) : reducers[kind];
}

static int write_reducer(char *source, size_t capacity, const th_cuda_spec *spec)
{
    const char *index = th_cuda_index_type(spec), *working = th_cuda_type(spec->types[WORKING]);
    return snprintf(source, capacity,
                    "#include \"reduce.cuh\"\n"
                    "KERNEL(th_cuda_reduce_job job, OffsetCalculator<%s, %d> kept,\n"
                    "       OffsetCalculator<%s, %d> reduced)\n"
                    "{ reduce<%s<%s>, %s, %s, %s, %d>(job, kept, reduced); }\n",
                    index, spec->ranks[0], index, spec->ranks[1], spec->text, working, working,
                    th_cuda_type(spec->types[STORED]), th_cuda_type(spec->types[OUT]),
                    spec->options[0]);
}

/* An axis of stride 0 counts as the outermost. */
static bool reads_across(const th_loop *kept, const th_loop *reduced)
{
    unsigned long slice = kept->axis[0].step[TH_TILE_INPUT];
    unsigned long element = reduced->axis[0].step[TH_TILE_INPUT];
    return kept->count > 1 && (reduced->count <= 1 || slice - 1 < element - 1);
}

static int count_splits(th_cuda_groups groups)
{
    long blocks = TH_CUDA_ENOUGH_THREADS / TH_CUDA_THREADS / th_cuda_blocks_for(groups);
    return th_max(th_min(blocks, groups.length / groups.lanes / MIN_PER_SPLIT_LANE), 1);
}

th_status th_cuda_reduce(th_device *device, int kind, double parameter, th_dtype working,
                         const th_loop *kept, const th_loop *reduced, bool has_values,
                         bool has_indices)
{
    th_dtype stored = kept->dtype[TH_TILE_INPUT];
    if (kind >= TH_REDUCE_MAX) /* these only compare, so elements must keep their values */
        working = th_compute_dtype(stored);
    th_cuda_indexer slices, elements;
    th_cuda_indexer_of(&slices, kept, 0);
    th_cuda_indexer_of(&elements, reduced, 0);
    th_cuda_spec spec = {write_reducer,
                         reducer_of(kind, parameter),
                         .types = {stored, working, kept->dtype[TH_TILE_VALUES]},
                         .ranks = {slices.rank, elements.rank},
                         .wide = slices.wide || elements.wide,
                         .options = {has_indices}};
    th_cuda_reduce_job job = {
        .groups = th_cuda_groups_for(kept->count, reduced->count, reads_across(kept, reduced)),
        .elements = kept->data[TH_TILE_INPUT],
        .values = has_values ? kept->data[TH_TILE_VALUES] : NULL,
        .indices = has_indices ? kept->data[TH_TILE_INDICES] : NULL,
        .count = reduced->count,
        .parameter = parameter,
    };
    void *arguments[] = {&job, slices.axis, elements.axis};
    th_gpu *gpu = th_gpu_of(device);
    int splits = count_splits(job.groups);
    if (splits == 1)
        return th_cuda_launch(gpu, &spec, th_cuda_blocks_for(job.groups), 1, arguments);

    th_storage *partials;
    TH_TRY(th_storage_new_on(&partials, device, TH_Byte, kept->count * splits * MAX_STATE_BYTES));
    job.partials = partials->data;
    th_status status =
        th_cuda_launch(gpu, &spec, th_cuda_blocks_for(job.groups), splits, arguments);
    job.groups = th_cuda_groups_for(kept->count, splits, false);
    job.merges = true;
    if (status == TH_OK)
        status = th_cuda_launch(gpu, &spec, th_cuda_blocks_for(job.groups), 1, arguments);
    th_storage_release(partials);
    return status;
}

static int write_scanner(char *source, size_t capacity, const th_cuda_spec *spec)
{
    const char *working = th_cuda_type(spec->types[WORKING]);
    return snprintf(source, capacity,
                    "#include \"scan.cuh\"\n"
                    "KERNEL(th_cuda_scan_job job) { scan<%s<%s>, %s, %s, %s>(job); }\n",
                    spec->text, working, working, th_cuda_type(spec->types[STORED]),
                    th_cuda_type(spec->types[OUT]));
}

th_status th_cuda_scan(const th_view *dst, const th_view *src, int dim, bool product)
{
    long length = src->rank ? src->dim[dim].size : 1, inner = 1;
    for (int d = dim + 1; d < src->rank; d++)
        inner *= src->dim[d].size;
    th_cuda_spec spec = {write_scanner, reducer_of(product ? TH_REDUCE_PRODUCT : TH_REDUCE_SUM, 0),
                         .types = {src->dtype, th_compute_dtype(dst->dtype), dst->dtype}};
    th_cuda_scan_job job = {th_cuda_groups_for(th_view_count(src) / length, length, inner > 1),
                            th_view_data(dst), th_view_data(src), inner};
    /* Out of order, a part of a product could overflow where the whole has met a 0 already. */
    if (product && th_is_floating(dst->dtype))
        job.groups.lanes = 1;
    return th_cuda_launch(th_gpu_of(th_view_device(src)), &spec, th_cuda_blocks_for(job.groups), 1,
                          (void *[]){&job});
}
