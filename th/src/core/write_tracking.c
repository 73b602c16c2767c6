#include "core/write_tracking.h"

#include <pthread.h>
#include <unistd.h>

#include "core/overlap.h"

enum { CACHED_GAPS = 4, SPINS = 1000 };

bool th_tracker_is_locked;
unsigned long th_tracker_epoch;
static const th_write_tracker *tracker;

/* Writing again to memory that this thread has found untracked takes no lock. */
static _Thread_local struct gap_cache {
    unsigned long epoch;
    unsigned next;
    th_span spans[CACHED_GAPS];
} cache;

/* It ends by sleeping, since the holder may need this very core. */
void th_wait_for_tracker(void)
{
    for (long spins = 0; __atomic_load_n(&th_tracker_is_locked, __ATOMIC_RELAXED); spins++)
        if (spins >= SPINS)
            usleep(1);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(th_lock_tracker, th_unlock_tracker, th_unlock_tracker);
}

void th_set_write_tracker(const th_write_tracker *chosen)
{
    static unsigned long epochs;
    tracker = chosen;
    __atomic_store_n(&th_tracker_epoch, chosen ? ++epochs : 0, __ATOMIC_RELAXED);
}

static TH_NOINLINE bool find_gap(th_span bytes)
{
    th_lock_tracker();
    th_span gap = tracker ? tracker->gap_around(bytes) : bytes;
    if (cache.epoch != th_tracker_epoch)
        cache = (struct gap_cache){.epoch = th_tracker_epoch};
    th_unlock_tracker();
    if (gap.begin < gap.end)
        cache.spans[cache.next++ % CACHED_GAPS] = gap;
    return gap.begin < gap.end;
}

TH_INLINE bool is_in_gap(th_span bytes)
{
    const struct gap_cache *own = &cache;
    __asm__("" : "+r"(own)); /* or the compiler would look the thread's variables up at each use */
    if (own->epoch == __atomic_load_n(&th_tracker_epoch, __ATOMIC_RELAXED))
        for (int i = 0; i < CACHED_GAPS; i++)
            if (own->spans[i].begin <= bytes.begin && bytes.end <= own->spans[i].end)
                return true;
    return find_gap(bytes);
}

static th_span span_of(const th_view *view)
{
    return (th_span){(uintptr_t)th_view_data(view), th_view_end(view)};
}

bool th_may_be_tracked(const th_view *view)
{
    return th_is_tracking() && th_view_count(view) > 0 && !is_in_gap(span_of(view));
}

static void report(const th_view *view)
{
    th_lock_tracker();
    if (tracker)
        tracker->written(view, span_of(view));
    th_unlock_tracker();
}

void th_track_write(const th_view *view)
{
    if (th_may_be_tracked(view))
        report(view);
}

void th_track_tensor_write(th_ref ref)
{
    th_view view;
    if (th_is_tracking() && th_tensor_read_fields(&view, ref) == TH_OK)
        th_track_write(&view);
}

static TH_NOINLINE void report_matrix(const void *data, th_dtype dtype, th_dim rows, th_dim columns)
{
    th_view view;
    th_storage storage = th_storage_wrap(data, 0);
    th_view_init(&view, dtype, &storage);
    view.dim[view.rank++] = rows;
    view.dim[view.rank++] = columns;
    report(&view);
}

void th_track_strided_write(const void *data, th_dtype dtype, th_dim rows, th_dim columns)
{
    if (!th_is_tracking() || rows.size <= 0 || columns.size <= 0)
        return;
    long last = (rows.size - 1) * rows.stride + (columns.size - 1) * columns.stride;
    if (!is_in_gap((th_span){(uintptr_t)data, (uintptr_t)data + (last + 1) * th_item_size(dtype)}))
        report_matrix(data, dtype, rows, columns);
}

void th_track_bytes_written(const void *data, long bytes)
{
    uintptr_t first = (uintptr_t)data;
    if (th_is_tracking() && bytes > 0 && !is_in_gap((th_span){first, first + bytes}))
        report_matrix(data, TH_Byte, (th_dim){bytes, 1}, (th_dim){1, 0});
}

void th_track_move(const th_storage *storage, bool kept)
{
    if (!th_is_tracking())
        return;
    th_lock_tracker();
    if (tracker)
        tracker->moved(storage, kept);
    th_unlock_tracker();
}
