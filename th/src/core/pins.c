/* TH's struct has no room for a pin count, so counts live in a hash table keyed by address. */
#include "core/pins.h"

#include "base/lock.h"

typedef struct record {
    struct record *next;
    th_storage *storage;
    long pins;
} record;

enum { FIRST_BUCKET_BITS = 6 };

static record *first_buckets[1 << FIRST_BUCKET_BITS];

static struct {
    record **buckets;
    int bucket_bits;
    long records;
} table = {first_buckets, FIRST_BUCKET_BITS, 0};

/* The link that leads to the storage's record, or the empty one where it would go. */
static record **find(const th_storage *storage)
{
    uint64_t hash = (uintptr_t)storage * UINT64_C(0x9E3779B97F4A7C15);
    record **link = &table.buckets[hash >> (64 - table.bucket_bits)];
    while (*link && (*link)->storage != storage)
        link = &(*link)->next;
    return link;
}

/* This file uses plain malloc: th_alloc may run a collector, which would unpin under our lock. */
static void rehash(int bucket_bits)
{
    record **old = table.buckets;
    long old_count = 1L << table.bucket_bits;
    record **fresh =
        bucket_bits == FIRST_BUCKET_BITS ? first_buckets : calloc(1L << bucket_bits, sizeof *fresh);
    if (!fresh)
        return; /* longer chains still work */

    table.buckets = fresh;
    table.bucket_bits = bucket_bits;
    for (long i = 0; i < old_count; i++)
        for (record *moved; (moved = old[i]);) {
            old[i] = moved->next;
            moved->next = NULL;
            *find(moved->storage) = moved;
        }
    if (old != first_buckets)
        free(old);
}

static bool count_up(th_storage *storage)
{
    record **link = find(storage);
    if (*link) {
        (*link)->pins++;
        return true;
    }
    if (!(*link = malloc(sizeof **link)))
        return false;
    **link = (record){.storage = storage, .pins = 1};
    th_storage_set_flags(storage, TH_STORAGE_PINNED);
    if (++table.records > 1L << table.bucket_bits)
        rehash(table.bucket_bits + 1);
    return true;
}

static void count_down(th_storage *storage)
{
    record **link = find(storage);
    record *found = *link;
    if (--found->pins > 0)
        return;
    *link = found->next;
    free(found);
    th_storage_clear_flags(storage, TH_STORAGE_PINNED);
    if (--table.records == 0 && table.bucket_bits > FIRST_BUCKET_BITS)
        rehash(FIRST_BUCKET_BITS);
}

static void count_down_until(th_storage *storage, const th_storage *end)
{
    for (; storage != end; storage = th_storage_parent(storage))
        count_down(storage);
}

/* A storage view points into its parent's memory, so a pin covers the whole chain. */
th_status th_pin(th_storage *storage)
{
    th_lock(TH_LOCK_PINS);
    th_storage *unpinned = storage;
    while (unpinned && count_up(unpinned))
        unpinned = th_storage_parent(unpinned);
    if (unpinned)
        count_down_until(storage, unpinned);
    th_unlock(TH_LOCK_PINS);

    if (unpinned)
        return th_fail(TH_ENOMEM, "not enough memory to pin a storage");
    th_storage_retain(storage);
    return TH_OK;
}

void th_unpin(th_storage *storage)
{
    th_lock(TH_LOCK_PINS);
    count_down_until(storage, NULL);
    th_unlock(TH_LOCK_PINS);
    th_storage_release(storage);
}
