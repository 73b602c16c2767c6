/* Launches device/reduce.cuh and device/scan.cuh. */
#include <math.h>

#include "cuda/work.h"
#include "ops/reduce/staging.h"
#include "ops/reduce/tiling.h"

enum { LARGEST_STATE = 3 * sizeof(double), FEWEST_PER_SHARED_LANE = 16 };
enum { STORED, WORKING, OUT }; /* a recipe's types */

static const char *norm_fold(double power)
{
    if (isinf(power))
        return power > 0 ? "LargestMagnitude" : "SmallestMagnitude";
    return power == 0 ? "Nonzeros" : power == 1 ? "Magnitudes" : power == 2 ? "Length" : "Norm";
}

static const char *fold_of(th_reduction kind, double parameter)
{
    static const char *const folds[] = {
        [TH_REDUCE_SUM] = "Sum",
        [TH_REDUCE_PRODUCT] = "Product",
        [TH_REDUCE_MEAN] = "Mean",
        [TH_REDUCE_VARIANCE] = "Variance",
        [TH_REDUCE_DEVIATION] = "Deviation",
        [TH_REDUCE_LOG_SUM_EXP] = "LogSumExp",
        [TH_REDUCE_MAX] = "Largest",
        [TH_REDUCE_MIN] = "Smallest",
        [TH_REDUCE_ANY] = "Any",
        [TH_REDUCE_ALL] = "All",
    };
    return kind == TH_REDUCE_NORM ? norm_fold(parameter) : folds[kind];
}

static int write_reducer(char *source, size_t room, const th_cuda_recipe *recipe)
{
    const char *index = th_cuda_index_type(recipe), *working = th_cuda_type(recipe->types[WORKING]);
    return snprintf(source, room,
                    "#include \"reduce.cuh\"\n"
                    "KERNEL(th_cuda_reduce_job job, Walk<%s, %d> kept, Walk<%s, %d> reduced)\n"
                    "{ reduce<%s<%s>, %s, %s, %s, %d>(job, kept, reduced); }\n",
                    index, recipe->ranks[0], index, recipe->ranks[1], recipe->text, working,
                    working, th_cuda_type(recipe->types[STORED]), th_cuda_type(recipe->types[OUT]),
                    recipe->choices[0]);
}

/* An axis that stands still counts as the outermost. */
static bool reads_across(const th_loop *kept, const th_loop *reduced)
{
    unsigned long line = kept->axis[0].step[TH_PANEL_ELEMENTS];
    unsigned long element = reduced->axis[0].step[TH_PANEL_ELEMENTS];
    return kept->count > 1 && (reduced->count <= 1 || line - 1 < element - 1);
}

static int count_shares(th_cuda_teams teams)
{
    long blocks = TH_CUDA_ENOUGH_THREADS / TH_CUDA_THREADS / th_cuda_blocks_for(teams);
    return th_max(th_min(blocks, teams.length / teams.lanes / FEWEST_PER_SHARED_LANE), 1);
}

th_status th_cuda_reduce(th_device *device, th_reduction kind, double parameter, th_dtype working,
                         const th_loop *kept, const th_loop *reduced, bool has_values,
                         bool has_positions)
{
    th_dtype stored = kept->dtype[TH_PANEL_ELEMENTS];
    if (kind >= TH_REDUCE_MAX) /* these only compare, so elements must keep their values */
        working = th_working_type(stored);
    th_cuda_walk lines, elements;
    th_cuda_walk_of(&lines, kept, 0);
    th_cuda_walk_of(&elements, reduced, 0);
    th_cuda_recipe recipe = {write_reducer,
                             fold_of(kind, parameter),
                             .types = {stored, working, kept->dtype[TH_PANEL_VALUES]},
                             .ranks = {lines.rank, elements.rank},
                             .wide = lines.wide || elements.wide,
                             .choices = {has_positions}};
    th_cuda_reduce_job job = {
        .teams = th_cuda_teams_for(kept->count, reduced->count, reads_across(kept, reduced)),
        .elements = kept->data[TH_PANEL_ELEMENTS],
        .values = has_values ? kept->data[TH_PANEL_VALUES] : NULL,
        .positions = has_positions ? kept->data[TH_PANEL_POSITIONS] : NULL,
        .count = reduced->count,
        .parameter = parameter,
    };
    void *arguments[] = {&job, lines.axis, elements.axis};
    th_gpu *gpu = th_gpu_of(device);
    int shares = count_shares(job.teams);
    if (shares == 1)
        return th_cuda_launch(gpu, &recipe, th_cuda_blocks_for(job.teams), 1, arguments);

    th_storage *partials;
    TH_TRY(th_storage_new_on(&partials, device, TH_Byte, kept->count * shares * LARGEST_STATE));
    job.partials = partials->data;
    th_status status =
        th_cuda_launch(gpu, &recipe, th_cuda_blocks_for(job.teams), shares, arguments);
    job.teams = th_cuda_teams_for(kept->count, shares, false);
    job.merges = true;
    if (status == TH_OK)
        status = th_cuda_launch(gpu, &recipe, th_cuda_blocks_for(job.teams), 1, arguments);
    th_storage_release(partials);
    return status;
}

static int write_scanner(char *source, size_t room, const th_cuda_recipe *recipe)
{
    const char *working = th_cuda_type(recipe->types[WORKING]);
    return snprintf(source, room,
                    "#include \"scan.cuh\"\n"
                    "KERNEL(th_cuda_scan_job job) { scan<%s<%s>, %s, %s, %s>(job); }\n",
                    recipe->text, working, working, th_cuda_type(recipe->types[STORED]),
                    th_cuda_type(recipe->types[OUT]));
}

th_status th_cuda_scan(const th_view *dst, const th_view *src, int dim, bool product)
{
    long length = src->rank ? src->dim[dim].size : 1, inner = 1;
    for (int d = dim + 1; d < src->rank; d++)
        inner *= src->dim[d].size;
    th_cuda_recipe recipe = {write_scanner, fold_of(product ? TH_REDUCE_PRODUCT : TH_REDUCE_SUM, 0),
                             .types = {src->dtype, th_working_type(dst->dtype), dst->dtype}};
    th_cuda_scan_job job = {th_cuda_teams_for(th_view_count(src) / length, length, inner > 1),
                            th_view_data(dst), th_view_data(src), inner};
    /* Out of order, a part of a product could overflow where the whole has met a 0 already. */
    if (product && th_is_floating(dst->dtype))
        job.teams.lanes = 1;
    return th_cuda_launch(th_gpu_of(th_view_device(src)), &recipe, th_cuda_blocks_for(job.teams), 1,
                          (void *[]){&job});
}
