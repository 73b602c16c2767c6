/* THVector.h: untyped adapters here, casts in generic/vector.h. */
#include "kernels/move.h"
#include "legacy/pointwise.h"
#include "legacy/typed.h"

typedef enum { ARRAY, NUMBER } operand_kind;

static th_status check_arrays(const void *a, const void *b, ptrdiff_t count)
{
    return a && b ? TH_OK : th_fail(TH_EVALUE, "got NULL for an array of %td elements", count);
}

static void fill(th_dtype dtype, void *out, const void *value, ptrdiff_t count)
{
    if (count <= 0 || th_raise_if(check_arrays(out, value, count)))
        return;
    TH_WIDEST(th_fill)(th_item_size(dtype), out, value, count, NULL);
    th_note_bytes_written(out, count * th_item_size(dtype));
}

static void copy(th_dtype dtype, void *out, const void *x, ptrdiff_t count)
{
    if (count <= 0 || th_raise_if(check_arrays(out, x, count)))
        return;
    memmove(out, x, count * th_item_size(dtype));
    th_note_bytes_written(out, count * th_item_size(dtype));
}

static th_status combine(legacy_op op, th_dtype dtype, void *out, const void *x, const void *y,
                         operand_kind y_kind, const void *parameter, ptrdiff_t count)
{
    if (count <= 0)
        return TH_OK;
    TH_TRY(check_arrays(out, x && y ? x : NULL, count));
    th_storage storages[3];
    th_view views[3];
    legacy_over(&views[0], &storages[0], dtype, out, count);
    legacy_over(&views[1], &storages[1], dtype, x, count);
    legacy_over(&views[2], &storages[2], dtype, y, y_kind == ARRAY ? count : 1);
    views[2].rank = y_kind == ARRAY;
    TH_TRY(legacy_combine(op, &views[0], &views[1], &views[2], parameter));
    th_note_write(&views[0]);
    return TH_OK;
}

#define TH_GENERIC_FILE "legacy/generic/vector.h"
#include <TH/THGenerateAllTypes.h>
