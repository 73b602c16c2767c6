#include "legacy/small_tensors.h"

enum { MOST_DIMENSIONS = 8, LONGEST_STRIDE = INT_MAX / LEGACY_MOST_LISTED };

TH_INLINE long list(legacy_places *places, const th_tensor *tensor, long item_size, long most)
{
    if (!tensor || tensor->nDimension < 1 || tensor->nDimension > MOST_DIMENSIONS)
        return 0;
    long count = 1;
    for (int d = 0; d < tensor->nDimension; d++)
        if (!legacy_is_short(tensor->size[d]) || (count *= tensor->size[d]) > most ||
            (unsigned long)tensor->stride[d] > LONGEST_STRIDE)
            return 0;

    /* Each element lies one stride past the one that is a slice before it. */
    int *offsets = places->offsets;
    offsets[0] = 0;
    for (long d = tensor->nDimension - 1, slice = 1; d >= 0; slice *= tensor->size[d--]) {
        int stride = tensor->stride[d], end = slice * tensor->size[d];
        for (int i = slice; i < end; i++)
            offsets[i] = slice == 1 ? i * stride : offsets[i - slice] + stride;
    }
    places->data = legacy_data_of(tensor, item_size, offsets[count - 1]);
    return places->count = places->data ? count : 0;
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

long legacy_list_output(legacy_places *places, th_ref output, long most)
{
    long count = list(places, output.tensor, th_item_size(output.dtype), most);
    return count > 0 && is_nested(output.tensor) ? count : 0;
}

void legacy_scatter(th_ref output, const legacy_places *places, const void *src, long step)
{
    char *data = places->data;
    long count = places->count;
    TH_WITH_SIZE(th_item_size(output.dtype), for (long i = 0; i < count; i++) th_move_element(
                                                 SIZE, data + (long)places->offsets[i] * SIZE,
                                                 (const char *)src + i * step * SIZE))
    th_note_tensor_write(output);
}

long legacy_gather(legacy_dense_copy *copy, const void *tensor, th_dtype dtype)
{
    legacy_places places;
    long count = list(&places, tensor, th_item_size(dtype), LEGACY_MOST_LISTED);
    TH_WITH_SIZE(th_item_size(dtype),
                 for (long i = 0; i < count; i++) th_move_element(
                     SIZE, copy->bytes + i * SIZE, places.data + (long)places.offsets[i] * SIZE))
    return count;
}
