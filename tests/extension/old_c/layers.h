#ifndef LAYERS_H
#define LAYERS_H
#include "types.h"
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

// int commented_out(void);
int scale(THFloatTensor *out, /* resized; (may be x) */ THFloatTensor *x, scalar factor);
TH_API void poke(THFloatTensor *x, long index, float value);
extern double total(const THFloatTensor *__restrict x);
long rows(THFloatTensor *x);
void resize_then_fail(THFloatTensor *x, int how);
void resize(THFloatTensor *x, long count);
bool same(THFloatTensor *a, THFloatTensor *b);

THFloatTensor *itself(THFloatTensor *x);
THFloatTensor *THFloatTensor_newContiguous(THFloatTensor *x);
THFloatTensor *THFloatTensor_newNarrow(THFloatTensor *, int, long, long);
THFloatStorage *THFloatTensor_storage(const THFloatTensor *x);
THFloatStorage *retained_storage(THFloatTensor *x);
THFloatStorage *share_and_lend(THFloatTensor *a, THFloatTensor *b);
THFloatStorage *grow(THFloatStorage *storage, ptrdiff_t size);
THGenerator *seeded(unsigned long seed);
unsigned long THRandom_random(THGenerator *generator);

const char *pick(which choice, const char *first, char *second);
range widen(range given, char by, const int *extra);
int step();
int holds_the_gil(int (*check)(void));
int log_line(const char *format, ...);

#ifdef WITH_CUDA
int scale_cuda(THCudaTensor *x);
#endif

#define TH_GENERIC_FILE "generic.h"
#include <TH/THGenerateFloatTypes.h>

#ifdef __cplusplus
}
#endif
#endif
