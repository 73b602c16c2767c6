/* The engine's matmul and LAPACK, from a program without Python. */
#include <math.h>

#include "base/threads.h"
#include "core/element.h"
#include "harness/harness.h"
#include "ops/linalg/lapack.h"
#include "ops/linalg/matmul.h"

static char *location(const th_view *view, long row, long column)
{
    long place = row * view->dim[0].stride + column * view->dim[1].stride;
    return th_view_data(view) + place * th_item_size(view->dtype);
}

static double at(const th_view *view, long row, long column)
{
    return th_load_double(view->dtype, location(view, row, column));
}

enum { BY_ROWS, BY_COLUMNS, WITH_GAPS, LAYOUTS };

/* Of small integers, in a storage that ends with its last element. */
static void new_matrix(th_view *view, th_dtype dtype, long rows, long columns, int layout)
{
    long gap = layout == WITH_GAPS ? 2 : 1;
    th_view_init(view, dtype, NULL);
    CHECK(th_storage_new(&view->storage, dtype, (rows * columns - 1) * gap + 1) == TH_OK);
    view->rank = 2;
    view->dim[0] = (th_dim){rows, layout == BY_COLUMNS ? 1 : columns * gap};
    view->dim[1] = (th_dim){columns, layout == BY_COLUMNS ? rows : gap};
    for (long i = 0; i < rows * columns; i++)
        th_convert_element(dtype, location(view, i / columns, i % columns), TH_Long,
                           &(long){i % 7 - 3});
}

static void check_matmul(th_dtype to, th_dtype from, const long *sizes, int layouts)
{
    long m = sizes[0], k = sizes[1], n = sizes[2];
    th_view dst, left, right;
    new_matrix(&dst, to, m, n, layouts % LAYOUTS);
    new_matrix(&left, from, m, k, layouts / LAYOUTS % LAYOUTS);
    new_matrix(&right, from, k, n, layouts / LAYOUTS / LAYOUTS % LAYOUTS);
    th_element two = th_is_floating(to) ? (th_element){.floating = 2} : (th_element){.integer = 2};
    CHECK(th_matmul(&dst, &(th_matmul_args){&left, &right, &dst, two, two, false}) == TH_OK);
    for (long i = m * n - 1; i >= 0; i -= 1 + m * n / 50) {
        double sum = i % 7 - 3;
        for (long p = 0; p < k; p++)
            sum += at(&left, i / n, p) * at(&right, p, i % n);
        CHECK_EQUAL(at(&dst, i / n, i % n), to == TH_Short ? (short)(long)(2 * sum) : 2 * sum);
    }
    th_storage_release(dst.storage);
    th_storage_release(left.storage);
    th_storage_release(right.storage);
}

TEST(every_path_stays_inside_its_operands)
{
    long sizes[][3] = {{1, 1, 1},     {5, 3, 21},   {37, 1, 39},   {1, 70, 530},   {530, 70, 1},
                       {2, 17000, 3}, {3, 90, 600}, {40, 3, 3100}, {101, 270, 263}};
    th_dtype types[][2] = {
        {TH_Float, TH_Float}, {TH_Double, TH_Half}, {TH_Short, TH_Short}, {TH_Long, TH_Char}};
    th_set_thread_count(3);
    for (long t = 0, layouts = 0; t < COUNT(types); t++)
        for (long s = 0; s < COUNT(sizes); s++)
            for (int turn = 0; turn < 3; turn++)
                check_matmul(types[t][0], types[t][1], sizes[s], layouts += 5);
}

static void *multiply_floats(void *unused)
{
    for (int layouts = 0; layouts < 4; layouts++)
        check_matmul(TH_Float, TH_Float, LONGS(60, 50, 70), layouts);
    return unused;
}

TEST(threads_may_race_to_open_blas)
{
    run_on_threads(4, multiply_floats, NULL);
}

TEST(lapack_inverts_on_either_side_of_the_small_sizes)
{
    for (long n = 1; n < 12; n++) {
        th_view a, inverse;
        new_matrix(&a, TH_Double, n, n, BY_ROWS);
        new_matrix(&inverse, TH_Double, n, n, BY_ROWS);
        for (long i = 0; i < n; i++)
            *(double *)location(&a, i, n - 1 - i) = *(double *)location(&inverse, i, n - 1 - i) =
                50;
        th_lapack_job job = {.routine = TH_INVERSE, .operands = {&inverse}};
        CHECK(th_lapack_run(&job) == TH_OK && job.failed == -1);
        for (long i = 0; i < n * n; i++) {
            double sum = 0;
            for (long p = 0; p < n; p++)
                sum += at(&a, i / n, p) * at(&inverse, p, i % n);
            CHECK(fabs(sum - (i / n == i % n)) < 1e-14);
        }
        th_storage_release(a.storage);
        th_storage_release(inverse.storage);
    }
}
