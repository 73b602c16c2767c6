#include "ops/sort/unique_table.h"

enum { SLOT_MASK = (1 << TH_KEY_SLOT_BITS) - 1, MAX_PROBES = 16 };

static inline long hash(int64_t key)
{
    return (uint64_t)key * 0x9E3779B97F4A7C15UL >> (64 - TH_KEY_SLOT_BITS);
}

/* The key's slot, or a free one for it, or NULL. */
static th_key_slot *probe(th_key_table *table, int64_t key)
{
    for (long step = 0; step < MAX_PROBES; step++) {
        th_key_slot *slot = &table->slots[(hash(key) + step) & SLOT_MASK];
        if (slot->key == key || slot->number == 0)
            return slot;
    }
    return NULL;
}

/* Goes through the keys from `i` on, up to the first that is not in the slot of its hash. */
TH_INLINE long count_hits(long size, th_key_table *table, const void *keys, long i, long count,
                          bool with_counts)
{
#pragma GCC unroll 4
    for (; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        th_key_slot *slot = &table->slots[hash(key)];
        if (slot->key != key)
            break;
        if (with_counts)
            slot->number++;
    }
    return i;
}

TH_INLINE bool count_block(long size, th_key_table *table, const void *keys, long count,
                           bool with_counts)
{
    for (long i = 0;; i++) {
        i = with_counts ? count_hits(size, table, keys, i, count, true)
                        : count_hits(size, table, keys, i, count, false);
        if (i == count)
            return true;
        int64_t key = th_key_at(size, keys, i);
        th_key_slot *slot = probe(table, key);
        if (!slot || (slot->number == 0 && table->count == TH_MAX_HASHED_KEYS))
            return false;
        if (slot->number++ == 0)
            th_set_key(size, table->keys, table->count++, slot->key = key);
    }
}

bool th_fill_key_table(th_key_table *table, const th_elements *src, bool with_counts)
{
    long size = th_key_size(src->order.dtype);
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    th_key_range range;
    memset(table->slots, 0, sizeof table->slots);
    table->slots[hash(0)].key = 1; /* so that no free slot matches a key that hashes to it */
    table->count = 0;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &range);)
        if (th_is_nan_key(src->order.dtype, range.high) ||
            !TH_BY_KEY_SIZE(count_block, size, table, keys, reader.count, with_counts))
            return false;
    TH_WIDEST(th_quicksort)(size, (char *)table->keys, table->count);
    return true;
}

/* A key that another thread has written since the count gets index 0. */
TH_INLINE void look_up_block(long size, th_key_table *table, int64_t *inverse, const void *keys,
                             long count)
{
    for (long i = 0; i < count; i++) {
        int64_t key = th_key_at(size, keys, i);
        const th_key_slot *slot = &table->slots[hash(key)];
        if (TH_UNLIKELY(slot->key != key))
            slot = probe(table, key);
        inverse[i] = slot ? th_max(slot->number - 1, 0) : 0;
    }
}

void th_write_counts_and_inverse(th_key_table *table, int64_t *counts, int64_t *inverse,
                                 const th_elements *src)
{
    long size = th_key_size(src->order.dtype);
    for (long index = 0; index < table->count; index++) {
        th_key_slot *slot = probe(table, th_key_at(size, table->keys, index));
        if (counts)
            counts[index] = slot->number;
        slot->number = index + 1;
    }
    if (!inverse)
        return;
    int64_t keys[TH_SORT_BLOCK];
    th_block_reader reader;
    th_key_range range;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &range);)
        TH_BY_KEY_SIZE(look_up_block, size, table, inverse + reader.first, keys, reader.count);
}
