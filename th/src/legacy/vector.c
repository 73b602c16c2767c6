/* THVector.h: untyped adapters here, casts in generic/vector.h. */
#include "legacy/pointwise.h"
#include "legacy/typed.h"
#include "ops/copy/kernels/move.h"

#define ENGINE_ROW(op, SHORT, takes_number) [TH_SHORT_##SHORT] = {LEGACY_##op, takes_number},
static const struct {
    legacy_op op;
    bool takes_number;
} in_engine[TH_SHORT_OPS] = {LEGACY_SHORT_OPS(ENGINE_ROW)};

static TH_NOINLINE th_status run_in_engine(legacy_short_map call)
{
    if (call.count <= 0)
        return TH_OK;
    if (!call.out.data || !call.a.data || !call.b.data)
        return th_fail(TH_EVALUE, "got NULL for an array of %ld elements", call.count);
    th_storage storages[3];
    th_view out, a, b;
    long size = th_item_size(call.dtype);
    legacy_over(&out, &storages[0], call.dtype, call.out.data, call.count);
    legacy_over(&a, &storages[1], call.dtype, call.a.data, call.count);
    if (in_engine[call.op].takes_number)
        legacy_number(&b, &storages[2], call.dtype, &call.number);
    else
        legacy_over(&b, &storages[2], call.dtype, call.b.data, call.count);
    if (call.op == TH_SHORT_FILL)
        TH_WIDEST(th_fill)(size, call.out.data, &call.number, call.count, NULL);
    else if (call.op == TH_SHORT_COPY)
        memmove(call.out.data, call.a.data, call.count * size);
    else
        TH_TRY(legacy_combine(in_engine[call.op].op, &out, &a, &b, &call.number));
    th_note_write(&out);
    return TH_OK;
}

#define CALL(op, dtype)                                                                            \
    ((legacy_short_map){op, dtype, count, LEGACY_DENSE(out), LEGACY_DENSE(a), LEGACY_DENSE(b),     \
                        number})

/* Its arguments all fit in registers, so that the entry points need no stack frame. */
static TH_NOINLINE void map_with_care(void *out, const void *a, const void *b, long count,
                                      int64_t number, int kind)
{
    if (!legacy_try_map(CALL(kind % TH_SHORT_OPS, kind / TH_SHORT_OPS)))
        th_raise_if(run_in_engine(CALL(kind % TH_SHORT_OPS, kind / TH_SHORT_OPS)));
}

TH_INLINE void map(th_short_op op, th_dtype dtype, void *out, const void *a, const void *b,
                   long count, int64_t number)
{
    if (op == TH_SHORT_COPY && count > 0 && out && a && !th_is_watching())
        memmove(out, a, count * th_item_size(dtype));
    else if (op != TH_SHORT_COPY && !th_is_watching() && legacy_can_map(CALL(op, dtype)))
        legacy_map(CALL(op, dtype));
    else
        map_with_care(out, a, b, count, number, dtype * TH_SHORT_OPS + op);
}

#define TH_GENERIC_FILE "legacy/generic/vector.h"
#include <TH/THGenerateAllTypes.h>
