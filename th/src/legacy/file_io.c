/* THFile.h: reading and writing. Untyped adapters here, casts in generic/file.h. */
#include <errno.h>
#include <locale.h>
#include <pthread.h>

#include "base/memory.h"
#include "core/element.h"
#include "core/write_tracking.h"
#include "legacy/file.h"
#include "legacy/typed.h"

enum { BUFFER_BYTES = 4096 };

static void swap_bytes(char *data, long size, size_t count)
{
    for (size_t i = 0; i < count; i++, data += size)
        th_store_bits(size, data, __builtin_bswap64(th_load_bits(size, data)) >> (64 - 8 * size));
}

static th_dtype stored_type(const THFile *file, th_dtype dtype)
{
    return dtype == TH_Long && file->short_longs ? TH_Int : dtype;
}

static size_t read_binary(THFile *file, th_dtype dtype, char *data, size_t count)
{
    long size = th_item_size(stored_type(file, dtype));
    size_t done = file->kind->read(file, data, size, count);
    if (file->swaps_bytes)
        swap_bytes(data, size, done);
    /* From the end, so that widening overwrites nothing that is still to come. */
    for (size_t i = done; size < th_item_size(dtype) && i-- > 0;)
        th_store_bits(sizeof(long), data + i * sizeof(long), th_load_bits(size, data + i * size));
    return done;
}

static size_t write_binary(THFile *file, th_dtype dtype, const char *data, size_t count)
{
    long size = th_item_size(stored_type(file, dtype)), own_size = th_item_size(dtype);
    if (size == own_size && (size == 1 || !file->swaps_bytes))
        return file->kind->write(file, data, size, count);
    char buffer[BUFFER_BYTES];
    for (size_t done = 0; done < count;) {
        size_t batch = th_min(count - done, BUFFER_BYTES / size);
        for (size_t i = 0; i < batch; i++)
            th_store_bits(size, buffer + i * size,
                          th_load_bits(own_size, data + (done + i) * own_size));
        if (file->swaps_bytes)
            swap_bytes(buffer, size, batch);
        size_t written = file->kind->write(file, buffer, size, batch);
        done += written;
        if (written < batch)
            return done;
    }
    return count;
}

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

/* Returns the locale to go back to. A program's own might write decimal commas. */
static locale_t use_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

static size_t read_numbers(THFile *file, th_dtype dtype, char *data, size_t count)
{
    th_dtype parsed = !th_is_floating(dtype) ? TH_Long : dtype == TH_Double ? TH_Double : TH_Float;
    locale_t own = use_c_locale();
    size_t done = 0;
    for (th_element number; done < count && file->kind->scan(file, parsed, &number); done++)
        th_convert_element(dtype, data + done * th_item_size(dtype), parsed, &number);
    uselocale(own);
    return done;
}

static size_t write_numbers(THFile *file, th_dtype dtype, const char *data, size_t count)
{
    size_t done = 0;
    for (; done < count; done++, data += th_item_size(dtype)) {
        char text[32];
        const char *space = file->auto_spacing && done > 0 ? " " : "";
        /* Writing can reach an allocator, which is someone else's code. */
        locale_t own = use_c_locale();
        int length = th_is_floating(dtype)
                         ? sprintf(text, "%s%.*g", space, dtype == TH_Double ? 17 : 9,
                                   th_load_double(dtype, data))
                         : sprintf(text, "%s%ld", space, (long)th_load_integer(dtype, data));
        uselocale(own);
        if (file->kind->write(file, text, length, 1) != 1)
            break;
    }
    return done;
}

static th_status check_transfer(const THFile *file, bool writing, const void *data, size_t count)
{
    TH_TRY(legacy_file_check_open(file));
    if (!(writing ? file->writable : file->readable))
        return th_fail_argument(1, TH_EVALUE,
                                writing ? "attempt to write in a read-only file"
                                        : "attempt to read in a write-only file");
    if (count > 0 && (!data || count > LONG_MAX / sizeof(double)))
        return th_fail_argument(2, TH_EVALUE, "no array holds %zu elements at %p", count, data);
    errno = 0;
    return TH_OK;
}

static th_status fail_incomplete(THFile *file, bool writing, size_t done, size_t count)
{
    th_status status = errno ? TH_ESYSTEM : TH_EVALUE;
    return legacy_file_error(file, th_fail(status, "%s %zu blocks instead of %zu",
                                           writing ? "write error: wrote" : "read error: read",
                                           done, count));
}

static bool ends_line(const THFile *file, size_t count)
{
    return !file->binary && file->auto_spacing && count > 0;
}

static th_status read_elements(size_t *done, THFile *file, th_dtype dtype, void *data, size_t count)
{
    TH_TRY(check_transfer(file, false, data, count));
    bool raw = file->binary || th_item_size(dtype) == 1;
    *done = count == 0 ? 0 : (raw ? read_binary : read_numbers)(file, dtype, data, count);
    th_track_bytes_written(data, *done * th_item_size(dtype));
    if (ends_line(file, count) && file->kind->peek(file) == '\n')
        file->kind->read(file, &(char){0}, 1, 1);
    return *done == count ? TH_OK : fail_incomplete(file, false, *done, count);
}

static th_status write_elements(size_t *done, THFile *file, th_dtype dtype, const void *data,
                                size_t count)
{
    TH_TRY(check_transfer(file, true, data, count));
    bool raw = file->binary || th_item_size(dtype) == 1;
    *done = count == 0 ? 0 : (raw ? write_binary : write_numbers)(file, dtype, data, count);
    if (*done == count && ends_line(file, count) && file->kind->write(file, "\n", 1, 1) != 1)
        --*done;
    return *done == count ? TH_OK : fail_incomplete(file, true, *done, count);
}

static th_status check_storage(const void *storage)
{
    return storage ? TH_OK : th_fail_argument(2, TH_EVALUE, "got NULL for a storage");
}

static th_status gather_text(char **text, size_t *length, THFile *file, bool line)
{
    for (size_t capacity = 0;;) {
        if (*length == capacity)
            TH_TRY(th_realloc(text, capacity = 2 * capacity + 128));
        size_t got = file->kind->read(file, *text + *length, 1, line ? 1 : capacity - *length);
        if (got == 0)
            return *length > 0 && !errno ? TH_OK : fail_incomplete(file, false, 0, 1);
        if (line && (*text)[*length] == '\n')
            return TH_OK;
        *length += got;
    }
}

static th_status read_string(size_t *length, THFile *file, const char *format, char **str)
{
    TH_TRY(check_transfer(file, false, str, 1));
    if (!format || format[0] != '*' || (format[1] != 'a' && format[1] != 'l'))
        return th_fail_argument(2, TH_EVALUE, "the format must be *a or *l, got '%.20s'",
                                format ? format : "(null)");
    *str = NULL;
    *length = 0;
    th_status status = gather_text(str, length, file, format[1] == 'l');
    if (status != TH_OK || *length == 0) {
        th_free(*str);
        *str = NULL;
    }
    return status;
}

size_t THFile_readStringRaw(THFile *self, const char *format, char **str)
{
    RETURN(size_t, read_string(&result, self, format, str));
}

static th_status write_string(size_t *done, THFile *file, const char *str, size_t size)
{
    TH_TRY(check_transfer(file, true, str, size));
    *done = size == 0 ? 0 : file->kind->write(file, str, 1, size);
    return *done == size ? TH_OK : fail_incomplete(file, true, *done, size);
}

size_t THFile_writeStringRaw(THFile *self, const char *str, size_t size)
{
    RETURN(size_t, write_string(&result, self, str, size));
}

#define TH_GENERIC_FILE "legacy/generic/file.h"
#include <TH/THGenerateStoredTypes.h>
