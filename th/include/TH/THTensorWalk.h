/* What the apply macros are made of. Nothing here is for use by name. A walk holds no memory, so a
 * body may jump out of it. */
#ifndef TH_TENSOR_WALK_H
#define TH_TENSOR_WALK_H

#include "THGeneral.h"

#define TH_WALK_MOST_DIMS_ 1024

/* Visits each combination of positions in the first `outer` dimensions, but for `skipped`. */
typedef struct THWalk_ {
    const long *size, *stride;
    int dims, outer, skipped;
    int ok; /* no error was raised */
    ptrdiff_t count, offset;
    long run_size, run_stride;
    long position[TH_WALK_MOST_DIMS_];
} THWalk_;

#define TH_WALK_(t)                                                                                \
    THWalk_ t##_walk_;                                                                             \
    THWalk_start_(&t##_walk_, __FILE__, __LINE__, t->nDimension, t->size, t->stride,               \
                  t->storageOffset, t->storage ? t->storage->size : 0)

#define TH_WALK_DATA_(t) (t->storage->data + t##_walk_.offset)

static inline void THWalk_start_(THWalk_ *walk, const char *file, int line, int dims,
                                 const long *size, const long *stride, ptrdiff_t offset,
                                 ptrdiff_t room)
{
    ptrdiff_t last = offset;
    int d;
    walk->size = size;
    walk->stride = stride;
    walk->dims = walk->outer = dims;
    walk->skipped = -1;
    walk->count = dims > 0;
    walk->offset = offset;
    walk->run_size = walk->run_stride = 1;
    for (d = 0; d < dims && d < TH_WALK_MOST_DIMS_; d++) {
        walk->position[d] = 0;
        walk->count *= size[d];
        last += (size[d] - 1) * stride[d];
    }
    walk->ok = dims <= TH_WALK_MOST_DIMS_ && (walk->count == 0 || last < room);
    if (!walk->ok)
        _THError(file, line, "a tensor of size %s reaches past its storage of %ld elements",
                 _THSizeDesc(size, dims).str, (long)room);
}

/* Makes one run of as many of the last dimensions as lie evenly. */
static inline void THWalk_merge_(THWalk_ *walk)
{
    for (; walk->outer > 0; walk->outer--) {
        long size = walk->size[walk->outer - 1], stride = walk->stride[walk->outer - 1];
        if (walk->run_size == 1)
            walk->run_stride = stride;
        else if (size > 1 && stride != walk->run_size * walk->run_stride)
            return;
        walk->run_size *= size;
    }
}

/* Gives 0 at the end. */
static inline int THWalk_next_(THWalk_ *walk)
{
    int d;
    for (d = walk->outer - 1; d >= 0; d--) {
        if (d == walk->skipped)
            continue;
        if (++walk->position[d] < walk->size[d]) {
            walk->offset += walk->stride[d];
            return 1;
        }
        walk->offset -= (walk->size[d] - 1) * walk->stride[d];
        walk->position[d] = 0;
    }
    return 0;
}

/* Raises, unless `walk` `agrees` with `first` or something has been raised already. */
static inline void THWalk_require_(THWalk_ *first, const THWalk_ *walk, const char *file, int line,
                                   int agrees, const char *rule)
{
    if (first->ok && walk->ok && !agrees)
        _THError(file, line, "inconsistent tensor size: %s and %s %s",
                 _THSizeDesc(first->size, first->dims).str, _THSizeDesc(walk->size, walk->dims).str,
                 rule);
    first->ok = first->ok && walk->ok && agrees;
}

#endif
