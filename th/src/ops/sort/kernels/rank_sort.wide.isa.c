#include "ops/sort/kernels/rank_sort.h"

#include "simd/vector.h"

/* A comparison gives -1 in the lanes where it holds. */
#define DEFINE_RANK_SORT(T)                                                                        \
    static void rank_##T(uint8_t *indices, const T *keys, long length)                             \
    {                                                                                              \
        typedef TH_UNALIGNED_VECTOR(T, VECTOR_BYTES) row;                                          \
        enum { LANES = VECTOR_BYTES / sizeof(T), PITCH = TH_RANK_SORT_SLICES / LANES };            \
        T ranks[TH_RANK_SORT_MAX_LENGTH * TH_RANK_SORT_SLICES];                                    \
        const row *rows = (const row *)keys;                                                       \
        for (long i = 0; i < length; i++)                                                          \
            for (long part = 0; part < PITCH; part++) {                                            \
                row key = rows[i * PITCH + part], rank = (row){0} + (T)i;                          \
                for (long j = 0; j < i; j++)                                                       \
                    rank += rows[j * PITCH + part] > key;                                          \
                for (long j = i + 1; j < length; j++)                                              \
                    rank -= key > rows[j * PITCH + part];                                          \
                ((row *)ranks)[i * PITCH + part] = rank * TH_RANK_SORT_SLICES;                     \
            }                                                                                      \
        for (long i = 0; i < length; i++)                                                          \
            for (long column = 0; column < TH_RANK_SORT_SLICES; column++)                          \
                indices[ranks[i * TH_RANK_SORT_SLICES + column] + column] = i;                     \
    }

DEFINE_RANK_SORT(int32_t)
DEFINE_RANK_SORT(int64_t)

void TH_OWN(th_rank_sort)(long size, uint8_t *indices, const void *keys, long length)
{
    if (size == 4)
        rank_int32_t(indices, keys, length);
    else
        rank_int64_t(indices, keys, length);
}
