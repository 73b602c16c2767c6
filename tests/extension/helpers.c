/* Helpers in a file of their own, which includes TH's header first. */
#include <Python.h>
#include <TH/TH.h>
#include <pthread.h>
#include <pyth/helper.h>

void add_into(THFloatTensor *sum, THFloatTensor *x, int times)
{
    THArgCheck(times >= 0, 3, "%d%% is negative", times);
    TH_TENSOR_APPLY2(float, sum, float, x, *sum_data += times * *x_data;);
}

long count_lines(THFloatTensor *t, int dim)
{
    long count = 0;
    TH_TENSOR_DIM_APPLY(float, t, dim, {
        if (*t_data < 0) {
            THFree(TH_TENSOR_DIM_APPLY_counter);
            THError("line %ld starts below 0", count);
        }
        count++;
    });
    return count;
}

static void *largest(void *t)
{
    THFloatTensor_fill(t, THFloatTensor_maxall(t));
    return NULL;
}

void fill_with_largest_on_a_thread(THFloatTensor *t)
{
    pthread_t thread;
    pthread_create(&thread, NULL, largest, t);
    pthread_join(thread, NULL);
}
