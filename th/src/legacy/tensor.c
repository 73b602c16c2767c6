/* The typed functions of THTensor.h: small untyped adapters here, casts in generic/. */
#include "legacy/output.h"
#include "legacy/small_tensors.h"
#include "legacy/typed.h"

#define LONGS(...) ((const long[]){__VA_ARGS__})
#define SIZES(...)                                                                                 \
    ((legacy_shape){sizeof LONGS(__VA_ARGS__) / sizeof(long), LONGS(__VA_ARGS__), NULL})
#define STRIDED(rank, sizes, strides) ((legacy_shape){rank, LONGS sizes, LONGS strides})

/* Sizes and strides that come as storages, either of which may be NULL. */
static th_status shape_of(legacy_shape *shape, const THLongStorage *size,
                          const THLongStorage *stride, int argument)
{
    *shape = legacy_sizes(size);
    if (size && stride && size->size != stride->size)
        return th_fail_argument(argument, TH_EVALUE, "got %td sizes but %td strides", size->size,
                                stride->size);
    shape->stride = stride ? stride->data : NULL;
    return TH_OK;
}

static th_status set_storage(th_ref *self, th_storage *storage, ptrdiff_t offset,
                             THLongStorage *size, THLongStorage *stride)
{
    legacy_shape shape;
    TH_TRY(shape_of(&shape, size, stride, self->tensor ? 5 : 4));
    return legacy_set_storage(self, storage, offset, shape);
}

static th_status resize(th_ref *self, THLongStorage *size, THLongStorage *stride)
{
    if (!size)
        return th_fail_argument(2, TH_EVALUE, "cannot resize to a NULL size");
    legacy_shape shape;
    TH_TRY(shape_of(&shape, size, stride, 3));
    return legacy_resize(self, shape);
}

static TH_NOINLINE th_status copy_in_engine(th_ref dst, th_ref src)
{
    th_view dst_view, src_view;
    TH_TRY(th_tensor_read_fields(&dst_view, dst));
    TH_TRY(th_tensor_read_fields(&src_view, src));
    return legacy_copy(&dst_view, &src_view);
}

static TH_NOINLINE bool try_small_copy(th_ref dst, th_ref src)
{
    legacy_offsets offsets;
    legacy_dense_copy elements;
    if (dst.dtype != src.dtype || legacy_list_output(&offsets, dst, LEGACY_MAX_COPIED) == 0 ||
        legacy_gather(&elements, src.tensor, src.dtype) != offsets.count)
        return false;
    legacy_scatter(dst, &offsets, elements.bytes, 1);
    return true;
}

static th_status copy(th_ref dst, th_ref src)
{
    legacy_span to, from;
    long count = dst.dtype == src.dtype ? legacy_span_of(&to, dst.tensor, dst.dtype) : 0;
    if (count > 0 && legacy_span_of(&from, src.tensor, dst.dtype) == count &&
        legacy_try_map((legacy_small_map){TH_SMALL_COPY, dst.dtype, count, to, from, to, 0}))
        return TH_OK;
    return try_small_copy(dst, src) ? TH_OK : copy_in_engine(dst, src);
}

static th_status clone(th_ref *made, th_tensor *src)
{
    TH_TRY(legacy_set_storage(made, NULL, 0, legacy_sizes_of(src)));
    th_status status = copy(*made, (th_ref){src, made->dtype});
    if (status != TH_OK) {
        th_tensor_release(made->tensor);
        made->tensor = NULL;
    }
    return status;
}

static bool is_contiguous(th_ref ref)
{
    th_view view;
    return !th_raise_if(th_tensor_read_fields(&view, ref)) && th_view_is_contiguous(&view);
}

static bool has_sizes(const th_tensor *tensor, const long *size, long rank)
{
    return THSize_isSameSizeAs(tensor->size, tensor->nDimension, size, rank);
}

static bool is_set_to(const th_tensor *a, const th_tensor *b)
{
    return a->storage && a->storage == b->storage && a->storageOffset == b->storageOffset &&
           has_sizes(a, b->size, b->nDimension) &&
           THSize_isSameSizeAs(a->stride, a->nDimension, b->stride, b->nDimension);
}

static THDescBuff describe(th_ref ref)
{
    char open[TH_DESC_BUFF_LEN];
    snprintf(open, sizeof open, "torch.%sTensor of size ", th_dtypes[ref.dtype].legacy_name);
    return th_format_longs(open, ref.tensor->size, ref.tensor->nDimension, 1, "x", "");
}

static th_status locate(char **element, th_ref ref, legacy_shape at)
{
    th_view view;
    TH_TRY(th_tensor_read_fields(&view, ref));
    if (ref.tensor->nDimension != at.rank)
        return th_fail_argument(1, TH_EINDEX, "got %ld indices for a %dD tensor", at.rank,
                                ref.tensor->nDimension);
    TH_TRY(th_view_check_on_host(&view));
    for (int d = 0; d < view.rank; d++) {
        if (at.size[d] < 0 || at.size[d] >= view.dim[d].size)
            return th_fail_argument(2, TH_EINDEX,
                                    "index %ld is out of range for dimension %d of size %s",
                                    at.size[d], d + 1, legacy_size_text(&view).str);
        view.offset += at.size[d] * view.dim[d].stride;
    }
    *element = th_view_data(&view);
    return TH_OK;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_access.h"
#include <TH/THGenerateStoredTypes.h>

#define TH_GENERIC_FILE "legacy/generic/tensor_shaping.h"
#include <TH/THGenerateStoredTypes.h>

#define TH_GENERIC_FILE "legacy/generic/tensor_copy.h"
#include <TH/THGenerateStoredTypes.h>
