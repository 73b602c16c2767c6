/* Torch7's random stream. Use a generator from one thread at a time. */
#ifndef TH_RANDOM_H
#define TH_RANDOM_H

#include "THGeneral.h"

#define _MERSENNE_STATE_N 624
#define _MERSENNE_STATE_M 397

#define torch_Generator "torch.Generator"

typedef struct THGenerator {
    unsigned long the_initial_seed;
    int left; /* one more than the draws that remain in `state` */
    int seeded;
    unsigned long next;
    unsigned long state[_MERSENNE_STATE_N];
    /* Normals come in pairs. The spare one is normal_rho * sin(2 pi normal_x). */
    double normal_x;
    double normal_y;
    double normal_rho;
    int normal_is_valid;
} THGenerator;

/* A new generator is seeded from the operating system. */
TH_API THGenerator *THGenerator_new(void);
TH_API THGenerator *THGenerator_copy(THGenerator *self, THGenerator *from);
TH_API void THGenerator_free(THGenerator *rng);
TH_API int THGenerator_isValid(THGenerator *rng);

TH_API unsigned long THRandom_seed(THGenerator *rng);
/* The stream depends on the low 32 bits of the seed alone. */
TH_API void THRandom_manualSeed(THGenerator *rng, unsigned long seed);
TH_API unsigned long THRandom_initialSeed(THGenerator *rng);

/* 32 random bits. */
TH_API unsigned long THRandom_random(THGenerator *rng);
TH_API double THRandom_uniform(THGenerator *rng, double a, double b);
TH_API double THRandom_normal(THGenerator *rng, double mean, double std);
TH_API double THRandom_logNormal(THGenerator *rng, double mean, double std);
TH_API double THRandom_exponential(THGenerator *rng, double lambda);
TH_API double THRandom_cauchy(THGenerator *rng, double median, double sigma);
/* Trials up to the first success, where `p` is the chance of *failure*. */
TH_API int THRandom_geometric(THGenerator *rng, double p);
TH_API int THRandom_bernoulli(THGenerator *rng, double p);

#endif
