/* THVector.h: untyped adapters here, casts in generic/vector.h. */
#include "legacy/pointwise.h"
#include "legacy/typed.h"
#include "ops/copy/kernels/move.h"

#define ENGINE_ROW(op, SMALL, takes_scalar) [TH_SMALL_##SMALL] = {LEGACY_##op, takes_scalar},
static const struct {
    legacy_op op;
    bool takes_scalar;
} in_engine[TH_SMALL_OPS] = {LEGACY_SMALL_OPS(ENGINE_ROW)};

static TH_NOINLINE th_status run_in_engine(legacy_small_map call)
{
    if (call.count <= 0)
        return TH_OK;
    if (!call.out.data || !call.a.data || !call.b.data)
        return th_fail(TH_EVALUE, "got NULL for an array of %ld elements", call.count);
    th_view out, a, b;
    th_storage out_array = th_storage_wrap(call.out.data, call.count),
               a_array = th_storage_wrap(call.a.data, call.count),
               b_array = th_storage_wrap(call.b.data, call.count);
    long size = th_item_size(call.dtype);
    th_view_of_storage(&out, call.dtype, &out_array);
    th_view_of_storage(&a, call.dtype, &a_array);
    th_view_of_storage(&b, call.dtype, &b_array);
    if (in_engine[call.op].takes_scalar)
        legacy_wrap_scalar(&b, &b_array, call.dtype, &call.number);
    if (call.op == TH_SMALL_FILL)
        TH_WIDEST(th_fill)(size, call.out.data, &call.number, call.count, NULL);
    else if (call.op == TH_SMALL_COPY)
        memmove(call.out.data, call.a.data, call.count * size);
    else
        TH_TRY(legacy_binary_op(in_engine[call.op].op, &out, &a, &b, &call.number));
    th_track_write(&out);
    return TH_OK;
}

#define CALL(op, dtype)                                                                            \
    ((legacy_small_map){op, dtype, count, LEGACY_DENSE(out), LEGACY_DENSE(a), LEGACY_DENSE(b),     \
                        number})

/* Its arguments all fit in registers, so that the entry points need no stack frame. */
static TH_NOINLINE void map_general(void *out, const void *a, const void *b, long count,
                                    int64_t number, int kind)
{
    if (!legacy_try_map(CALL(kind % TH_SMALL_OPS, kind / TH_SMALL_OPS)))
        th_raise_if(run_in_engine(CALL(kind % TH_SMALL_OPS, kind / TH_SMALL_OPS)));
}

TH_INLINE void map(th_small_op op, th_dtype dtype, void *out, const void *a, const void *b,
                   long count, int64_t number)
{
    if (op == TH_SMALL_COPY && count > 0 && out && a && !th_is_tracking())
        memmove(out, a, count * th_item_size(dtype));
    else if (op != TH_SMALL_COPY && !th_is_tracking() && legacy_can_map(CALL(op, dtype)))
        legacy_map(CALL(op, dtype));
    else
        map_general(out, a, b, count, number, dtype * TH_SMALL_OPS + op);
}

#define TH_GENERIC_FILE "legacy/generic/vector.h"
#include <TH/THGenerateAllTypes.h>
