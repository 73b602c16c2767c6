/* THSize.h, and the shape helpers of THStorage.h. */
#include "legacy/size.h"

#include <TH/THSize.h>

#include "base/memory.h"
#include "base/raise.h"
#include "core/geometry.h"
#include "core/write_tracking.h"

static void write_longs(long *out, const long *numbers, long count, long step)
{
    for (long i = 0; i < count; i++)
        out[i] = numbers[i * step];
}

th_status legacy_new_longs(THLongStorage **out, const long *numbers, long count, long step)
{
    TH_TRY(th_storage_new((th_storage **)out, TH_Long, count));
    write_longs((*out)->data, numbers, count, step);
    return TH_OK;
}

THDescBuff _THSizeDesc(const long *size, const long ndim)
{
    return th_format_longs("[", size, ndim, 1, " x ", "]");
}

THDescBuff legacy_size_text(const th_view *view)
{
    return th_format_longs("[", (const long *)view->dim, view->rank, 2, " x ", "]");
}

THDescBuff THLongStorage_sizeDesc(const THLongStorage *size)
{
    return _THSizeDesc(size->data, size->size);
}

int THSize_isSameSizeAs(const long *sizeA, long dimsA, const long *sizeB, long dimsB)
{
    return dimsA == dimsB && (dimsA <= 0 || memcmp(sizeA, sizeB, dimsA * sizeof *sizeA) == 0);
}

ptrdiff_t THSize_nElement(long dims, long *size)
{
    ptrdiff_t count = dims > 0;
    for (long d = 0; d < dims; d++)
        if (__builtin_mul_overflow(count, size[d], &count)) {
            th_raise_if(th_fail(TH_EOVERFLOW, "size %s overflows 64-bit indexing",
                                _THSizeDesc(size, dims).str));
            return 0;
        }
    return count;
}

th_status legacy_infer_size(th_view *shape, const THLongStorage *sizes, long count)
{
    TH_TRY(legacy_shape_read(shape, legacy_sizes(sizes)));
    if (shape->rank == 0 && count == 0)
        return TH_OK;
    if (shape->rank == 0 || count < 0)
        return th_fail_argument(2, TH_EVALUE, "size %s is invalid for %ld elements",
                                legacy_size_text(shape).str, count);

    int inferred_sizes = 0;
    for (int d = 0; d < shape->rank; d++)
        inferred_sizes += shape->dim[d].size == -1;
    return th_in_argument(inferred_sizes > 1 ? 1 : 2, th_shape_infer(shape, count));
}

THLongStorage *THLongStorage_newInferSize(THLongStorage *size, ptrdiff_t nElement)
{
    th_view shape;
    THLongStorage *inferred = NULL;
    if (!th_raise_if(legacy_infer_size(&shape, size, nElement)))
        th_raise_if(legacy_new_longs(&inferred, (long *)shape.dim, shape.rank, 2));
    return inferred;
}

/* The infer functions report shapes that disagree through a buffer, and raise for anything else. */
static int report(th_status status, bool mismatched, char *buffer, int length)
{
    if (mismatched)
        snprintf(buffer, buffer ? th_max(length, 0) : 0, "%s", th_last_error()->message);
    else
        th_raise_if(status);
    return status == TH_OK ? 0 : -1;
}

static th_status infer_broadcast(THLongStorage *output, int n, long **sizes, long *dims,
                                 bool *mismatched)
{
    if (n < 1)
        return th_fail_argument(2, TH_EVALUE, "broadcasting needs at least one size, got %d", n);
    for (int i = 0; i < n; i++)
        if (!sizes[i] || dims[i] < 1)
            return th_fail_argument(1, TH_EVALUE, "cannot broadcast size %d of %d: it is empty",
                                    i + 1, n);

    th_view shape, operand;
    shape.rank = 0;
    for (int i = 0; i < n; i++) {
        TH_TRY(legacy_shape_read(&operand, (legacy_shape){dims[i], sizes[i], NULL}));
        *mismatched = th_shape_broadcast(&shape, &operand) != TH_OK;
        if (*mismatched)
            return TH_EVALUE;
    }
    TH_TRY(th_storage_resize((th_storage *)output, TH_Long, shape.rank));
    write_longs(output->data, (long *)shape.dim, shape.rank, 2);
    th_track_move((th_storage *)output, false);
    return TH_OK;
}

int THLongStorage_inferSizeN(THLongStorage *output, int n, long **sizes, long *dims,
                             char *error_buffer, int buffer_len)
{
    bool mismatched = false;
    th_status status = infer_broadcast(output, n, sizes, dims, &mismatched);
    return report(status, mismatched, error_buffer, buffer_len);
}

int THLongStorage_inferSize2(THLongStorage *output, long *sizesA, long dimsA, long *sizesB,
                             long dimsB, char *error_buffer, int buffer_len)
{
    return THLongStorage_inferSizeN(output, 2, (long *[]){sizesA, sizesB}, (long[]){dimsA, dimsB},
                                    error_buffer, buffer_len);
}

static th_status infer_expansion(legacy_shape tensor, THLongStorage *sizes, long **expanded_sizes,
                                 long **expanded_strides, bool *mismatched)
{
    if (tensor.rank < 1)
        return th_fail_argument(1, TH_EVALUE, "cannot expand an empty tensor");
    th_view view, shape;
    TH_TRY(legacy_shape_read(&view, tensor));
    TH_TRY(legacy_shape_read(&shape, legacy_sizes(sizes)));
    *mismatched = th_view_expand(&view, &shape) != TH_OK;
    if (*mismatched)
        return TH_EVALUE;

    long *size, *stride;
    TH_TRY(th_alloc_array(&size, view.rank, sizeof *size));
    th_status status = th_alloc_array(&stride, view.rank, sizeof *stride);
    if (status != TH_OK) {
        th_free(size);
        return status;
    }
    write_longs(*expanded_sizes = size, (long *)view.dim, view.rank, 2);
    write_longs(*expanded_strides = stride, (long *)view.dim + 1, view.rank, 2);
    return TH_OK;
}

int THLongStorage_inferExpandGeometry(long *tensorSizes, long *tensorStrides, long tensorDim,
                                      THLongStorage *sizes, long **expandedSizes,
                                      long **expandedStrides, char *error_buffer, int buffer_len)
{
    bool mismatched = false;
    th_status status = infer_expansion((legacy_shape){tensorDim, tensorSizes, tensorStrides}, sizes,
                                       expandedSizes, expandedStrides, &mismatched);
    return report(status, mismatched, error_buffer, buffer_len);
}
