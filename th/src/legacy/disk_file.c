/* THDiskFile.h: files and pipes, through stdio. */
#include <TH/THDiskFile.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "core/write_tracking.h"
#include "legacy/file.h"
#include "legacy/typed.h"

typedef struct {
    THFile common;
    FILE *stream;
    bool is_pipe;
    enum { IDLE, READING, WRITING } last;
    char name[];
} disk_file;

static FILE *stream_for(THFile *file, bool writing)
{
    disk_file *disk = (disk_file *)file;
    /* stdio needs a seek between reading and writing. */
    if (disk->last == (writing ? READING : WRITING))
        fseek(disk->stream, 0, SEEK_CUR);
    disk->last = writing ? WRITING : READING;
    /* A file may have grown since its end was met. */
    if (feof_unlocked(disk->stream))
        clearerr(disk->stream);
    return disk->stream;
}

static size_t read_items(THFile *file, void *data, size_t size, size_t count)
{
    FILE *stream = stream_for(file, false);
    size_t bytes = fread(data, 1, size * count, stream), done = bytes / size;
    /* The file may end inside an item, which is then overwritten in part but not counted. */
    th_track_bytes_written((char *)data + done * size, bytes % size);
    errno = ferror_unlocked(stream) ? errno : 0;
    return done;
}

static size_t write_items(THFile *file, const void *data, size_t size, size_t count)
{
    return fwrite(data, size, count, stream_for(file, true));
}

static bool scan(THFile *file, th_dtype dtype, void *number)
{
    FILE *stream = stream_for(file, false);
    int found = dtype == TH_Long    ? fscanf(stream, "%ld", (long *)number)
                : dtype == TH_Float ? fscanf(stream, "%g", (float *)number)
                                    : fscanf(stream, "%lg", (double *)number);
    errno = ferror_unlocked(stream) ? errno : 0;
    return found == 1;
}

static int peek(THFile *file)
{
    FILE *stream = stream_for(file, false);
    return ungetc(getc(stream), stream);
}

static bool seek(THFile *file, long position)
{
    disk_file *disk = (disk_file *)file;
    return fseek(disk->stream, th_max(position, 0), position < 0 ? SEEK_END : SEEK_SET) == 0;
}

static long position(THFile *file)
{
    return ftell(((disk_file *)file)->stream);
}

static bool flush(THFile *file)
{
    disk_file *disk = (disk_file *)file;
    return disk->last != WRITING || fflush(disk->stream) == 0;
}

static bool close_stream(THFile *file)
{
    disk_file *disk = (disk_file *)file;
    bool flushed = flush(file);
    int reason = errno;
    /* A command's exit status is not an error of the file. */
    bool closed = disk->is_pipe ? (pclose(disk->stream), true) : fclose(disk->stream) == 0;
    errno = flushed ? errno : reason;
    return flushed && closed;
}

static const legacy_file_kind on_disk = {read_items, write_items, scan,  peek,
                                         seek,       position,    flush, close_stream};

static FILE *open_stream(const disk_file *disk)
{
    const THFile *file = &disk->common;
    if (disk->is_pipe)
        return popen(disk->name, file->readable ? "r" : "w");
    if (!file->readable || !file->writable)
        return fopen(disk->name, file->readable ? "rb" : "wb");
    /* No mode of fopen both creates a file and keeps what one holds. */
    int descriptor = open(disk->name, O_RDWR | O_CREAT, 0666);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r+b");
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

static th_status open_file(THFile **made, const char *name, const char *mode, bool quiet,
                           bool is_pipe)
{
    THFile common;
    *made = NULL;
    if (!name)
        return th_fail_argument(1, TH_EVALUE, "got NULL for a name");
    TH_TRY(legacy_file_start(&common, &on_disk, mode));
    if (is_pipe && common.readable && common.writable)
        return th_fail_argument(2, TH_EVALUE, "the mode of a pipe must be r or w, got '%s'", mode);
    common.quiet = quiet;

    disk_file *disk;
    TH_TRY(th_alloc(&disk, sizeof *disk + strlen(name) + 1));
    *disk = (disk_file){common, .is_pipe = is_pipe};
    strcpy(disk->name, name);
    if ((disk->stream = open_stream(disk))) {
        *made = &disk->common;
        return TH_OK;
    }
    th_status status =
        quiet ? TH_OK : th_fail(TH_ESYSTEM, "cannot open <%s> in mode %s", name, mode);
    th_free(disk);
    return status;
}

THFile *THDiskFile_new(const char *name, const char *mode, int quiet)
{
    RETURN(THFile *, open_file(&result, name, mode, quiet, false));
}

THFile *THPipeFile_new(const char *name, const char *mode, int quiet)
{
    RETURN(THFile *, open_file(&result, name, mode, quiet, true));
}

static th_status check_kind(const THFile *file, bool open)
{
    TH_TRY(open ? legacy_file_check_open(file) : legacy_file_check(file));
    return file->kind == &on_disk ? TH_OK
                                  : th_fail_argument(1, TH_ETYPE, "needs a disk file or a pipe");
}

const char *THDiskFile_name(THFile *self)
{
    return th_raise_if(check_kind(self, false)) ? NULL : ((disk_file *)self)->name;
}

int THDiskFile_isLittleEndianCPU(void)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
}

int THDiskFile_isBigEndianCPU(void)
{
    return !THDiskFile_isLittleEndianCPU();
}

static void set_swapping(THFile *file, bool swaps)
{
    if (!th_raise_if(check_kind(file, true)))
        file->swaps_bytes = swaps;
}

void THDiskFile_nativeEndianEncoding(THFile *self)
{
    set_swapping(self, false);
}

void THDiskFile_littleEndianEncoding(THFile *self)
{
    set_swapping(self, THDiskFile_isBigEndianCPU());
}

void THDiskFile_bigEndianEncoding(THFile *self)
{
    set_swapping(self, THDiskFile_isLittleEndianCPU());
}

void THDiskFile_longSize(THFile *self, int size)
{
    if (!th_raise_if(check_kind(self, true)))
        th_raise_if(legacy_file_set_long_size(self, size));
}

void THDiskFile_noBuffer(THFile *self)
{
    if (!th_raise_if(check_kind(self, true)) &&
        setvbuf(((disk_file *)self)->stream, NULL, _IONBF, 0))
        th_raise_if(th_fail(TH_ESYSTEM, "cannot turn off the buffer"));
}
