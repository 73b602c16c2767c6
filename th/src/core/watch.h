/* Tells an observer which memory Torch7's functions write, so that it can guard the values that are
 * saved for gradients. It goes by address, and so sees through pointers and borrowed memory. Safe
 * from any thread. */
#pragma once

#include "core/tensor.h"

typedef struct {
    uintptr_t begin, end;
} th_span;

/* Each is called with the lock held, and must not wait for anything. */
typedef struct {
    /* A span that holds `bytes` and nothing that is watched, or else an empty one. */
    th_span (*gap_around)(th_span bytes);
    void (*written)(const th_view *view, th_span bytes);
    /* The storage's `data` has changed. Its elements went along if `kept`. */
    void (*moved)(const th_storage *storage, bool kept);
} th_observer;

/* The lock guards whatever the observer knows. Python takes it twice for every saved value and it
 * is rarely contended, so it is a flag that costs less than a mutex. A fork takes it too. */
TH_ENGINE extern bool th_watches_are_locked;
TH_ENGINE void th_wait_for_watches(void);

static inline void th_lock_watches(void)
{
    while (TH_UNLIKELY(__atomic_exchange_n(&th_watches_are_locked, true, __ATOMIC_ACQUIRE)))
        th_wait_for_watches();
}

static inline void th_unlock_watches(void)
{
    __atomic_store_n(&th_watches_are_locked, false, __ATOMIC_RELEASE);
}

/* Called with the lock held, whenever more memory is watched; and with NULL once none is. */
TH_ENGINE void th_set_observer(const th_observer *observer);

/* 0 without an observer. Otherwise a number that changes each time one is set. */
extern __attribute__((visibility("hidden"))) unsigned long th_watch_epoch;

TH_INLINE bool th_is_watching(void)
{
    return TH_UNLIKELY(__atomic_load_n(&th_watch_epoch, __ATOMIC_RELAXED));
}

/* False only if no element of the view, whose reach has been checked, is watched. */
bool th_may_be_watched(const th_view *view);

/* Each follows a write that has succeeded. */
void th_note_write(const th_view *view);
void th_note_tensor_write(th_ref ref);
void th_note_bytes_written(const void *data, long bytes);
void th_note_strided_write(const void *data, th_dtype dtype, th_dim rows, th_dim columns);

void th_note_move(const th_storage *storage, bool kept);
