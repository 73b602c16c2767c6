/* THFile. An input is a count of steps, two bytes for each, and then the contents of a file. The
 * steps run on a memory file and on a disk file. */
#ifndef TH_GENERIC_FILE

#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

#define IO(verb, form) TH_CONCAT_4(THFile_, verb, Real, form)

/* A short transfer is an error, or else a flag on a quiet file. */
static void check_transfer(THFile *file, long errors_before, size_t done, size_t count)
{
    assert(done <= count);
    assert((done == count) == (errors == errors_before && !THFile_hasError(file)) || count == 0);
}

#define TH_GENERIC_FILE "thfile.c"
#include <TH/THGenerateStoredTypes.h>

#define EACH_TYPE(f) f##Byte, f##Char, f##Short, f##Int, f##Long, f##Half, f##Float, f##Double
static void (*const transfers[])(THFile *, size_t) = {EACH_TYPE(read_), EACH_TYPE(write_)};
static void (*const switches[])(THFile *) = {
    THFile_binary, THFile_ascii,    THFile_autoSpacing, THFile_noAutoSpacing,
    THFile_quiet,  THFile_pedantic, THFile_seekEnd,     THFile_synchronize,
};
static void (*const orders[])(THFile *) = {THDiskFile_littleEndianEncoding,
                                           THDiskFile_bigEndianEncoding};

static void read_string(THFile *file, bool line)
{
    char *text = NULL;
    size_t start = THFile_position(file);
    size_t length = THFile_readStringRaw(file, line ? "*l" : "*a", &text);
    assert(!text == !length && THFile_position(file) - start - length <= line);
    assert(!line || !text || !memchr(text, '\n', length));
    THFree(text);
}

/* `storage` is NULL for a disk file. */
static void run_steps(THFile *file, THCharStorage *storage, input steps)
{
    while (steps.size) {
        unsigned step = take(&steps, 1) % 32, number = take(&steps, 1);
        /* Up to 127, and then in strides that pass every buffer's size. */
        size_t count = number < 128 ? number : (number - 127) * 37;
        THFile_clearError(file);
        if (step < 16)
            transfers[step](file, count);
        else if (step < 24)
            switches[step - 16](file);
        else if (step < 26)
            read_string(file, step % 2);
        else if (step == 26)
            THFile_seek(file, count);
        else if (step == 27)
            (storage ? THMemoryFile_longSize : THDiskFile_longSize)(file, number);
        else if (step == 28)
            orders[number % 2](file);
        else if (step == 29)
            THMemoryFile_storage(file);
        else if (step == 30 && storage && (ptrdiff_t)count < storage->size)
            THCharStorage_resize(storage, count);
        else if (step == 31 && number == 0)
            THFile_close(file);
    }
    THFile_free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input contents = {data, size};
    uint8_t steps[2 * 32];
    unsigned first = take(&contents, 1), length = 2 * (first % 32);
    const char *mode = first < 128 ? "rw" : "r";
    take_bytes(&contents, steps, length);

    THCharStorage *storage = THCharStorage_newWithSize(contents.size + 1);
    take_bytes(&(input){contents.data, contents.size}, storage->data, storage->size);
    run_steps(THMemoryFile_newWithStorage(storage, mode), storage, (input){steps, length});
    assert(storage->refcount == 1);
    THCharStorage_free(storage);

    char path[32];
    int descriptor = memfd_create("thfile", 0);
    assert(write(descriptor, contents.data, contents.size) == (ssize_t)contents.size);
    sprintf(path, "/proc/self/fd/%d", descriptor);
    run_steps(THDiskFile_new(path, mode, 0), NULL, (input){steps, length});
    close(descriptor);
    return 0;
}

#else

/* Whatever was read must come back from text, but for the payload of a NaN. */
static void TH_CONCAT_2(check_text_, Real)(real *values, size_t count)
{
    THFile *text = THMemoryFile_new("rw");
    IO(write, Raw)(text, values, count);
    THFile_seek(text, 0);
    real back[count + 1];
    assert(IO(read, Raw)(text, back, count) == count);
    for (size_t i = 0; i < count; i++)
        assert(!memcmp(back + i, values + i, sizeof(real)) ||
               (isnan((double)TH_CONVERT_REAL_TO_ACCREAL(back[i])) &&
                isnan((double)TH_CONVERT_REAL_TO_ACCREAL(values[i]))));
    THFile_free(text);
}

static void TH_CONCAT_2(read_, Real)(THFile *file, size_t count)
{
    long before = errors;
    real *values = malloc(count * sizeof(real));
    size_t done = IO(read, Raw)(file, values, count);
    check_transfer(file, before, done, count);
    TH_CONCAT_2(check_text_, Real)(values, th_min(done, 8));
    free(values);
}

static void TH_CONCAT_2(write_, Real)(THFile *file, size_t count)
{
    long before = errors;
    /* Formatting is slow, and has no buffer to pass. */
    count = THFile_isBinary(file) ? count : count % 16;
    real *values = memset(malloc(count * sizeof(real)), count * 17, count * sizeof(real));
    check_transfer(file, before, IO(write, Raw)(file, values, count), count);
    free(values);
}

#endif
