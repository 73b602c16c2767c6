#include "legacy/small_tensors.h"

enum { MAX_DIMS = 8, MAX_STRIDE = INT_MAX / LEGACY_MAX_LISTED };

TH_INLINE long list(legacy_offsets *elements, const th_tensor *tensor, long item_size, long limit)
{
    if (!tensor || tensor->nDimension < 1 || tensor->nDimension > MAX_DIMS)
        return 0;
    long count = 1;
    for (int d = 0; d < tensor->nDimension; d++)
        if (!legacy_is_small(tensor->size[d]) || (count *= tensor->size[d]) > limit ||
            (unsigned long)tensor->stride[d] > MAX_STRIDE)
            return 0;

    /* Each element lies one stride past the one that is a slice before it. */
    int *offsets = elements->offsets;
    offsets[0] = 0;
    for (long d = tensor->nDimension - 1, slice = 1; d >= 0; slice *= tensor->size[d--]) {
        int stride = tensor->stride[d], end = slice * tensor->size[d];
        for (int i = slice; i < end; i++)
            offsets[i] = slice == 1 ? i * stride : offsets[i - slice] + stride;
    }
    elements->data = legacy_data_of(tensor, item_size, offsets[count - 1]);
    return elements->count = elements->data ? count : 0;
}

/* Whether each stride clears all the dimensions that have no longer one. */
static bool is_nested(const th_tensor *tensor)
{
    for (int d = 0; d < tensor->nDimension; d++) {
        long inside = 0;
        for (int other = 0; other < tensor->nDimension; other++)
            if (other != d && tensor->stride[other] <= tensor->stride[d])
                inside += (tensor->size[other] - 1) * tensor->stride[other];
        if (tensor->size[d] > 1 && tensor->stride[d] <= inside)
            return false;
    }
    return true;
}

long legacy_list_output(legacy_offsets *elements, th_ref output, long limit)
{
    long count = list(elements, output.tensor, th_item_size(output.dtype), limit);
    return count > 0 && is_nested(output.tensor) ? count : 0;
}

void legacy_scatter(th_ref output, const legacy_offsets *elements, const void *src, long step)
{
    char *data = elements->data;
    long count = elements->count;
    TH_WITH_SIZE(th_item_size(output.dtype), for (long i = 0; i < count; i++) th_move_element(
                                                 SIZE, data + (long)elements->offsets[i] * SIZE,
                                                 (const char *)src + i * step * SIZE))
    th_track_tensor_write(output);
}

long legacy_gather(legacy_dense_copy *copy, const void *tensor, th_dtype dtype)
{
    legacy_offsets elements;
    long count = list(&elements, tensor, th_item_size(dtype), LEGACY_MAX_LISTED);
    TH_WITH_SIZE(th_item_size(dtype), for (long i = 0; i < count; i++) th_move_element(
                                          SIZE, copy->bytes + i * SIZE,
                                          elements.data + (long)elements.offsets[i] * SIZE))
    return count;
}
