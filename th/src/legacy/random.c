/* THRandom.h. */
#include "legacy/random.h"

#include "base/memory.h"
#include "base/raise.h"
#include "ops/random/mt19937.h"
#include "ops/random/sampling.h"

static th_status require(bool holds, int argument, const char *rule, double value)
{
    return holds ? TH_OK : th_fail_argument(argument, TH_EVALUE, "%s, got %g", rule, value);
}

th_status legacy_check_parameters(th_distribution distribution, double a, double b)
{
    TH_TRY(require(!isnan(a), 1, "a distribution's parameters must be numbers", a));
    TH_TRY(require(!isnan(b), 2, "a distribution's parameters must be numbers", b));
    switch (distribution) {
    case TH_NORMAL:
    case TH_LOG_NORMAL: return require(b > 0, 2, "the standard deviation must be above 0", b);
    case TH_CAUCHY: return require(b > 0, 2, "sigma must be above 0", b);
    case TH_EXPONENTIAL: return require(a > 0, 1, "the rate must be above 0", a);
    case TH_GEOMETRIC: return require(a > 0 && a < 1, 1, "p must be above 0 and below 1", a);
    case TH_BERNOULLI: return require(a >= 0 && a <= 1, 1, "p must be from 0 to 1", a);
    case TH_UNIFORM:
    case TH_INTEGER:
    case TH_ANY_INTEGER: break;
    }
    return TH_OK;
}

THGenerator *THGenerator_new(void)
{
    unsigned long seed;
    THGenerator *rng;
    if (th_raise_if(th_entropy(&seed)) || th_raise_if(th_alloc(&rng, sizeof *rng)))
        return NULL;
    th_seed(rng, seed);
    return rng;
}

THGenerator *THGenerator_copy(THGenerator *self, THGenerator *from)
{
    return memmove(self, from, sizeof *self);
}

void THGenerator_free(THGenerator *rng)
{
    th_free(rng);
}

int THGenerator_isValid(THGenerator *rng)
{
    return th_check_generator(rng) == TH_OK;
}

unsigned long THRandom_seed(THGenerator *rng)
{
    unsigned long seed;
    if (th_raise_if(th_entropy(&seed)))
        return 0;
    th_seed(rng, seed);
    return seed;
}

void THRandom_manualSeed(THGenerator *rng, unsigned long seed)
{
    th_seed(rng, seed);
}

unsigned long THRandom_initialSeed(THGenerator *rng)
{
    return rng->the_initial_seed;
}

unsigned long THRandom_random(THGenerator *rng)
{
    return th_draw(rng);
}

static double draw(THGenerator *rng, th_distribution distribution, double a, double b)
{
    return th_raise_if(legacy_check_parameters(distribution, a, b))
               ? 0
               : th_torch7_value(rng, distribution, a, b);
}

double THRandom_uniform(THGenerator *rng, double a, double b)
{
    return draw(rng, TH_UNIFORM, a, b);
}

double THRandom_normal(THGenerator *rng, double mean, double std)
{
    return draw(rng, TH_NORMAL, mean, std);
}

double THRandom_logNormal(THGenerator *rng, double mean, double std)
{
    return draw(rng, TH_LOG_NORMAL, mean, std);
}

double THRandom_exponential(THGenerator *rng, double lambda)
{
    return draw(rng, TH_EXPONENTIAL, lambda, 0);
}

double THRandom_cauchy(THGenerator *rng, double median, double sigma)
{
    return draw(rng, TH_CAUCHY, median, sigma);
}

int THRandom_geometric(THGenerator *rng, double p)
{
    return draw(rng, TH_GEOMETRIC, p, 0);
}

int THRandom_bernoulli(THGenerator *rng, double p)
{
    return draw(rng, TH_BERNOULLI, p, 0);
}
