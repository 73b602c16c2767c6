/* The matrix exponential, by scaling and squaring a Taylor polynomial. The polynomial is evaluated
 * as Paterson and Stockmeyer do. As in Al-Mohy and Higham, the norms of the powers decide the
 * scaling, since they are often far below the powers of the norm. */
#include "ops/linalg/kernels/matrix_sums.h"
#include "ops/linalg/lapack_routines.h"
#include "ops/linalg/matmul_job.h"

enum { POWERS = 4, MAX_DEGREE = 16 };

/* result = left * right, or that added to it. */
static void multiply(const th_lapack_call *call, char *result, char *left, char *right, bool adds)
{
    static const th_axis once = {.size = 1};
    long n = call->operand[0].rows;
    th_gemm_block block = {call->dtype,
                           n,
                           n,
                           n,
                           {{result, n, 1}, {left, n, 1}, {right, n, 1}, {result, n, 1}},
                           adds,
                           .alpha.parts = {1, 0},
                           .beta.parts = {1, 0}};
    if (th_suits_blas(&block))
        th_blas_gemm(&block);
    else
        TH_WIDEST(th_gemm_batched)(&block, &once);
}

/* The least degree whose truncation error is below a rounding, and the squarings that it needs. */
static int choose_degree(const th_lapack_call *call, double norm, int *squarings)
{
    int degree = is_single(call) || norm < 0.05 ? 8 : norm < 0.3 ? 12 : MAX_DEGREE;
    frexp(norm / (is_single(call) ? 0.58 : 0.78), squarings);
    *squarings = th_max(*squarings, 0);
    return degree;
}

/* Leaves exp(A) - I in `sum`, and may swap that with `spare`. */
static void evaluate_taylor(const th_lapack_call *call, char *const *powers, int degree, char **sum,
                            char **spare)
{
    long n = call->operand[0].rows;
    double terms[MAX_DEGREE + 1] = {0, 1};
    for (int i = 2; i <= degree; i++)
        terms[i] = terms[i - 1] / i;
    for (int first = degree - POWERS; first >= 0; first -= POWERS) {
        bool is_highest = first + POWERS == degree;
        TH_BEST(th_sum_matrices)(call->dtype, n, *spare, powers, terms + first,
                                 is_highest ? POWERS : POWERS - 1);
        if (!is_highest)
            multiply(call, *spare, *sum, powers[POWERS - 1], true);
        char *newer = *spare;
        *spare = *sum;
        *sum = newer;
    }
}

/* Adding the identity would round away what is small beside it. So each of its ones is held apart
 * until that diagonal element shrinks below a half, or until `all` are wanted. */
static void add_ones(const th_lapack_call *call, char *rest, int *is_apart, bool all)
{
    long n = call->operand[0].rows;
    for (long i = 0; i < n; i++, rest += (n + 1) * call->item_size) {
        double value = load_part(call, rest, 0);
        if (is_apart[i] && (all || value < -0.5)) {
            store_part(call, rest, 0, value + 1);
            is_apart[i] = false;
        }
    }
}

int th_lapack_exponential(const th_lapack_call *call)
{
    long n = call->operand[0].rows, bytes = n * n * call->item_size;
    if (is_query(call)) {
        store(call, call->work, (double)POWERS * n * n);
        return 0;
    }
    char *work = call->work, *result = call->operand[1].data, *sum = work + 3 * bytes,
         *spare = result;
    char *powers[POWERS] = {call->operand[0].data, work, work + bytes, work + 2 * bytes};
    th_dtype dtype = call->dtype;
    int early = 0, late, *is_apart = call->iwork;

    /* A first scaling keeps the powers in range. */
    double norm = TH_BEST(th_matrix_norm)(dtype, n, powers[0], 0x1p-32);
    if (!isfinite(norm)) {
        memset(result, 0xFF, bytes); /* NaN */
        return 0;
    }
    double limit = is_single(call) ? 0x1p-2 : 0x1p218;
    if (norm > limit) {
        frexp(norm / limit, &early);
        TH_BEST(th_scale_matrix)(dtype, n, powers[0], ldexp(1, -early));
    }
    multiply(call, powers[1], powers[0], powers[0], false);
    multiply(call, powers[2], powers[1], powers[0], false);
    multiply(call, powers[3], powers[1], powers[1], false);
    norm = fmax(cbrt(TH_BEST(th_matrix_norm)(dtype, n, powers[2], 1)),
                sqrt(sqrt(TH_BEST(th_matrix_norm)(dtype, n, powers[3], 1))));
    int degree = choose_degree(call, norm, &late);
    double halved = ldexp(1, -late), factor = halved;
    for (int i = 0; i < POWERS && late > 0; i++, factor *= halved)
        TH_BEST(th_scale_matrix)(dtype, n, powers[i], factor);

    evaluate_taylor(call, powers, degree, &sum, &spare);
    for (long i = 0; i < n; i++)
        is_apart[i] = true;
    for (int i = 0; i < early + late; i++) {
        add_ones(call, sum, is_apart, false);
        TH_BEST(th_cross_terms)(dtype, n, spare, sum, is_apart);
        multiply(call, spare, sum, sum, true);
        char *newer = spare;
        spare = sum;
        sum = newer;
    }
    add_ones(call, sum, is_apart, true);
    if (sum != result)
        memcpy(result, sum, bytes);
    return 0;
}
