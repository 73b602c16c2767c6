/* Included once per arithmetic type by THTensor.h. Fills go in row-major index order, whatever the
 * strides, and check their parameters before the first draw. */

/* One 32-bit draw a value, so results stay within 2^32 of the lower bound. `max` is excluded. */
TH_API void THTensor_(random)(THTensor *self, THGenerator *rng);
TH_API void THTensor_(cappedRandom)(THTensor *self, THGenerator *rng, long max);
TH_API void THTensor_(clampedRandom)(THTensor *self, THGenerator *rng, long min, long max);

TH_API void THTensor_(geometric)(THTensor *self, THGenerator *rng, double p);
TH_API void THTensor_(bernoulli)(THTensor *self, THGenerator *rng, double p);
TH_API void THTensor_(bernoulli_FloatTensor)(THTensor *self, THGenerator *rng, THFloatTensor *p);
TH_API void THTensor_(bernoulli_DoubleTensor)(THTensor *self, THGenerator *rng, THDoubleTensor *p);

#if defined(TH_REAL_IS_FLOAT) || defined(TH_REAL_IS_DOUBLE)
TH_API void THTensor_(uniform)(THTensor *self, THGenerator *rng, double a, double b);
TH_API void THTensor_(normal)(THTensor *self, THGenerator *rng, double mean, double std);
TH_API void THTensor_(logNormal)(THTensor *self, THGenerator *rng, double mean, double std);
TH_API void THTensor_(exponential)(THTensor *self, THGenerator *rng, double lambda);
TH_API void THTensor_(cauchy)(THTensor *self, THGenerator *rng, double median, double sigma);

/* `self` takes the shape of the first tensor of parameters. */
TH_API void THTensor_(normal_means)(THTensor *self, THGenerator *rng, THTensor *means,
                                    double stddev);
TH_API void THTensor_(normal_stddevs)(THTensor *self, THGenerator *rng, double mean,
                                      THTensor *stddevs);
TH_API void THTensor_(normal_means_stddevs)(THTensor *self, THGenerator *rng, THTensor *means,
                                            THTensor *stddevs);

/* `weights` is one row or a matrix of rows. Categories count from 0, here and in alias tables. */
TH_API void THTensor_(multinomial)(THLongTensor *self, THGenerator *rng, THTensor *weights,
                                   int n_sample, int with_replacement);
TH_API void THTensor_(multinomialAliasSetup)(THTensor *weights, THLongTensor *alias,
                                             THTensor *threshold);
TH_API void THTensor_(multinomialAliasDraw)(THLongTensor *self, THGenerator *rng,
                                            THLongTensor *alias, THTensor *threshold);
#endif

#ifdef TH_REAL_IS_BYTE
/* The state is the bytes of the THGenerator. */
TH_API void THTensor_(getRNGState)(THGenerator *rng, THTensor *self);
TH_API void THTensor_(setRNGState)(THGenerator *rng, THTensor *self);
#endif
