#include "ops/sort/kernels/rank_sort.h"

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* A comparison gives -1 in the lanes where it holds. */
#define DEFINE_RANKING(word)                                                                       \
    static void rank_##word(uint8_t *positions, const word *keys, long length)                     \
    {                                                                                              \
        typedef word vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(word))));     \
        enum { LANES = VECTOR_BYTES / sizeof(word), PITCH = TH_RANKED_LINES / LANES };             \
        word ranks[TH_LONGEST_RANKED * TH_RANKED_LINES];                                           \
        const vector *rows = (const vector *)keys;                                                 \
        for (long i = 0; i < length; i++)                                                          \
            for (long part = 0; part < PITCH; part++) {                                            \
                vector key = rows[i * PITCH + part], rank = (vector){0} + (word)i;                 \
                for (long j = 0; j < i; j++)                                                       \
                    rank += rows[j * PITCH + part] > key;                                          \
                for (long j = i + 1; j < length; j++)                                              \
                    rank -= key > rows[j * PITCH + part];                                          \
                ((vector *)ranks)[i * PITCH + part] = rank * TH_RANKED_LINES;                      \
            }                                                                                      \
        for (long i = 0; i < length; i++)                                                          \
            for (long line = 0; line < TH_RANKED_LINES; line++)                                    \
                positions[ranks[i * TH_RANKED_LINES + line] + line] = i;                           \
    }

DEFINE_RANKING(int32_t)
DEFINE_RANKING(int64_t)

void TH_OWN(th_rank_columns)(long size, uint8_t *positions, const void *keys, long length)
{
    if (size == 4)
        rank_int32_t(positions, keys, length);
    else
        rank_int64_t(positions, keys, length);
}
