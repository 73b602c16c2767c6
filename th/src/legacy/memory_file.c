/* THMemoryFile.h. */
#include <TH/THMemoryFile.h>
#include <errno.h>

#include "base/memory.h"
#include "core/write_tracking.h"
#include "legacy/file.h"
#include "legacy/typed.h"

enum { LONGEST_NUMBER = 1023 };

typedef struct {
    THFile common;
    th_storage *storage; /* the contents, a NUL, and perhaps room to grow */
    long size, position;
} memory_file;

/* The storage is shared, and may have shrunk. */
static memory_file *refreshed(THFile *file)
{
    memory_file *memory = (memory_file *)file;
    memory->size = th_min(memory->size, th_max(memory->storage->size - 1, 0));
    memory->position = th_min(memory->position, memory->size);
    return memory;
}

static size_t read_items(THFile *file, void *data, size_t size, size_t count)
{
    memory_file *memory = refreshed(file);
    size_t done = th_min(count, (memory->size - memory->position) / size);
    if (done > 0)
        memmove(data, memory->storage->data + memory->position, done * size);
    memory->position += done * size;
    errno = 0;
    return done;
}

static size_t write_items(THFile *file, const void *data, size_t size, size_t count)
{
    memory_file *memory = refreshed(file);
    th_storage *storage = memory->storage;
    long end = memory->position + size * count;
    if (end >= storage->size) {
        /* The source may lie in the storage that is about to move. */
        uintptr_t offset = (uintptr_t)data - (uintptr_t)storage->data;
        bool inside = offset < (uintptr_t)storage->size;
        th_status status =
            th_storage_resize(storage, TH_Char, th_max(end + 1, storage->size / 2 * 3));
        if (status != TH_OK) {
            errno = status == TH_ENOMEM ? ENOMEM : ENOSPC;
            return 0;
        }
        data = inside ? storage->data + offset : data;
    }
    memmove(storage->data + memory->position, data, size * count);
    th_track_bytes_written(storage->data + memory->position, size * count + (end > memory->size));
    memory->position = end;
    if (end > memory->size)
        storage->data[memory->size = end] = '\0';
    return count;
}

static int peek(THFile *file)
{
    memory_file *memory = refreshed(file);
    return memory->position < memory->size ? (uint8_t)memory->storage->data[memory->position] : EOF;
}

static bool is_space(int byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool scan(THFile *file, th_dtype dtype, void *number)
{
    memory_file *memory = refreshed(file);
    const char *text = memory->storage->data;
    long at = memory->position, length = 0;
    while (at < memory->size && is_space(text[at]))
        at++;
    /* A copy, since whoever shares the storage may have overwritten its NUL. */
    char word[LONGEST_NUMBER + 1], *end;
    for (; at + length < memory->size && length < LONGEST_NUMBER && !is_space(text[at + length]);
         length++)
        word[length] = text[at + length];
    word[length] = '\0';
    if (dtype == TH_Long)
        *(long *)number = strtol(word, &end, 10);
    else if (dtype == TH_Float)
        *(float *)number = strtof(word, &end);
    else
        *(double *)number = strtod(word, &end);
    if (end > word)
        memory->position = at + (end - word);
    errno = 0;
    return end > word;
}

static bool seek(THFile *file, long position)
{
    memory_file *memory = refreshed(file);
    errno = EINVAL;
    if (position <= memory->size)
        memory->position = position < 0 ? memory->size : position;
    return position <= memory->size;
}

static long position(THFile *file)
{
    return refreshed(file)->position;
}

static bool flush(THFile *file)
{
    (void)file;
    return true;
}

static bool close_memory(THFile *file)
{
    th_storage_release(((memory_file *)file)->storage);
    return true;
}

static const legacy_file_kind in_memory = {read_items, write_items, scan,  peek,
                                           seek,       position,    flush, close_memory};

static th_status open_file(THFile **made, th_storage *storage, const char *mode)
{
    THFile common;
    if (storage && (storage->size == 0 || storage->data[storage->size - 1] != '\0'))
        return th_fail_argument(1, TH_EVALUE, "a storage of %td bytes does not end in a NUL",
                                storage->size);
    TH_TRY(legacy_file_start(&common, &in_memory, mode));
    if (storage) {
        th_storage_retain(storage);
    } else {
        TH_TRY(th_storage_new(&storage, TH_Char, 1));
        storage->data[0] = '\0';
    }
    memory_file *memory;
    th_status status = th_alloc(&memory, sizeof *memory);
    if (status != TH_OK) {
        th_storage_release(storage);
        return status;
    }
    *memory = (memory_file){common, storage, storage->size - 1, 0};
    *made = &memory->common;
    return TH_OK;
}

THFile *THMemoryFile_newWithStorage(THCharStorage *storage, const char *mode)
{
    RETURN(THFile *, open_file(&result, (th_storage *)storage, mode));
}

THFile *THMemoryFile_new(const char *mode)
{
    return THMemoryFile_newWithStorage(NULL, mode);
}

static th_status check_kind(const THFile *file)
{
    TH_TRY(legacy_file_check_open(file));
    return file->kind == &in_memory ? TH_OK : th_fail_argument(1, TH_ETYPE, "needs a memory file");
}

THCharStorage *THMemoryFile_storage(THFile *self)
{
    if (th_raise_if(check_kind(self)))
        return NULL;
    memory_file *memory = refreshed(self);
    if (memory->storage->size > memory->size + 1) {
        if (th_raise_if(th_storage_resize(memory->storage, TH_Char, memory->size + 1)))
            return NULL;
        th_track_move(memory->storage, false);
    }
    return (THCharStorage *)memory->storage;
}

void THMemoryFile_longSize(THFile *self, int size)
{
    if (!th_raise_if(check_kind(self)))
        th_raise_if(legacy_file_set_long_size(self, size));
}
