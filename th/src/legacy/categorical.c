/* Samples are drawn from a copy of the generator, which is kept only once they have been stored. */
#include "ops/random/categorical.h"
#include "legacy/input.h"
#include "legacy/random.h"
#include "legacy/resize.h"
#include "ops/copy/copy.h"

static th_status read_dense(void *block, long *count, th_dtype dtype, th_ref ref)
{
    th_view view;
    TH_TRY(th_tensor_read_fields(&view, ref));
    *count = th_view_count(&view);
    return th_copy_to_new_buffer(block, dtype, &view);
}

th_status legacy_multinomial(th_ref self, THGenerator *rng, th_ref weights, int samples,
                             bool replacement)
{
    int rank = weights.tensor->nDimension;
    if (rank != 1 && rank != 2)
        return th_fail_argument(2, TH_EVALUE,
                                "weights must be a vector or a matrix, got a %dD tensor", rank);
    if (samples < 1)
        return th_fail_argument(2, TH_EVALUE, "cannot draw %d samples", samples);

    LEGACY_BUFFER(double, dense);
    LEGACY_BUFFER(double, sums);
    LEGACY_BUFFER(long, results);
    long count, categories = weights.tensor->size[rank - 1];
    TH_TRY(read_dense(&dense, &count, TH_Double, weights));
    long rows = count / categories;
    for (long r = 0; r < rows; r++)
        TH_TRY(th_in_argument(
            2, th_check_weights(dense + r * categories, categories, replacement ? 1 : samples)));
    TH_TRY(th_alloc_array(&sums, th_multinomial_workspace(categories), sizeof(double)));
    TH_TRY(th_alloc_array(&results, rows, samples * sizeof(long)));

    THGenerator advanced = *rng;
    for (long r = 0; r < rows; r++)
        th_multinomial(results + r * samples, samples, &advanced, dense + r * categories,
                       categories, replacement, sums);
    long sizes[] = {rows, samples};
    TH_TRY(legacy_store(self, (legacy_shape){rank, sizes + 2 - rank, NULL}, TH_Long, results));
    *rng = advanced;
    return TH_OK;
}

/* Makes `*copy` what resizing `ref` to `shape` would give, so that it can be committed later. */
static th_status resized_copy(th_ref *copy, th_ref ref, legacy_shape shape)
{
    th_view view;
    TH_TRY(th_tensor_read_fields(&view, ref));
    TH_TRY(th_tensor_new(&copy->tensor, &view));
    TH_TRY(th_view_check_writable(&view));
    return legacy_resize(copy, shape);
}

/* Resizes both, or neither. */
static th_status resize_table(th_ref aliases, th_ref thresholds, legacy_shape shape)
{
    th_ref new_aliases = {NULL, TH_Long}, new_thresholds = {NULL, thresholds.dtype};
    legacy_old_size alias_size = legacy_old_size_of(aliases),
                    threshold_size = legacy_old_size_of(thresholds);
    th_status status = resized_copy(&new_aliases, aliases, shape);
    if (status == TH_OK)
        status = resized_copy(&new_thresholds, thresholds, shape);
    if (status == TH_OK) {
        th_tensor_swap(aliases.tensor, new_aliases.tensor);
        th_tensor_swap(thresholds.tensor, new_thresholds.tensor);
    }
    th_tensor_release(new_aliases.tensor);
    th_tensor_release(new_thresholds.tensor);
    return legacy_roll_back(alias_size, legacy_roll_back(threshold_size, status));
}

th_status legacy_alias_setup(th_ref weights, th_ref aliases, th_ref thresholds)
{
    LEGACY_BUFFER(double, dense);
    LEGACY_BUFFER(long, table);
    LEGACY_BUFFER(long, scratch);
    long categories;
    TH_TRY(read_dense(&dense, &categories, TH_Double, weights));
    TH_TRY(th_in_argument(1, th_check_weights(dense, categories, 1)));
    TH_TRY(th_alloc_array(&table, categories, sizeof(long)));
    TH_TRY(th_alloc_array(&scratch, categories, sizeof(long)));
    th_alias_setup(table, dense, categories, scratch);
    legacy_shape shape = {1, &categories, NULL};
    TH_TRY(resize_table(aliases, thresholds, shape));
    TH_TRY(legacy_store(aliases, shape, TH_Long, table));
    return legacy_store(thresholds, shape, TH_Double, dense);
}

th_status legacy_alias_draw(th_ref self, THGenerator *rng, th_ref aliases, th_ref thresholds)
{
    LEGACY_BUFFER(double, dense);
    LEGACY_BUFFER(long, table);
    LEGACY_BUFFER(long, results);
    long categories, threshold_count;
    TH_TRY(read_dense(&table, &categories, TH_Long, aliases));
    TH_TRY(read_dense(&dense, &threshold_count, TH_Double, thresholds));
    if (categories == 0 || categories != threshold_count)
        return th_fail(TH_EVALUE, "%ld aliases and %ld thresholds do not make an alias table",
                       categories, threshold_count);
    TH_TRY(th_check_alias_table(table, dense, categories));

    th_view view;
    TH_TRY(th_tensor_read_fields(&view, self));
    TH_TRY(th_view_check_on_host(&view));
    TH_TRY(th_alloc_array(&results, th_view_count(&view), sizeof(long)));
    THGenerator advanced = *rng;
    th_alias_draw(results, th_view_count(&view), &advanced, table, dense, categories);
    TH_TRY(legacy_store(self, legacy_sizes_of(self.tensor), TH_Long, results));
    *rng = advanced;
    return TH_OK;
}
