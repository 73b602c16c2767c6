"""Detects in-place writes to saved tensors, as PyTorch's version counter does, but by element.

TH's struct has no room for a storage's watchers, so they are in a hash table. Where writes pass
many watchers by, a tree of bounding boxes finds the few that need the exact test.

libTH reports the writes of its C functions by address, from any thread. So a lock guards all this,
not the GIL, and a second tree finds the storages at an address.
"""

from libc.stdlib cimport calloc, free, malloc

from pyth._core cimport engine as th


cdef extern from "core/intersection.h" nogil:
    bint th_views_intersect(const th_view *a, const th_view *b)


cdef extern from "core/write_tracking.h" nogil:
    ctypedef bint th_bool "bool"

    ctypedef struct th_span:
        size_t begin, end

    ctypedef struct th_write_tracker:
        th_span (*gap_around)(th_span) noexcept nogil
        void (*written)(const th_view *, th_span) noexcept nogil
        void (*moved)(const th_storage *, th_bool) noexcept nogil

    void th_lock_tracker()
    void th_unlock_tracker()
    void th_set_write_tracker(const th_write_tracker *observer)


cdef enum:
    FEW_WATCHERS = 16
    MISSES_PER_ENTRY = 4  # which cost about as much as a new tree
    MAX_FREE_LIST = 4096

cdef Py_ssize_t watch_count = 0
cdef Watch **buckets = NULL
cdef int bucket_bits = 0
cdef Watch *free_list = NULL  # every step of training needs them again, and malloc is slow for them
cdef Py_ssize_t free_count = 0

# The tree of addresses is built at the first write from C, so that other programs never pay for it.
cdef Entry *addresses = NULL
cdef bint has_addresses = False
cdef th_write_tracker observer = th_write_tracker(gap_around, note_foreign_write, follow_move)


cdef const th_storage *owner_of(const th_storage *storage) noexcept nogil:
    """A storage view shares its watchers with the storage whose memory it shows."""
    cdef th.th_dtype unused
    cdef const th_storage *root = th.th_window_root(storage, &unused) if storage != NULL else NULL
    return storage if root == NULL else root


cdef inline Watch **slot_of(const th_storage *storage) noexcept nogil:
    cdef Watch **slot = &buckets[(<size_t>storage * 0x9E3779B97F4A7C15ULL) >> (64 - bucket_bits)]
    while slot[0] != NULL and slot[0].storage != storage:
        slot = &slot[0].next
    return slot


cdef bint grow() noexcept nogil:
    global buckets, bucket_bits
    cdef Watch **old = buckets
    cdef Watch *moved
    cdef Py_ssize_t i, old_count = <Py_ssize_t>1 << bucket_bits if old != NULL else 0
    cdef int bits = max(bucket_bits + 1, 8)
    cdef Watch **fresh = <Watch **>calloc(<size_t>1 << bits, sizeof(Watch *))
    if fresh == NULL:
        return False
    buckets, bucket_bits = fresh, bits
    for i in range(old_count):
        while old[i] != NULL:
            moved = old[i]
            old[i], moved.next = moved.next, NULL
            slot_of(moved.storage)[0] = moved
    free(old)
    return True


cdef inline (size_t, size_t) byte_range(
    const th_view *view, const th_storage *owner
) noexcept nogil:
    """From the owner's first byte, since resizing can move that."""
    cdef size_t start = view.storage.data - owner.data, last = view.offset
    cdef size_t item_size = th.th_item_size(view.dtype)
    cdef int d
    for d in range(view.rank):
        last += max(view.dim[d].size - 1, 0) * view.dim[d].stride
    return start + view.offset * item_size, start + (last + 1) * item_size


cdef size_t width_within(const th_view *view, size_t period) noexcept nogil:
    """The bytes that a view spans, leaving out its strides that are multiples of the period."""
    cdef size_t step, item_size = th.th_item_size(view.dtype), width = item_size
    cdef int d
    for d in range(view.rank):
        step = view.dim[d].stride * item_size
        width += max(view.dim[d].size - 1, 0) * (step % period)
    return width


cdef size_t period_of(const th_view *view) noexcept nogil:
    """The step of which a view fills the least part, such as a row's length for a column."""
    cdef size_t step, period = 1
    cdef double part, least = 1
    cdef int d
    for d in range(view.rank):
        step = view.dim[d].stride * th.th_item_size(view.dtype)
        part = width_within(view, step) / <double>step if step and view.dim[d].size > 1 else 1
        if part < least:
            period, least = step, part
    return period


cdef Box box_of(const th_view *view, const Watch *watched) noexcept nogil:
    cdef size_t begin, end
    begin, end = byte_range(view, watched.storage)
    if begin > end:  # a write through a pointer may start before the storage
        return Box(0, end, 0, watched.period)
    cdef size_t low = begin % watched.period, high = low + width_within(view, watched.period)
    if high > watched.period:
        low, high = 0, watched.period
    return Box(begin, end, low, high)


cdef inline bint boxes_overlap(const Box *a, const Box *b) noexcept nogil:
    return a.begin < b.end and b.begin < a.end and a.low < b.high and b.low < a.high


cdef Entry *refitted(Entry *tree) noexcept nogil:
    cdef Box *box = &tree.subtree
    cdef Box *part
    cdef int side
    box[0] = tree.own
    for side in range(2):
        if tree.children[side] != NULL:
            part = &tree.children[side].subtree
            box.begin, box.end = min(box.begin, part.begin), max(box.end, part.end)
            box.low, box.high = min(box.low, part.low), max(box.high, part.high)
    return tree


cdef inline bint follows(const Entry *a, const Entry *b) noexcept nogil:
    if a.own.low != b.own.low:
        return a.own.low > b.own.low
    return a.own.begin > b.own.begin if a.own.begin != b.own.begin else <size_t>a > <size_t>b


cdef inline size_t priority(const Entry *entry) noexcept nogil:
    cdef size_t mixed = <size_t>entry * 0x9E3779B97F4A7C15ULL
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL


cdef Entry *inserted(Entry *tree, Entry *entry) noexcept nogil:
    if tree == NULL:
        return refitted(entry)
    cdef int side = follows(entry, tree)
    cdef Entry *child = inserted(tree.children[side], entry)
    if priority(child) <= priority(tree):
        tree.children[side] = child
        return refitted(tree)
    tree.children[side] = child.children[1 - side]
    child.children[1 - side] = refitted(tree)
    return refitted(child)


cdef Entry *merged(Entry *left, Entry *right) noexcept nogil:
    if left == NULL or right == NULL:
        return right if left == NULL else left
    if priority(left) > priority(right):
        left.children[1] = merged(left.children[1], right)
        return refitted(left)
    right.children[0] = merged(left, right.children[0])
    return refitted(right)


cdef Entry *removed(Entry *tree, Entry *entry) noexcept nogil:
    if tree == entry:
        return merged(tree.children[0], tree.children[1])
    cdef int side = follows(entry, tree)
    tree.children[side] = removed(tree.children[side], entry)
    return refitted(tree)


cdef void drop_entry(Watch *watched, Watcher *watcher) noexcept nogil:
    watched.tree = removed(watched.tree, watcher.entry)
    watched.entries -= 1
    free(watcher.entry)
    watcher.entry = NULL


cdef void add_entries(Watch *watched, Watcher *watcher) noexcept nogil:
    """From this watcher to the newest. If one fails, the rest stay outside the tree."""
    cdef th_view saved
    while watcher != NULL and th.th_tensor_read(&saved, watcher.ref) == th.TH_OK:
        watcher.entry = <Entry *>calloc(1, sizeof(Entry))
        if watcher.entry == NULL:
            return
        watcher.entry.owner, watcher.entry.own = watcher, box_of(&saved, watched)
        watched.tree = inserted(watched.tree, watcher.entry)
        watched.entries += 1
        watcher = watcher.previous


cdef void adopt_period(Watch *watched, const Watcher *model) noexcept nogil:
    """Empty the tree if another period would bound `model` better. The next write fills it."""
    cdef th_view saved
    cdef Watcher *watcher = watched.watchers
    watched.misses = 0
    if th.th_tensor_read(&saved, model.ref) != th.TH_OK or period_of(&saved) == watched.period:
        return
    watched.tree, watched.entries, watched.period = NULL, 0, period_of(&saved)
    while watcher != NULL:
        free(watcher.entry)
        watcher.entry, watcher = NULL, watcher.next


cdef inline Watch *new_watch() noexcept nogil:
    global free_list, free_count
    cdef Watch *watched = free_list
    if watched == NULL:
        return <Watch *>malloc(sizeof(Watch))
    free_list, free_count = watched.next, free_count - 1
    return watched


cdef inline void free_watch(Watch *watched) noexcept nogil:
    global free_list, free_count
    if free_count == MAX_FREE_LIST:
        free(watched)
    else:
        watched.next, free_list, free_count = free_list, watched, free_count + 1


cdef void add_address(Watch *watched) noexcept nogil:
    global addresses
    watched.entry.owner, watched.entry.children = watched, [NULL, NULL]
    watched.entry.own = Box(watched.address + watched.begin, watched.address + watched.end, 0, 1)
    addresses = inserted(addresses, &watched.entry)


cdef inline void drop_address(Watch *watched) noexcept nogil:
    global addresses
    if has_addresses:
        addresses = removed(addresses, &watched.entry)


cdef inline void announce(Watch *watched) noexcept nogil:
    """Make libTH look again at memory that it has found unwatched."""
    watched.address = <size_t>watched.storage.data
    if has_addresses:
        add_address(watched)
    th_set_write_tracker(&observer)


cdef bint attach(Watcher *watcher, const th_view *view) noexcept nogil:
    """False if there is no memory."""
    global watch_count
    if (buckets == NULL or watch_count >> bucket_bits) and not grow():
        return False
    cdef const th_storage *owner = owner_of(view.storage)
    cdef Watch **slot = slot_of(owner)
    cdef Watch *watched = slot[0]
    begin, end = byte_range(view, owner)
    if watched == NULL:
        watched = slot[0] = new_watch()
        if watched == NULL:
            return False
        watched.storage, watched.next, watched.watchers, watched.tree = owner, NULL, NULL, NULL
        watched.begin, watched.end = begin, end
        watched.period, watched.entries, watched.misses = 1, 0, 0
        watch_count += 1
        announce(watched)
    else:
        watched.watchers.previous = watcher
        if begin < watched.begin or end > watched.end:
            drop_address(watched)
            watched.begin, watched.end = min(watched.begin, begin), max(watched.end, end)
            announce(watched)
    watcher.watch, watcher.next = watched, watched.watchers
    watched.watchers = watcher
    return True


cdef int watch(Watcher *watcher, th_ref ref) except -1:
    """The watcher starts as zeros."""
    cdef th_view view
    if th.th_tensor_read(&view, ref) != th.TH_OK or view.storage == NULL:
        return 0
    watcher.ref = ref
    th_lock_tracker()
    cdef bint attached = attach(watcher, &view)
    th_unlock_tracker()
    if not attached:
        raise MemoryError()
    return 0


cdef void detach(Watcher *watcher) noexcept nogil:
    global watch_count
    cdef Watch *watched = watcher.watch
    if watched == NULL:
        return
    watcher.watch = NULL
    if watcher.entry != NULL:
        drop_entry(watched, watcher)
    if watcher.next != NULL:
        watcher.next.previous = watcher.previous
    if watcher.previous != NULL:
        watcher.previous.next = watcher.next
    else:
        watched.watchers = watcher.next
    if watched.watchers == NULL:
        slot_of(watched.storage)[0] = watched.next
        drop_address(watched)
        free_watch(watched)
        watch_count -= 1
        if watch_count == 0:
            th_set_write_tracker(NULL)


cdef void unwatch(Watcher *watcher) noexcept:
    th_lock_tracker()
    detach(watcher)
    th_unlock_tracker()


cdef inline Watch *watch_of(const th_storage *storage) noexcept nogil:
    return NULL if watch_count == 0 or storage == NULL else slot_of(owner_of(storage))[0]


cdef bint is_touched(const Watcher *watcher, const th_view *written) noexcept nogil:
    cdef th_view saved
    if written == NULL or th.th_tensor_read(&saved, watcher.ref) != th.TH_OK:
        return True
    return th_views_intersect(&saved, written)


cdef Entry *find_hits(Entry *tree, const Box *box, Entry *hits) noexcept nogil:
    """Put the entries that meet `box` in front of the list `hits`."""
    while tree != NULL and boxes_overlap(&tree.subtree, box):
        if boxes_overlap(&tree.own, box):
            tree.next_hit, hits = hits, tree
        hits = find_hits(tree.children[0], box, hits)
        tree = tree.children[1]
    return hits


cdef void mark_changed(Watch *watched, const th_view *written) noexcept nogil:
    """Mark the watchers that have a byte in `written`, or with NULL all of them."""
    cdef Box box
    cdef Entry *hits = NULL
    cdef Watcher *watcher
    cdef Watcher *following = watched.watchers
    cdef Watcher *missed = NULL
    cdef size_t misses = 0
    if written != NULL:
        begin, end = byte_range(written, watched.storage)
        if end <= watched.begin or watched.end <= begin <= end:
            return
        if watched.tree != NULL:
            box = box_of(written, watched)
            hits = find_hits(watched.tree, &box, NULL)

    # `watched` is freed with its last watcher, so only one that was missed shows that it lives.
    while following != NULL and (written == NULL or following.entry == NULL):
        watcher, following = following, following.next
        if is_touched(watcher, written):
            watcher.changed = True
            detach(watcher)
        else:
            missed, misses = watcher, misses + 1
    if misses > FEW_WATCHERS:
        add_entries(watched, missed)

    missed = NULL
    while hits != NULL:
        watcher, hits = <Watcher *>hits.owner, hits.next_hit
        if is_touched(watcher, written):
            watcher.changed = True
            detach(watcher)
        else:
            missed = watcher
            watched.misses += 1
    if missed != NULL and watched.misses > MISSES_PER_ENTRY * watched.entries:
        adopt_period(watched, missed)


cdef inline Watch *locked_watch_of(const th_storage *storage) noexcept:
    """Unless it gives NULL, it leaves the lock held."""
    if watch_count == 0:
        return NULL
    th_lock_tracker()
    cdef Watch *watched = watch_of(storage)
    if watched == NULL:
        th_unlock_tracker()
    return watched


cdef bint is_watched(const th_storage *storage) noexcept:
    th_lock_tracker()
    cdef bint found = watch_of(storage) != NULL
    th_unlock_tracker()
    return found


cdef void bump_storage_version(const th_storage *storage) noexcept:
    """Note that any of a storage's memory may have changed."""
    cdef Watch *watched = locked_watch_of(storage)
    if watched != NULL:
        mark_changed(watched, NULL)
        th_unlock_tracker()


cdef void bump_view_version(const th_view *view) noexcept:
    cdef Watch *watched = locked_watch_of(view.storage)
    if watched != NULL:
        mark_changed(watched, view)
        th_unlock_tracker()


cdef void bump_version(th_ref ref) noexcept:
    cdef th_view view
    cdef Watch *watched = NULL if ref.tensor == NULL else locked_watch_of(ref.tensor.storage)
    if watched != NULL:
        mark_changed(watched, &view if th.th_tensor_read(&view, ref) == th.TH_OK else NULL)
        th_unlock_tracker()


cdef Entry *tree_of_addresses() noexcept nogil:
    global has_addresses
    cdef Py_ssize_t i
    cdef Watch *watched
    for i in range(0 if has_addresses else <Py_ssize_t>1 << bucket_bits):
        watched = buckets[i]
        while watched != NULL:
            add_address(watched)
            watched = watched.next
    has_addresses = True
    return addresses


cdef inline bint keep_clear(th_span *gap, th_span written, const Box *box) noexcept nogil:
    """Narrow the gap to leave out the box. False if the written bytes meet that."""
    if box.end <= written.begin:
        gap.begin = max(gap.begin, box.end)
    elif written.end <= box.begin:
        gap.end = min(gap.end, box.begin)
    else:
        return False
    return True


cdef bint keep_clear_of_all(th_span *gap, th_span written, const Entry *tree) noexcept nogil:
    return tree == NULL or keep_clear(gap, written, &tree.subtree) or (
        keep_clear(gap, written, &tree.own)
        and keep_clear_of_all(gap, written, tree.children[0])
        and keep_clear_of_all(gap, written, tree.children[1])
    )


cdef th_span gap_around(th_span written) noexcept nogil:
    cdef th_span gap = th_span(0, <size_t>-1)
    return gap if keep_clear_of_all(&gap, written, tree_of_addresses()) else th_span(0, 0)


cdef void note_foreign_write(const th_view *view, th_span written) noexcept nogil:
    cdef Box box = Box(written.begin, written.end, 0, 1)
    cdef Entry *hits = find_hits(tree_of_addresses(), &box, NULL)
    cdef Watch *watched
    while hits != NULL:
        watched, hits = <Watch *>hits.owner, hits.next_hit
        mark_changed(watched, view)


cdef void follow_move(const th_storage *storage, th_bool kept) noexcept nogil:
    cdef Watch *watched = watch_of(storage)
    if watched == NULL:
        return
    if kept:
        drop_address(watched)
        announce(watched)
    else:
        mark_changed(watched, NULL)
