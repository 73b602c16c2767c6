/* THLapack.h: each function passes its arguments straight on, in generic/lapack.h. */
#include "core/write_tracking.h"
#include "legacy/typed.h"
#include "ops/linalg/lapack_direct.h"

/* A column-major array that a routine writes. */
typedef struct {
    const void *data;
    th_dtype dtype;
    long rows, columns, lead;
} output;

#define MATRIX(array, rows, columns, lead)                                                         \
    {array, _Generic(*array, int: TH_Int, default: DTYPE), rows, columns, lead}
#define VECTOR(array, count) MATRIX(array, count, 1, 0)
#define WRITES(...) ((output[]){__VA_ARGS__, {.dtype = TH_DTYPE_COUNT}})

/* A routine that refuses an argument writes only `info`, and one that is asked how much workspace
 * it needs writes only the answer too. */
static void pass(const th_direct_call *call, const output *outputs, const void *work, int lwork,
                 const int *info)
{
    if (th_raise_if(th_lapack_direct(call)) || !th_is_tracking())
        return;
    th_track_bytes_written(info, sizeof *info);
    if (*info < 0)
        return;
    th_track_bytes_written(work, labs(lwork) * th_item_size(call->dtype));
    for (const output *out = outputs; out->dtype != TH_DTYPE_COUNT && lwork >= 0; out++)
        th_track_strided_write(out->data, out->dtype, (th_dim){out->rows, 1},
                               (th_dim){out->columns, out->lead});
}

static bool is_one_of(char option, const char *letters)
{
    return option && strchr(letters, option);
}

/* How many rows or columns of singular vectors an option asks for. */
static int kept_by(char job, int all, int some)
{
    return is_one_of(job, "Aa") ? all : is_one_of(job, "Ss") ? some : 0;
}

#define PASS(side, outputs, ...)                                                                   \
    pass(TH_DIRECT_CALL(DTYPE, side, __VA_ARGS__, info), outputs, NULL, 0, info)
#define PASS_WORK(side, outputs, ...)                                                              \
    pass(TH_DIRECT_CALL(DTYPE, side, __VA_ARGS__, work, &lwork, info), outputs, work, lwork, info)

#define TH_GENERIC_FILE "legacy/generic/lapack.h"
#include <TH/THGenerateFloatTypes.h>
