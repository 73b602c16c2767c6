#include "core/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/raise.h"

typedef THMapAllocatorContext mapping;

#define HAS(map, flag) (((map)->flags & TH_ALLOCATOR_MAPPED_##flag) != 0)

/* A whole cache line, which keeps the data aligned. */
enum { REFCOUNT_HEADER = 64 };

static bool is_shared(const mapping *map)
{
    return HAS(map, SHARED) || HAS(map, SHAREDMEM);
}

th_status th_mapping_new(mapping **out, const char *filename, int fd, int flags)
{
    filename = filename ? filename : "";
    if (HAS(&(mapping){.flags = flags}, EXCLUSIVE) && !is_shared(&(mapping){.flags = flags}))
        return th_fail(TH_EVALUE, "cannot map '%s': the EXCLUSIVE flag needs SHARED or SHAREDMEM",
                       filename);
    TH_TRY(th_alloc(out, sizeof **out + strlen(filename) + 1));
    **out = (mapping){.flags = flags, .fd = fd};
    strcpy((*out)->filename, filename);
    return TH_OK;
}

static int open_name(const mapping *map, int mode)
{
    if (HAS(map, SHAREDMEM))
        return shm_open(map->filename, mode, 0600);
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    return open(map->filename, mode | O_CLOEXEC | O_NONBLOCK, 0600);
}

static int remove_name(const mapping *map)
{
    return HAS(map, SHAREDMEM) ? shm_unlink(map->filename) : unlink(map->filename);
}

static int open_or_create(const mapping *map, bool *created)
{
    if (!is_shared(map))
        return open_name(map, O_RDONLY);
    if (HAS(map, NOCREATE))
        return open_name(map, O_RDWR);
    int fd = open_name(map, O_RDWR | O_CREAT | O_EXCL);
    *created = fd >= 0;
    return fd < 0 && errno == EEXIST && !HAS(map, EXCLUSIVE) ? open_name(map, O_RDWR | O_CREAT)
                                                             : fd;
}

/* Where the first hole starts, which is the file's end if it has none. */
static off_t first_hole(int fd)
{
    off_t position = lseek(fd, 0, SEEK_CUR), hole = lseek(fd, 0, SEEK_HOLE);
    lseek(fd, position, SEEK_SET);
    return th_max(hole, 0);
}

/* Checked first, so that a failing attempt does not fill the disk for other programs. */
static bool cannot_fit(int fd, const struct stat *file, ptrdiff_t bytes)
{
    struct statvfs disk;
    return fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0 &&
           bytes - file->st_blocks * 512.0 > (double)disk.f_bfree * disk.f_frsize;
}

/* Extends the file and fills its holes: finding the disk full on first touch would be a SIGBUS. */
static bool allocate_blocks(int fd, const struct stat *file, ptrdiff_t bytes)
{
    off_t start = first_hole(fd);
    if (start >= bytes)
        return true;
    int error = cannot_fit(fd, file, bytes) ? ENOSPC : EINTR;
    while (error == EINTR)
        error = posix_fallocate(fd, start, bytes - start);
    if (error && bytes > file->st_size && ftruncate(fd, file->st_size) != 0)
        return false;
    errno = error;
    return !error;
}

static th_status map_descriptor(void **out, mapping *map, int fd, ptrdiff_t bytes)
{
    const char *name = map->filename;
    struct stat file;
    if (fstat(fd, &file) != 0)
        return th_fail(TH_ESYSTEM, "cannot map '%s'", name);
    if (!S_ISREG(file.st_mode)) {
        errno = S_ISDIR(file.st_mode) ? EISDIR : ENODEV;
        return th_fail(TH_ESYSTEM, "cannot map '%s', which is not a regular file", name);
    }
    if (bytes > file.st_size && !is_shared(map))
        return th_fail(TH_EVALUE, "cannot map %td bytes of '%s', which has only %td", bytes, name,
                       (ptrdiff_t)file.st_size);

    bytes = bytes ? bytes : file.st_size;
    void *data = NULL;
    if (bytes > 0) {
        int sharing = is_shared(map) ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE;
        data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing, fd, 0);
        if (data == MAP_FAILED)
            return th_fail(TH_ESYSTEM, "cannot map %td bytes of '%s'", bytes, name);
    }

    /* The file changes last, so that a refused mapping leaves it as it was. */
    th_status status = TH_OK;
    if (is_shared(map) && !allocate_blocks(fd, &file, bytes))
        status = th_fail(TH_ESYSTEM, "cannot allocate %td bytes for '%s'", bytes, name);
    else if (HAS(map, UNLINK) && remove_name(map) != 0)
        status = th_fail(TH_ESYSTEM, "cannot remove '%s'", name);
    if (status != TH_OK) {
        munmap(data, bytes);
        return status;
    }
    map->size = bytes;
    *out = data;
    return TH_OK;
}

/* 0 bytes means the whole file. */
static th_status attach(void **out, mapping *map, ptrdiff_t bytes)
{
    if (!map || bytes < 0)
        return th_fail(TH_EVALUE,
                       "a mapping needs a context and a size of 0 or more, got %p and %td",
                       (void *)map, bytes);
    bool created = false;
    int fd = HAS(map, FROMFD) ? map->fd : open_or_create(map, &created);
    if (fd < 0 && !HAS(map, FROMFD))
        return th_fail(TH_ESYSTEM, "cannot open '%s'", map->filename);

    th_status status = map_descriptor(out, map, fd, bytes);
    if (status == TH_OK) {
        map->fd = HAS(map, KEEPFD) ? fd : -1;
        if (!HAS(map, KEEPFD))
            close(fd);
    } else if (!HAS(map, FROMFD)) {
        close(fd);
        if (created)
            remove_name(map);
    }
    return status;
}

static void detach(mapping *map, void *data, bool remove)
{
    if (map->fd >= 0)
        close(map->fd);
    if (data)
        munmap(data, map->size);
    if (remove)
        remove_name(map);
    th_free(map);
}

static void *map_malloc(void *context, ptrdiff_t bytes)
{
    void *data = NULL;
    th_raise_if(attach(&data, context, bytes));
    return data;
}

static void *map_realloc(void *context, void *block, ptrdiff_t bytes)
{
    (void)block;
    th_raise_if(th_fail(TH_EVALUE, "cannot resize the mapping of '%s' to %td bytes",
                        ((mapping *)context)->filename, bytes));
    return NULL;
}

static void map_free(void *context, void *block)
{
    mapping *map = context;
    detach(map, block, HAS(map, SHAREDMEM) && !HAS(map, FROMFD) && !HAS(map, UNLINK));
}

THAllocator THMapAllocator = {map_malloc, map_realloc, map_free};

th_status th_storage_map(th_storage **out, th_dtype dtype, const char *filename, ptrdiff_t size,
                         int flags)
{
    mapping *map;
    TH_TRY(th_mapping_new(&map, filename, -1, flags));
    th_status status = th_storage_new_from(out, dtype, size, &THMapAllocator, map);
    if (status != TH_OK) {
        th_free(map);
        return status;
    }
    (*out)->size = map->size / th_item_size(dtype);
    th_storage_clear_flags(*out, TH_STORAGE_RESIZABLE);
    return TH_OK;
}

int th_storage_shared_file(const th_storage *storage)
{
    const mapping *map = storage->allocatorContext;
    return storage->allocator == &THMapAllocator && is_shared(map) ? map->fd : -1;
}

int *th_mapping_refcount(void *data)
{
    return (int *)((char *)data - REFCOUNT_HEADER);
}

static th_status attach_counted(void **out, mapping *map, ptrdiff_t bytes)
{
    if (!map || !HAS(map, SHAREDMEM) || HAS(map, FROMFD) || HAS(map, KEEPFD) || HAS(map, UNLINK))
        return th_fail(TH_EVALUE,
                       "a refcounted mapping needs the SHAREDMEM flag and none of FROMFD, KEEPFD "
                       "and UNLINK, got flags %d",
                       map ? map->flags : 0);
    if (bytes < 0 || bytes > PTRDIFF_MAX - REFCOUNT_HEADER)
        return th_fail(TH_EOVERFLOW, "cannot map %td bytes of '%s'", bytes, map->filename);

    void *start;
    TH_TRY(attach(&start, map, REFCOUNT_HEADER + bytes));
    *out = (char *)start + REFCOUNT_HEADER;
    /* New shared memory is zero, so its creator counts itself like anyone else. */
    __atomic_fetch_add(th_mapping_refcount(*out), 1, __ATOMIC_ACQ_REL);
    return TH_OK;
}

static void *counted_malloc(void *context, ptrdiff_t bytes)
{
    void *data = NULL;
    th_raise_if(attach_counted(&data, context, bytes));
    return data;
}

static void counted_free(void *context, void *block)
{
    int *refcount = th_mapping_refcount(block);
    detach(context, refcount, __atomic_sub_fetch(refcount, 1, __ATOMIC_ACQ_REL) == 0);
}

THAllocator THRefcountedMapAllocator = {counted_malloc, map_realloc, counted_free};
