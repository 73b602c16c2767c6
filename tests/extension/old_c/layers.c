#include <TH.h>

#define DEFINING
#include "layers.h"

int scale(THFloatTensor *out, THFloatTensor *x, scalar factor)
{
    THArgCheck(factor != 0, 3, "a factor of %g", factor);
    THFloatTensor_resizeAs(out, x);
    TH_TENSOR_APPLY2(float, out, float, x, *out_data = *x_data * twice(factor) / 2;);
    return 1;
}

void poke(THFloatTensor *x, long index, float value)
{
    THFloatTensor_data(x)[index] = value;
}

double total(const THFloatTensor *x)
{
    const float *data = x->storage->data + x->storageOffset;
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < x->size[0]; i++)
        sum += data[i * x->stride[0]];
    return sum;
}

long rows(THFloatTensor *x)
{
    return x->size[0] + x->size[1] * (x->nDimension == 0);
}

void resize_then_fail(THFloatTensor *x, int how)
{
    poke(x, 0, -1);
    THFloatTensor_resize2d(x, 1, 1);
    if (how == 0)
        THError("gave up");
    if (how == 1)
        THAssert(how != 1);
    if (how == 2)
        THFloatTensor_size(x, 5);
    if (how == 3)
        exit(-1);
    poke(x, 0, -2);
}

void resize(THFloatTensor *x, long count)
{
    THFloatTensor_resize1d(x, count);
    for (long i = 0; i < count; i++)
        poke(x, i, 7);
}

bool same(THFloatTensor *a, THFloatTensor *b)
{
    return a == b;
}

THFloatTensor *itself(THFloatTensor *x)
{
    return x;
}

THFloatStorage *retained_storage(THFloatTensor *x)
{
    THFloatStorage_retain(x->storage);
    return x->storage;
}

THFloatStorage *share_and_lend(THFloatTensor *a, THFloatTensor *b)
{
    THFloatTensor_set(a, b);
    return a->storage;
}

THFloatStorage *grow(THFloatStorage *storage, ptrdiff_t size)
{
    THFloatStorage_resize(storage, size);
    for (ptrdiff_t i = 0; i < size; i++)
        storage->data[i] = i * STEP;
    return storage;
}

THGenerator *seeded(unsigned long seed)
{
    THGenerator *generator = THGenerator_new();
    THRandom_manualSeed(generator, seed);
    return generator;
}

const char *pick(which choice, const char *first, char *second)
{
    return choice == FIRST ? first : second;
}

range widen(range given, char by, const int *extra)
{
    return (range){given.low - by, given.high + by + *extra};
}

/* libc has a function of this name too. */
int step()
{
    return STEP;
}

int holds_the_gil(int (*check)(void))
{
    return check();
}
