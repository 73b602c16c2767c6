/* What every kind of THFile shares. A kind supplies only the byte I/O. */
#pragma once

#include <TH/THFile.h>

#include "base/raise.h"
#include "core/dtype.h"

/* Each is called only on an open file. One that falls short leaves the reason in errno, or 0 there
 * at the end of the file. */
typedef struct {
    /* Each returns how many items it moved. */
    size_t (*read)(THFile *file, void *data, size_t size, size_t count);
    size_t (*write)(THFile *file, const void *data, size_t size, size_t count);
    /* Skips white space, and parses one Long, Float or Double. */
    bool (*scan)(THFile *file, th_dtype dtype, void *number);
    /* The next byte, which stays unread, or EOF. */
    int (*peek)(THFile *file);
    /* To `position`, or to the end if that is -1. */
    bool (*seek)(THFile *file, long position);
    long (*position)(THFile *file);
    bool (*flush)(THFile *file);
    /* The file is closed even if this fails. */
    bool (*close)(THFile *file);
} legacy_file_kind;

/* A kind's own struct starts with this, and is one block from th_alloc. */
struct THFile {
    const legacy_file_kind *kind;
    bool open, readable, writable;
    bool quiet, binary, auto_spacing, has_error;
    bool swaps_bytes;
    bool short_longs;
};

/* Sets every field for a file that is about to open. */
th_status legacy_file_start(THFile *file, const legacy_file_kind *kind, const char *mode);

th_status legacy_file_check(const THFile *file);
th_status legacy_file_check_open(const THFile *file);

th_status legacy_file_set_long_size(THFile *file, int size);

/* Sets the error flag after a recorded failure. A quiet file does not raise. */
static inline th_status legacy_file_error(THFile *file, th_status status)
{
    file->has_error = true;
    return file->quiet ? TH_OK : status;
}
