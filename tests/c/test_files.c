/* THFile, on disk, through pipes and in memory. */
#ifndef TH_GENERIC_FILE

#include <unistd.h>

#include "harness/harness.h"

#define IO(verb, form) TH_CONCAT_4(THFile_, verb, Real, form)

static THFile *open_scratch(bool on_disk)
{
    unlink("scratch");
    return on_disk ? THDiskFile_new("scratch", "rw", 0) : THMemoryFile_new("rw");
}

#define EACH_KIND(file)                                                                            \
    for (int on_disk = 0; on_disk < 2; on_disk++)                                                  \
        for (THFile *file = open_scratch(on_disk); file; THFile_free(file), file = NULL)

static void put(THFile *file, const char *text)
{
    CHECK_EQUAL(THFile_writeStringRaw(file, text, strlen(text)), strlen(text));
}

static void check_read(THFile *file, const char *format, const char *bytes, size_t length)
{
    char *got;
    CHECK_EQUAL(THFile_readStringRaw(file, format, &got), length);
    CHECK(length == 0 ? !got : memcmp(got, bytes, length) == 0);
    THFree(got);
}
#define CHECK_READ(file, format, bytes) check_read(file, format, bytes, sizeof bytes - 1)
#define CHECK_HOLDS(file, bytes) (THFile_seek(file, 0), CHECK_READ(file, "*a", bytes))

TEST(a_file_starts_as_spaced_text)
{
    EACH_KIND(file)
    {
        CHECK(THFile_isOpened(file) && THFile_isReadable(file) && THFile_isWritable(file));
        CHECK(!THFile_isBinary(file) && THFile_isAutoSpacing(file) && !THFile_isQuiet(file));
        THFile_writeIntRaw(file, (int[]){1, -20, 300}, 3);
        THFile_writeIntRaw(file, NULL, 0);
        THFile_writeFloatScalar(file, 0.1f);
        THFile_writeDoubleRaw(file, (double[]){0.1, -INFINITY}, 2);
        THFile_writeCharRaw(file, "a b", 3);
        THFile_writeHalfScalar(file, TH_float2half(1.5f));
        THFile_noAutoSpacing(file);
        THFile_writeLongRaw(file, LONGS(4, 5), 2);
        THFile_autoSpacing(file);
        CHECK_HOLDS(file, "1 -20 300\n0.100000001\n0.10000000000000001 -inf\na b\n1.5\n45");
    }
}

TEST(text_reads_skip_space_and_take_one_newline)
{
    EACH_KIND(file)
    {
        put(file, " \t12\r\n-3\n\n4.5e1;nan");
        THFile_seek(file, 0);
        short pair[2];
        CHECK(THFile_readShortRaw(file, pair, 2) == 2 && pair[0] == 12 && pair[1] == -3);
        CHECK_EQUAL(THFile_position(file), 9);
        CHECK_EQUAL(THFile_readFloatScalar(file), 45);
        CHECK_EQUAL(THFile_readCharScalar(file), ';');
        CHECK(isnan(THFile_readDoubleScalar(file)));
    }
}

TEST(strings_come_by_line_or_whole)
{
    EACH_KIND(file)
    {
        char *text, long_line[5001] = {0};
        put(file, "one\n\n");
        put(file, memset(long_line, 'x', 5000));
        put(file, "\nrest\nof it");
        THFile_seek(file, 0);
        CHECK_READ(file, "*l", "one");
        CHECK_READ(file, "*l", "");
        CHECK_READ(file, "*l", long_line);
        CHECK_READ(file, "*a", "rest\nof it");
        CHECK(!THFile_hasError(file));
        RAISES(GENERAL, "read 0 blocks", CHECK(!THFile_readStringRaw(file, "*l", &text)));
        RAISES(2, "'*n'", THFile_readStringRaw(file, "*n", &text));
        THFile_quiet(file);
        CHECK_READ(file, "*a", "");
        CHECK(THFile_hasError(file));
    }
}

TEST(a_short_read_raises_unless_the_file_is_quiet)
{
    EACH_KIND(file)
    {
        int numbers[3];
        put(file, "7 8 x");
        RAISES(GENERAL, "read 2 blocks instead of 3", THFile_seek(file, 0);
               CHECK(THFile_readIntRaw(file, numbers, 3) == 0));
        THFile_clearError(file);
        THFile_quiet(file);
        THFile_seek(file, 0);
        CHECK(!THFile_hasError(file) && THFile_isQuiet(file));
        CHECK(THFile_readIntRaw(file, numbers, 3) == 2 && THFile_hasError(file));
        THFile_pedantic(file);
        CHECK(!THFile_isQuiet(file));
    }
}

TEST(reads_and_writes_alternate_in_place)
{
    EACH_KIND(file)
    {
        put(file, "abcdef");
        THFile_seek(file, 1);
        THFile_binary(file);
        CHECK_EQUAL(THFile_readByteScalar(file), 'b');
        THFile_writeByteScalar(file, 'X');
        CHECK_EQUAL(THFile_readByteScalar(file), 'd');
        THFile_seekEnd(file);
        THFile_ascii(file);
        THFile_writeByteScalar(file, 'g');
        CHECK_HOLDS(file, "abXdefg\n");
        RAISES(2, "too large", THFile_seek(file, -1));
    }
}

TEST(longs_may_take_four_bytes)
{
    EACH_KIND(file)
    {
        void (*set_size)(THFile *, int) = on_disk ? THDiskFile_longSize : THMemoryFile_longSize;
        enum { MANY = 3000 };
        long numbers[MANY], got[MANY];
        for (long i = 0; i < MANY; i++)
            numbers[i] = 1000 - i;
        THFile_binary(file);
        set_size(file, 4);
        THFile_writeLongRaw(file, numbers, MANY);
        CHECK_EQUAL(THFile_position(file), 4 * MANY);
        THFile_seek(file, 0);
        CHECK(THFile_readLongRaw(file, got, MANY) == MANY && !memcmp(got, numbers, sizeof got));
        RAISES(1, "got 2", set_size(file, 2));
    }
}

TEST(byte_order)
{
    THFile *file = open_scratch(true);
    CHECK(THDiskFile_isLittleEndianCPU() == *(char *)&(int){1});
    CHECK(THDiskFile_isBigEndianCPU() != THDiskFile_isLittleEndianCPU());
    THFile_binary(file);
    THDiskFile_littleEndianEncoding(file);
    THFile_writeShortScalar(file, 0x0102);
    THDiskFile_bigEndianEncoding(file);
    THDiskFile_longSize(file, 4);
    THFile_writeFloatScalar(file, 1);
    THFile_writeLongScalar(file, -2);
    CHECK_HOLDS(file, "\2\1\x3F\x80\0\0\xFF\xFF\xFF\xFE");
    THFile_seek(file, 2);
    CHECK(THFile_readFloatScalar(file) == 1 && THFile_readLongScalar(file) == -2);
    THDiskFile_nativeEndianEncoding(file);
    THFile_seek(file, 0);
    CHECK(THFile_readShortScalar(file) == (THDiskFile_isLittleEndianCPU() ? 0x0102 : 0x0201));
    THFile_free(file);
}

TEST(modes_of_a_disk_file)
{
    RAISES(GENERAL, "<missing>", CHECK(!THDiskFile_new("missing", "r", 0)));
    CHECK(!THDiskFile_new("missing", "r", 1));
    RAISES(2, "'a'", CHECK(!THDiskFile_new("file", "a", 1)));
    THFile *writer = THDiskFile_new("file", "w", 0), *reader = THDiskFile_new("file", "r", 1);
    RAISES(1, "write-only", THFile_readIntScalar(writer));
    RAISES(1, "read-only", THFile_writeIntScalar(reader, 1));
    RAISES(1, "memory file", CHECK(!THMemoryFile_storage(reader)));
    put(writer, "old");
    CHECK_READ(reader, "*a", "");
    THFile_synchronize(writer);
    CHECK_READ(reader, "*a", "old");
    THFile_close(writer);
    CHECK(!THFile_isOpened(writer));
    CHECK_TEXT(THDiskFile_name(writer), "file");
    RAISES(1, "closed", put(writer, ""));
    RAISES(1, "closed", THFile_close(writer));
    THFile_free(writer);

    writer = THDiskFile_new("file", "rw", 0);
    THDiskFile_noBuffer(writer);
    put(writer, "c");
    CHECK_HOLDS(reader, "cld");
    THFile_free(writer);
    THFile_free(THDiskFile_new("file", "w", 0));
    CHECK_HOLDS(reader, "");
    THFile_free(reader);
}

TEST(a_full_disk_is_noticed_by_the_close)
{
    THFile *file = THDiskFile_new("/dev/full", "w", 1);
    if (!file)
        skip("there is no /dev/full");
    put(file, "lost");
    THFile_close(file);
    CHECK(THFile_hasError(file));
    THFile_free(file);
}

TEST(pipes_run_commands)
{
    RAISES(2, "pipe", CHECK(!THPipeFile_new("true", "rw", 0)));
    THFile *pipe = THPipeFile_new("tr 1 7 > piped", "w", 0);
    THFile_writeIntRaw(pipe, (int[]){10, 21}, 2);
    THFile_free(pipe);
    pipe = THPipeFile_new("cat piped", "r", 0);
    CHECK(THFile_readIntScalar(pipe) == 70 && THFile_readIntScalar(pipe) == 27);
    RAISES(GENERAL, "seek", THFile_seek(pipe, 0));
    THFile_free(pipe);
}

TEST(a_memory_file_shares_its_storage)
{
    THCharStorage *storage = STORAGE(THCharStorage_newWithSize3('4', '2', '!'));
    RAISES(1, "NUL", CHECK(!THMemoryFile_newWithStorage(storage, "r")));
    storage->data[2] = '\0';
    THFile *file = THMemoryFile_newWithStorage(storage, "rw");
    CHECK(storage->refcount == 2 && THFile_readIntScalar(file) == 42);
    RAISES(GENERAL, "position 3", THFile_seek(file, 3));
    RAISES(1, "disk file", THDiskFile_bigEndianEncoding(file));
    for (int i = 0; i < 10; i++) /* its own bytes, which move as it grows */
        THFile_writeStringRaw(file, storage->data, THFile_position(file));
    CHECK(THMemoryFile_storage(file) == storage && storage->size == 2049);
    CHECK_TEXT(storage->data + 2044, "4242");
    THCharStorage_resize(storage, 2);
    CHECK_HOLDS(file, "4");
    THFile_close(file);
    CHECK(storage->refcount == 1);
    THFile_free(file);
}

TEST(files_survive_lack_of_memory)
{
    THFile *file = NULL;
    char *text = NULL;
    SURVIVES_LACK_OF_MEMORY(file = THDiskFile_new("file", "w", 0));
    THFile_free(file);
    SURVIVES_LACK_OF_MEMORY(file = THMemoryFile_new("rw"));
    SURVIVES_LACK_OF_MEMORY(THFile_writeStringRaw(file, "some text", 9));
    SURVIVES_LACK_OF_MEMORY(THFile_seek(file, 0); THFile_readStringRaw(file, "*a", &text));
    CHECK(memcmp(text, "some text", 9) == 0);
    THFree(text);
    THFile_free(file);
}

#define TH_GENERIC_FILE "test_files.c"
#include <TH/THGenerateStoredTypes.h>

#else

TEST(every_type_comes_back_bit_for_bit)
{
    THStorage *sent = STORAGE(THStorage_(newWithSize)(600)),
              *got = STORAGE(THStorage_(newWithSize)(600));
    for (long i = 0; i < 600; i++)
        sent->data[i] = TH_CONVERT_ACCREAL_TO_REAL(i / 7.0);
    for (int binary = 0; binary < 2; binary++)
        EACH_KIND(file)
        {
            (binary ? THFile_binary : THFile_ascii)(file);
            CHECK(IO(write, )(file, sent) == 600 && IO(write, Raw)(file, sent->data + 50, 2) == 2);
            IO(write, Scalar)(file, sent->data[99]);
            THFile_seek(file, 0);
            CHECK(IO(read, )(file, got) == 600 && IO(read, Raw)(file, got->data + 50, 2) == 2);
            got->data[99] = IO(read, Scalar)(file);
            CHECK(memcmp(got->data, sent->data, 600 * sizeof(real)) == 0);
            memset(got->data, 0, 600 * sizeof(real));
        }
}

#endif
