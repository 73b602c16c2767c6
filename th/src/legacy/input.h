/* The inputs of Torch7's maths, and the temporaries made from them. */
#pragma once

#include "base/memory.h"
#include "core/element.h"
#include "core/tensor.h"
#include "legacy/size.h"

static inline th_status legacy_check_dim(const th_tensor *tensor, int dim, int argument)
{
    if (dim < 0 || dim >= tensor->nDimension)
        return th_fail_argument(argument, TH_EINDEX,
                                "dimension %ld is out of range for a %dD tensor", dim + 1L,
                                tensor->nDimension);
    return TH_OK;
}

/* A tensor as Torch7 sees it, with its bounds checked. NULL is an error. */
th_status legacy_read(th_view *view, th_ref ref);
/* The same, for one that must have `dim`, or exactly `rank` dimensions. */
th_status legacy_read_along(th_view *view, th_ref ref, int dim, int argument);
th_status legacy_read_ranked(th_view *view, th_ref ref, int rank, const char *name, int argument);

static inline void legacy_free_buffer(void *pointer)
{
    th_free(*(void **)pointer);
}

/* A pointer to a heap block, which is freed with the variable. */
#define LEGACY_BUFFER(type, name) __attribute__((cleanup(legacy_free_buffer))) type *name = NULL

/* A view that may have memory of its own, which is freed with the variable. */
typedef struct {
    th_view view;
    th_storage storage;
} legacy_temporary;

static inline void legacy_free_temporary(legacy_temporary *temporary)
{
    if (temporary->storage.data)
        th_free(temporary->storage.data);
}

#define LEGACY_TEMPORARY(name)                                                                     \
    __attribute__((cleanup(legacy_free_temporary))) legacy_temporary name;                         \
    name.storage.data = NULL

/* Gives the view, which has its type and dimensions, uninitialized memory. */
th_status legacy_allocate(legacy_temporary *temporary);

/* The same, with the type and sizes of `model`, in row-major order. */
th_status legacy_allocate_like(legacy_temporary *temporary, const th_view *model);

/* Replaces an input with a contiguous copy of itself, as `dtype`. */
th_status legacy_make_dense(legacy_temporary *input, th_dtype dtype);

/* Gives an input the sizes of `shape`, through a copy if its strides do not allow that. Its
 * elements keep their row-major order, and their count must not change. */
th_status legacy_reshape(legacy_temporary *input, const th_view *shape);

/* Row-major shapes, at offset 0. */
th_status legacy_pack(th_view *shape);
void legacy_sized(th_view *shape, th_dtype dtype, int rank, const long *sizes);
#define LEGACY_SIZED(shape, dtype, ...)                                                            \
    legacy_sized(shape, dtype, sizeof((long[]){__VA_ARGS__}) / sizeof(long), (long[]){__VA_ARGS__})
/* That of `src` with another size along `dim`; a size of 0 drops it. */
th_status legacy_shape_along(th_view *shape, const th_view *src, int dim, long size);

/* Wraps one element as a 0-dim view. */
static inline void legacy_wrap_scalar(th_view *view, th_storage *storage, th_dtype dtype,
                                      const void *number)
{
    *storage = th_storage_wrap(number, 1);
    th_view_init(view, dtype, storage);
}

/* The type of `accreal`. */
TH_INLINE th_dtype legacy_accumulator(th_dtype dtype)
{
    return th_is_floating(dtype) ? TH_Double : TH_Long;
}

/* An element as that type, which is how matmul takes alpha and beta. NULL gives 1. */
TH_INLINE th_element legacy_widened(th_dtype dtype, const void *number)
{
    th_element wide;
    th_convert_element(legacy_accumulator(dtype), &wide, number ? dtype : TH_Long,
                       number ? number : &(long){1});
    return wide;
}
