#include "ops/sort/unique_table.h"

enum { SLOT_MASK = (1 << TH_KEY_SLOT_BITS) - 1, MOST_PROBES = 16 };

static inline long home_of(int64_t key)
{
    return (uint64_t)key * 0x9E3779B97F4A7C15UL >> (64 - TH_KEY_SLOT_BITS);
}

/* The key's slot, or a free one for it, or NULL. */
static th_key_slot *probe(th_key_table *table, int64_t key)
{
    for (long step = 0; step < MOST_PROBES; step++) {
        th_key_slot *slot = &table->slots[(home_of(key) + step) & SLOT_MASK];
        if (slot->key == key || slot->number == 0)
            return slot;
    }
    return NULL;
}

/* Passes the keys from `i` on that are in their home slots. */
TH_INLINE long pass_known(long size, th_key_table *table, const void *keys, long i, long count,
                          bool counted)
{
#pragma GCC unroll 4
    for (; i < count; i++) {
        int64_t key = th_word_at(size, keys, i);
        th_key_slot *slot = &table->slots[home_of(key)];
        if (slot->key != key)
            break;
        if (counted)
            slot->number++;
    }
    return i;
}

TH_INLINE bool count_block(long size, th_key_table *table, const void *keys, long count,
                           bool counted)
{
    for (long i = 0;; i++) {
        i = counted ? pass_known(size, table, keys, i, count, true)
                    : pass_known(size, table, keys, i, count, false);
        if (i == count)
            return true;
        int64_t key = th_word_at(size, keys, i);
        th_key_slot *slot = probe(table, key);
        if (!slot || (slot->number == 0 && table->count == TH_MOST_TABLED_KEYS))
            return false;
        if (slot->number++ == 0)
            th_set_word(size, table->keys, table->count++, slot->key = key);
    }
}

bool th_fill_key_table(th_key_table *table, const th_elements *src, bool counted)
{
    long size = th_key_size(src->order.dtype);
    int64_t keys[TH_ORDER_BLOCK];
    th_block_reader reader;
    th_span span;
    memset(table->slots, 0, sizeof table->slots);
    table->slots[home_of(0)].key = 1; /* so that no free slot matches a key whose home it is */
    table->count = 0;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &span);)
        if (th_is_nan_key(src->order.dtype, span.high) ||
            !TH_BY_WORD_SIZE(count_block, size, table, keys, reader.count, counted))
            return false;
    TH_WIDEST(th_sort_words)(size, (char *)table->keys, table->count);
    return true;
}

/* A key that another thread has brought in since the count gets place 0. */
TH_INLINE void place_block(long size, th_key_table *table, int64_t *places, const void *keys,
                           long count)
{
    for (long i = 0; i < count; i++) {
        int64_t key = th_word_at(size, keys, i);
        const th_key_slot *slot = &table->slots[home_of(key)];
        if (TH_UNLIKELY(slot->key != key))
            slot = probe(table, key);
        places[i] = slot ? th_max(slot->number - 1, 0) : 0;
    }
}

void th_empty_key_table(th_key_table *table, int64_t *counts, int64_t *inverse,
                        const th_elements *src)
{
    long size = th_key_size(src->order.dtype);
    for (long place = 0; place < table->count; place++) {
        th_key_slot *slot = probe(table, th_word_at(size, table->keys, place));
        if (counts)
            counts[place] = slot->number;
        slot->number = place + 1;
    }
    if (!inverse)
        return;
    int64_t keys[TH_ORDER_BLOCK];
    th_block_reader reader;
    th_span span;
    for (th_start_reading(&reader, src, 0, src->count); th_read_keys(&reader, keys, &span);)
        TH_BY_WORD_SIZE(place_block, size, table, inverse + reader.first, keys, reader.count);
}
