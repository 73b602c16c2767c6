#include "core/watch.h"

#include <pthread.h>
#include <unistd.h>

#include "core/overlap.h"

enum { REMEMBERED_GAPS = 4, SPINS = 1000 };

bool th_watches_are_locked;
unsigned long th_watch_epoch;
static const th_observer *observer;

/* Writing again to memory that this thread has found unwatched takes no lock. */
static _Thread_local struct known_gaps {
    unsigned long epoch;
    unsigned next;
    th_span spans[REMEMBERED_GAPS];
} known;

/* It ends by sleeping, since the holder may need this very core. */
void th_wait_for_watches(void)
{
    for (long spins = 0; __atomic_load_n(&th_watches_are_locked, __ATOMIC_RELAXED); spins++)
        if (spins >= SPINS)
            usleep(1);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(th_lock_watches, th_unlock_watches, th_unlock_watches);
}

void th_set_observer(const th_observer *chosen)
{
    static unsigned long epochs;
    observer = chosen;
    __atomic_store_n(&th_watch_epoch, chosen ? ++epochs : 0, __ATOMIC_RELAXED);
}

static TH_NOINLINE bool find_gap(th_span bytes)
{
    th_lock_watches();
    th_span gap = observer ? observer->gap_around(bytes) : bytes;
    if (known.epoch != th_watch_epoch)
        known = (struct known_gaps){.epoch = th_watch_epoch};
    th_unlock_watches();
    if (gap.begin < gap.end)
        known.spans[known.next++ % REMEMBERED_GAPS] = gap;
    return gap.begin < gap.end;
}

TH_INLINE bool is_in_gap(th_span bytes)
{
    const struct known_gaps *own = &known;
    __asm__("" : "+r"(own)); /* or the compiler would look the thread's variables up at each use */
    if (own->epoch == __atomic_load_n(&th_watch_epoch, __ATOMIC_RELAXED))
        for (int i = 0; i < REMEMBERED_GAPS; i++)
            if (own->spans[i].begin <= bytes.begin && bytes.end <= own->spans[i].end)
                return true;
    return find_gap(bytes);
}

static th_span span_of(const th_view *view)
{
    return (th_span){(uintptr_t)th_view_data(view), th_view_end(view)};
}

bool th_may_be_watched(const th_view *view)
{
    return th_is_watching() && th_view_count(view) > 0 && !is_in_gap(span_of(view));
}

static void report(const th_view *view)
{
    th_lock_watches();
    if (observer)
        observer->written(view, span_of(view));
    th_unlock_watches();
}

void th_note_write(const th_view *view)
{
    if (th_may_be_watched(view))
        report(view);
}

void th_note_tensor_write(th_ref ref)
{
    th_view view;
    if (th_is_watching() && th_tensor_read_fields(&view, ref) == TH_OK)
        th_note_write(&view);
}

static TH_NOINLINE void report_matrix(const void *data, th_dtype dtype, th_dim rows, th_dim columns)
{
    th_view view;
    th_storage storage = th_storage_over(data, 0);
    th_view_init(&view, dtype, &storage);
    view.dim[view.rank++] = rows;
    view.dim[view.rank++] = columns;
    report(&view);
}

void th_note_strided_write(const void *data, th_dtype dtype, th_dim rows, th_dim columns)
{
    if (!th_is_watching() || rows.size <= 0 || columns.size <= 0)
        return;
    long last = (rows.size - 1) * rows.stride + (columns.size - 1) * columns.stride;
    if (!is_in_gap((th_span){(uintptr_t)data, (uintptr_t)data + (last + 1) * th_item_size(dtype)}))
        report_matrix(data, dtype, rows, columns);
}

void th_note_bytes_written(const void *data, long bytes)
{
    uintptr_t first = (uintptr_t)data;
    if (th_is_watching() && bytes > 0 && !is_in_gap((th_span){first, first + bytes}))
        report_matrix(data, TH_Byte, (th_dim){bytes, 1}, (th_dim){1, 0});
}

void th_note_move(const th_storage *storage, bool kept)
{
    if (!th_is_watching())
        return;
    th_lock_watches();
    if (observer)
        observer->moved(storage, kept);
    th_unlock_watches();
}
