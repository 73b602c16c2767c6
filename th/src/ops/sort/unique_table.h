/* Counts keys in a small hash table, which beats sorting when few are distinct, as labels are. */
#pragma once

#include "ops/sort/key_reader.h"

enum { TH_KEY_SLOT_BITS = 12, TH_MAX_HASHED_KEYS = 1024 };

typedef struct {
    int64_t key;
    long number; /* its count, and later its rank from 1. 0 in a free slot */
} th_key_slot;

typedef struct {
    th_key_slot slots[1 << TH_KEY_SLOT_BITS];
    int64_t keys[TH_MAX_HASHED_KEYS]; /* the distinct ones, sorted, each of th_key_size bytes */
    long count;
} th_key_table;

/* Gives up, with false, at a NaN, too many keys or too many collisions. Counts are right only if
 * `with_counts`. */
bool th_fill_key_table(th_key_table *table, const th_elements *src, bool with_counts);

/* Writes each distinct key's count, and each element's index among them. Either may be NULL. */
void th_write_counts_and_inverse(th_key_table *table, int64_t *counts, int64_t *inverse,
                                 const th_elements *src);
