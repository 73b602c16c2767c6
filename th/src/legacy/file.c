/* THFile.h: modes, positions and lifetime. */
#include "legacy/file.h"

#include "base/memory.h"

th_status legacy_file_start(THFile *file, const legacy_file_kind *kind, const char *mode)
{
    mode = mode ? mode : "(null)";
    bool both = strcmp(mode, "rw") == 0;
    *file = (THFile){.kind = kind,
                     .open = true,
                     .readable = both || strcmp(mode, "r") == 0,
                     .writable = both || strcmp(mode, "w") == 0,
                     .auto_spacing = true};
    if (!file->readable && !file->writable)
        return th_fail_argument(2, TH_EVALUE, "the mode must be r, w or rw, got '%.20s'", mode);
    return TH_OK;
}

th_status legacy_file_check(const THFile *file)
{
    return file ? TH_OK : th_fail_argument(1, TH_EVALUE, "got NULL for a file");
}

th_status legacy_file_check_open(const THFile *file)
{
    TH_TRY(legacy_file_check(file));
    return file->open ? TH_OK : th_fail_argument(1, TH_EVALUE, "attempt to use a closed file");
}

th_status legacy_file_set_long_size(THFile *file, int size)
{
    if (size != 0 && size != 4 && size != 8)
        return th_fail_argument(1, TH_EVALUE, "the size of a long must be 0, 4 or 8, got %d", size);
    file->short_longs = size == 4;
    return TH_OK;
}

#define GETTER(name, field)                                                                        \
    int THFile_##name(THFile *self)                                                                \
    {                                                                                              \
        return !th_raise_if(legacy_file_check(self)) && self->field;                               \
    }
#define SETTER(name, field, value)                                                                 \
    void THFile_##name(THFile *self)                                                               \
    {                                                                                              \
        if (!th_raise_if(legacy_file_check(self)))                                                 \
            self->field = value;                                                                   \
    }

// clang-format off
GETTER(isOpened, open)
GETTER(isReadable, readable)
GETTER(isWritable, writable)
GETTER(isQuiet, quiet)
GETTER(isBinary, binary)
GETTER(isAutoSpacing, auto_spacing)
GETTER(hasError, has_error)
SETTER(quiet, quiet, true)
SETTER(pedantic, quiet, false)
SETTER(binary, binary, true)
SETTER(ascii, binary, false)
SETTER(autoSpacing, auto_spacing, true)
SETTER(noAutoSpacing, auto_spacing, false)
SETTER(clearError, has_error, false)
// clang-format on

static th_status seek(THFile *file, size_t position, bool to_end)
{
    TH_TRY(legacy_file_check_open(file));
    if (position > LONG_MAX)
        return th_fail_argument(2, TH_EVALUE, "position %zu is too large", position);
    if (file->kind->seek(file, to_end ? -1 : (long)position))
        return TH_OK;
    return legacy_file_error(
        file, to_end ? th_fail(TH_ESYSTEM, "unable to seek to the end")
                     : th_fail(TH_ESYSTEM, "unable to seek to position %zu", position));
}

void THFile_seek(THFile *self, size_t position)
{
    th_raise_if(seek(self, position, false));
}

void THFile_seekEnd(THFile *self)
{
    th_raise_if(seek(self, 0, true));
}

size_t THFile_position(THFile *self)
{
    if (th_raise_if(legacy_file_check_open(self)))
        return 0;
    long position = self->kind->position(self);
    if (position < 0)
        th_raise_if(legacy_file_error(self, th_fail(TH_ESYSTEM, "unable to tell the position")));
    return th_max(position, 0);
}

void THFile_synchronize(THFile *self)
{
    if (!th_raise_if(legacy_file_check_open(self)) && !self->kind->flush(self))
        th_raise_if(legacy_file_error(self, th_fail(TH_ESYSTEM, "write error in flushing")));
}

void THFile_close(THFile *self)
{
    if (th_raise_if(legacy_file_check_open(self)))
        return;
    self->open = false;
    if (!self->kind->close(self))
        th_raise_if(legacy_file_error(self, th_fail(TH_ESYSTEM, "write error in closing")));
}

void THFile_free(THFile *self)
{
    if (self && self->open)
        self->kind->close(self);
    th_free(self);
}
