/* Smooths a noisy signal through a view of overlapping windows. It needs libTH, and no Python. */
#include <TH/TH.h>

enum { LENGTH = 100000, WIDTH = 25 };

static double deviation(THFloatTensor *signal)
{
    double squares = 0;
    long length = THFloatTensor_size(signal, 0);
    for (long i = 0; i < length; i++)
        squares += pow(THFloatTensor_get1d(signal, i), 2);
    return sqrt(squares / length);
}

int main(void)
{
    THGenerator *rng = THGenerator_new();
    THRandom_manualSeed(rng, 7);
    THFloatTensor *noise = THFloatTensor_newWithSize1d(LENGTH);
    THFloatTensor_normal(noise, rng, 0, 1);

    THFloatTensor *windows = THFloatTensor_newUnfold(noise, 0, WIDTH, 1);
    THFloatTensor *smooth = THFloatTensor_newWithSize1d(windows->size[0]);
    for (long i = 0; i < windows->size[0]; i++) {
        float total = 0;
        for (long j = 0; j < WIDTH; j++)
            total += THFloatTensor_get2d(windows, i, j);
        THFloatTensor_set1d(smooth, i, total / WIDTH);
    }

    double gain = deviation(noise) / deviation(smooth);
    printf("windows %s cut the noise %.2f times; theory says %.2f\n",
           THFloatTensor_sizeDesc(windows).str, gain, sqrt(WIDTH));

    THFloatTensor_free(smooth);
    THFloatTensor_free(windows);
    THFloatTensor_free(noise);
    THGenerator_free(rng);
    return fabs(gain - sqrt(WIDTH)) < 0.25 ? EXIT_SUCCESS : EXIT_FAILURE;
}
