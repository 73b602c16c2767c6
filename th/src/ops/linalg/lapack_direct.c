#include "ops/linalg/lapack_direct.h"

#include "base/memory.h"
#include "base/stack.h"
#include "ops/linalg/lapack_routines.h"

enum { MIN_THREADED_SIDE = 200 };

/* A routine ignores arguments past its own, and a string's length is passed as a pointer would be.
 * So one signature serves them all, padded with the length of a one-letter string. */
typedef void any_routine(TH_ADDRESSES_14, const void *, const void *);

static void *invoke(void *context)
{
    const th_direct_call *call = context;
    const void *a[16];
    for (int i = 0; i < 16; i++)
        a[i] = i < call->count ? call->arguments[i] : (void *)1;
    any_routine *routine;
    memcpy(&routine, (char *)th_blas_for(th_item_size(call->dtype), false) + call->routine,
           sizeof routine);
    routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
            a[14], a[15]);
    return NULL;
}

/* OpenBLAS threads getrf by the matrix's area, so a thin one can recurse as deeply as a square. */
static bool needs_large_stack(const th_direct_call *call)
{
    const int *m = call->arguments[0], *n = call->arguments[1];
    long side = TH_MIN_THREADED_LU;
    return call->side >= side ||
           (call->routine == offsetof(th_blas, getrf) && (long)*m * *n >= side * side);
}

th_status th_lapack_direct(const th_direct_call *call)
{
    TH_TRY(th_blas_open());
    bool threaded = call->side >= MIN_THREADED_SIDE;
    size_t stack = needs_large_stack(call) ? TH_THREADED_LU_STACK : 0;
    threaded ? th_blas_enter_threaded() : th_blas_enter();
    bool called = th_call_with_stack(stack, invoke, (void *)call);
    threaded ? th_blas_leave_threaded() : th_blas_leave();
    return called ? TH_OK
                  : th_fail(TH_ENOMEM, "cannot start a thread with %zu bytes of stack", stack);
}

th_status th_lapack_with_workspace(th_direct_call *call, int *info)
{
    th_element answer = {0};
    int lwork = TH_WORKSPACE_QUERY;
    const void **added = call->arguments + call->count;
    call->count += 3;
    added[0] = &answer, added[1] = &lwork, added[2] = info;
    TH_TRY(th_lapack_direct(call));
    if (*info != 0)
        return TH_OK;
    if ((lwork = th_lapack_lwork(call->dtype, &answer)) < 0)
        return th_fail(TH_EOVERFLOW,
                       "a dimension of size %ld is too large for LAPACK's 32-bit integers",
                       call->side);
    void *work;
    lwork = th_max(lwork, 1);
    TH_TRY(th_alloc_array(&work, lwork, th_item_size(call->dtype)));
    added[0] = work;
    th_status status = th_lapack_direct(call);
    th_free(work);
    return status;
}
