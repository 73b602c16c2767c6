void THTensor_(random)(THTensor *self, THGenerator *rng)
{
    th_raise_if(fill(REF(self), rng, TH_ANY_INTEGER, 0, 0));
}

void THTensor_(cappedRandom)(THTensor *self, THGenerator *rng, long max)
{
    th_raise_if(fill_between(REF(self), rng, 0, max, 1));
}

void THTensor_(clampedRandom)(THTensor *self, THGenerator *rng, long min, long max)
{
    th_raise_if(fill_between(REF(self), rng, min, max, 2));
}

void THTensor_(geometric)(THTensor *self, THGenerator *rng, double p)
{
    th_raise_if(fill(REF(self), rng, TH_GEOMETRIC, p, 0));
}

void THTensor_(bernoulli)(THTensor *self, THGenerator *rng, double p)
{
    th_raise_if(fill(REF(self), rng, TH_BERNOULLI, p, 0));
}

void THTensor_(bernoulli_FloatTensor)(THTensor *self, THGenerator *rng, THFloatTensor *p)
{
    th_raise_if(fill_each(REF(self), rng, TH_BERNOULLI, EACH(REF_OF(Float, p)), COMMON(0)));
}

void THTensor_(bernoulli_DoubleTensor)(THTensor *self, THGenerator *rng, THDoubleTensor *p)
{
    th_raise_if(fill_each(REF(self), rng, TH_BERNOULLI, EACH(REF_OF(Double, p)), COMMON(0)));
}

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)

void THTensor_(uniform)(THTensor *self, THGenerator *rng, double a, double b)
{
    th_raise_if(fill(REF(self), rng, TH_UNIFORM, a, b));
}

void THTensor_(normal)(THTensor *self, THGenerator *rng, double mean, double std)
{
    th_raise_if(fill(REF(self), rng, TH_NORMAL, mean, std));
}

void THTensor_(logNormal)(THTensor *self, THGenerator *rng, double mean, double std)
{
    th_raise_if(fill(REF(self), rng, TH_LOG_NORMAL, mean, std));
}

void THTensor_(exponential)(THTensor *self, THGenerator *rng, double lambda)
{
    th_raise_if(fill(REF(self), rng, TH_EXPONENTIAL, lambda, 0));
}

void THTensor_(cauchy)(THTensor *self, THGenerator *rng, double median, double sigma)
{
    th_raise_if(fill(REF(self), rng, TH_CAUCHY, median, sigma));
}

void THTensor_(normal_means)(THTensor *self, THGenerator *rng, THTensor *means, double stddev)
{
    th_raise_if(fill_each(REF(self), rng, TH_NORMAL, EACH(REF(means)), COMMON(stddev)));
}

void THTensor_(normal_stddevs)(THTensor *self, THGenerator *rng, double mean, THTensor *stddevs)
{
    th_raise_if(fill_each(REF(self), rng, TH_NORMAL, COMMON(mean), EACH(REF(stddevs))));
}

void THTensor_(normal_means_stddevs)(THTensor *self, THGenerator *rng, THTensor *means,
                                     THTensor *stddevs)
{
    th_raise_if(fill_each(REF(self), rng, TH_NORMAL, EACH(REF(means)), EACH(REF(stddevs))));
}

void THTensor_(multinomial)(THLongTensor *self, THGenerator *rng, THTensor *weights, int n_sample,
                            int with_replacement)
{
    th_raise_if(legacy_multinomial(LONG_REF(self), rng, REF(weights), n_sample, with_replacement));
}

void THTensor_(multinomialAliasSetup)(THTensor *weights, THLongTensor *alias, THTensor *threshold)
{
    th_raise_if(legacy_alias_setup(REF(weights), LONG_REF(alias), REF(threshold)));
}

void THTensor_(multinomialAliasDraw)(THLongTensor *self, THGenerator *rng, THLongTensor *alias,
                                     THTensor *threshold)
{
    th_raise_if(legacy_alias_draw(LONG_REF(self), rng, LONG_REF(alias), REF(threshold)));
}

#endif

#ifdef TH_REAL_IS_BYTE

void THTensor_(getRNGState)(THGenerator *rng, THTensor *self)
{
    th_raise_if(get_state(rng, REF(self)));
}

void THTensor_(setRNGState)(THGenerator *rng, THTensor *self)
{
    th_raise_if(set_state(rng, REF(self)));
}

#endif
