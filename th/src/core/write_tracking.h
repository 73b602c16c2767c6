/* Write tracking, for autograd's version counters: tells a tracker which memory Torch7's functions
 * write. It goes by address, and so sees through pointers and borrowed memory. Thread-safe. */
#pragma once

#include "core/tensor.h"

typedef struct {
    uintptr_t begin, end;
} th_span;

/* Each is called with the lock held, and must not wait for anything. */
typedef struct {
    /* A span that holds `bytes` and no tracked memory, or else an empty one. */
    th_span (*gap_around)(th_span bytes);
    void (*written)(const th_view *view, th_span bytes);
    /* The storage's `data` has changed. Its elements went along if `kept`. */
    void (*moved)(const th_storage *storage, bool kept);
} th_write_tracker;

/* A spin lock on the tracker's data. Python takes it twice for every saved tensor and it is rarely
 * contended, so it costs less than a mutex. A fork takes it too. */
TH_ENGINE extern bool th_tracker_is_locked;
TH_ENGINE void th_wait_for_tracker(void);

static inline void th_lock_tracker(void)
{
    while (TH_UNLIKELY(__atomic_exchange_n(&th_tracker_is_locked, true, __ATOMIC_ACQUIRE)))
        th_wait_for_tracker();
}

static inline void th_unlock_tracker(void)
{
    __atomic_store_n(&th_tracker_is_locked, false, __ATOMIC_RELEASE);
}

/* Called with the lock held, whenever more memory is tracked; and with NULL once none is. */
TH_ENGINE void th_set_write_tracker(const th_write_tracker *tracker);

/* 0 without a tracker. Otherwise a number that changes each time one is set. */
extern __attribute__((visibility("hidden"))) unsigned long th_tracker_epoch;

TH_INLINE bool th_is_tracking(void)
{
    return TH_UNLIKELY(__atomic_load_n(&th_tracker_epoch, __ATOMIC_RELAXED));
}

/* False only if no element of the view, whose bounds have been checked, is tracked. */
bool th_may_be_tracked(const th_view *view);

/* Each follows a write that has succeeded. */
void th_track_write(const th_view *view);
void th_track_tensor_write(th_ref ref);
void th_track_bytes_written(const void *data, long bytes);
void th_track_strided_write(const void *data, th_dtype dtype, th_dim rows, th_dim columns);

void th_track_move(const th_storage *storage, bool kept);
