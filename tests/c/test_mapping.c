/* Storages over files and POSIX shared memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/harness.h"

enum {
    SHARED = TH_ALLOCATOR_MAPPED_SHARED,
    SHAREDMEM = TH_ALLOCATOR_MAPPED_SHAREDMEM,
    EXCLUSIVE = TH_ALLOCATOR_MAPPED_EXCLUSIVE,
    NOCREATE = TH_ALLOCATOR_MAPPED_NOCREATE,
    KEEPFD = TH_ALLOCATOR_MAPPED_KEEPFD,
    FROMFD = TH_ALLOCATOR_MAPPED_FROMFD,
    UNLINK = TH_ALLOCATOR_MAPPED_UNLINK,
};

#define REFUSES_TO_MAP(text, ...)                                                                  \
    RAISES(GENERAL, text, CHECK(!THCharStorage_newWithMapping(__VA_ARGS__)))
#define FILE_HOLDS(bytes) file_holds(bytes, sizeof bytes - 1)

static void write_file(const char *text)
{
    int fd = open("file", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    CHECK_EQUAL(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static bool file_holds(const char *bytes, long count)
{
    char contents[64];
    int fd = open("file", O_RDONLY);
    long length = read(fd, contents, sizeof contents);
    close(fd);
    return length == count && memcmp(contents, bytes, count) == 0;
}

static const char *memory_name(void)
{
    static char name[64];
    if (!*name)
        snprintf(name, sizeof name, "/pyth-test-%d-%ld", getpid(), time(NULL));
    return name;
}

static bool memory_exists(void)
{
    int fd = shm_open(memory_name(), O_RDONLY, 0);
    return fd >= 0 && close(fd) == 0;
}

TEST(writes_to_a_private_mapping_never_reach_the_file)
{
    write_file("abcd");
    THCharStorage *storage = THCharStorage_newWithMapping("file", 3, 0);
    CHECK(storage->size == 3 && storage->data[2] == 'c');
    THCharStorage_fill(storage, 'x');
    CHECK_EQUAL(storage->data[0], 'x');
    THCharStorage_free(storage);
    CHECK(FILE_HOLDS("abcd"));
}

TEST(writes_to_a_shared_mapping_reach_the_file)
{
    write_file("abcd");
    THCharStorage_fill(STORAGE(THCharStorage_newWithMapping("file", 2, SHARED)), 'x');
    CHECK(FILE_HOLDS("xxcd"));
}

TEST(longer_shared_mapping_adds_zeros_and_keeps_every_byte)
{
    write_file("abc");
    CHECK_EQUAL(STORAGE(THShortStorage_newWithMapping("file", 3, SHARED))->size, 3);
    CHECK(FILE_HOLDS("abc\0\0\0"));
}

TEST(shared_mapping_creates_a_file_for_its_owner_alone)
{
    umask(0);
    THIntStorage_free(THIntStorage_newWithMapping("file", 3, SHARED));
    struct stat file;
    CHECK(stat("file", &file) == 0 && file.st_size == 12 && (file.st_mode & 0777) == 0600);
}

TEST(size_zero_maps_all_the_whole_elements)
{
    write_file("0123456789");
    CHECK_EQUAL(STORAGE(THIntStorage_newWithMapping("file", 0, 0))->size, 2);
    free_operands();
    write_file("012");
    CHECK_EQUAL(STORAGE(THIntStorage_newWithMapping("file", 0, SHARED))->size, 0);
    CHECK(FILE_HOLDS("012"));
}

TEST(empty_file_gives_an_empty_storage)
{
    write_file("");
    CHECK_EQUAL(STORAGE(THCharStorage_newWithMapping("file", 0, 0))->size, 0);
    CHECK_EQUAL(STORAGE(THCharStorage_newWithMapping("file", 0, SHARED))->size, 0);
}

TEST(file_that_cannot_be_mapped_gives_its_path_and_the_reason)
{
    write_file("abcd");
    CHECK(mkdir("folder", 0700) == 0 && mkfifo("pipe", 0600) == 0);
    REFUSES_TO_MAP("'absent': No such file", "absent", 0, 0);
    REFUSES_TO_MAP("'absent/file': No such file", "absent/file", 1, SHARED);
    REFUSES_TO_MAP("5 bytes of 'file', which has only 4", "file", 5, 0);
    REFUSES_TO_MAP("'folder'", "folder", 0, 0);
    REFUSES_TO_MAP("'pipe'", "pipe", 0, 0);
    REFUSES_TO_MAP("No such file", NULL, 0, 0);
}

TEST(read_only_file_can_be_mapped_only_privately)
{
    enum { NOBODY = 65534 };
    write_file("abcd");
    CHECK(chmod("file", 0444) == 0 && chmod(".", 0711) == 0);
    if (geteuid() == 0 && seteuid(NOBODY) != 0)
        skip("permissions do not bind this user");
    REFUSES_TO_MAP("'file': Permission denied", "file", 0, SHARED);
    CHECK_EQUAL(STORAGE(THCharStorage_newWithMapping("file", 0, 0))->size, 4);
    CHECK(seteuid(getuid()) == 0);
}

TEST(refused_mapping_neither_creates_nor_extends_a_file)
{
    write_file("abcd");
    REFUSES_TO_MAP("'file'", "file", 1L << 62, SHARED);
    REFUSES_TO_MAP("'new'", "new", 1L << 62, SHARED);
    REFUSES_TO_MAP("-1", "new", -1, SHARED);
    RAISES(GENERAL, "overflow", CHECK(!THIntStorage_newWithMapping("new", 1L << 62, SHARED)));
    CHECK(FILE_HOLDS("abcd") && access("new", F_OK) != 0);
}

TEST(mapping_cannot_be_resized)
{
    THCharStorage *storage = STORAGE(THCharStorage_newWithMapping("file", 4, SHARED));
    THCharTensor *tensor = TENSOR(THCharTensor_newWithStorage1d(storage, 0, 4, 1));
    CHECK_EQUAL(storage->flag, 5);
    RAISES(GENERAL, "not resizable", THCharStorage_resize(storage, 8));
    RAISES(GENERAL, "not resizable", THCharTensor_resize1d(tensor, 8));
    THCharStorage_setFlag(storage, TH_STORAGE_RESIZABLE);
    RAISES(GENERAL, "'file'", THCharStorage_resize(storage, 8));
}

TEST(exclusive_needs_a_new_name_and_nocreate_an_old_one)
{
    REFUSES_TO_MAP("No such file", "file", 2, SHARED | NOCREATE);
    REFUSES_TO_MAP("EXCLUSIVE", "file", 2, EXCLUSIVE);
    THCharStorage_fill(STORAGE(THCharStorage_newWithMapping("file", 2, SHARED | EXCLUSIVE)), 'x');
    REFUSES_TO_MAP("File exists", "file", 2, SHARED | EXCLUSIVE);
    CHECK_EQUAL(STORAGE(THCharStorage_newWithMapping("file", 2, SHARED | NOCREATE))->data[1], 'x');
}

TEST(unlink_removes_the_name_at_once)
{
    write_file("abcd");
    THCharStorage *storage = STORAGE(THCharStorage_newWithMapping("file", 0, SHARED | UNLINK));
    CHECK(access("file", F_OK) != 0 && storage->data[3] == 'd');
    CHECK_EQUAL(STORAGE(THCharStorage_newWithMapping(memory_name(), 4, SHAREDMEM | UNLINK))->size,
                4);
    CHECK(!memory_exists());
}

TEST(descriptor_stays_open_only_with_keepfd)
{
    long before = resources_held().descriptors;
    THCharStorage *closed = STORAGE(THCharStorage_newWithMapping("file", 4, SHARED));
    CHECK_EQUAL(THMapAllocatorContext_fd(closed->allocatorContext), -1);
    CHECK_EQUAL(resources_held().descriptors, before);

    THCharStorage *kept = STORAGE(THCharStorage_newWithMapping("file", 4, SHARED | KEEPFD));
    CHECK_EQUAL(pwrite(THMapAllocatorContext_fd(kept->allocatorContext), "z", 1, 2), 1);
    CHECK_EQUAL(closed->data[2], 'z');
}

TEST(fromfd_maps_the_descriptor_and_takes_it_over)
{
    write_file("abcd");
    for (int keep = 0; keep <= KEEPFD; keep += KEEPFD) {
        int fd = open("file", O_RDWR);
        THMapAllocatorContext *context =
            THMapAllocatorContext_newWithFd("label", fd, SHARED | FROMFD | keep);
        char *data = THMapAllocator.malloc(context, 0);
        CHECK(data[3] == 'd' && THMapAllocatorContext_size(context) == 4);
        CHECK_TEXT(THMapAllocatorContext_filename(context), "label");
        CHECK_EQUAL(fcntl(fd, F_GETFD) != -1, keep != 0);
        THMapAllocator.free(context, data);
        CHECK_EQUAL(fcntl(fd, F_GETFD), -1);
    }
}

TEST(context_and_descriptor_stay_the_callers_after_a_failure)
{
    write_file("abcd");
    int fd = open("file", O_RDONLY);
    THMapAllocatorContext *context = THMapAllocatorContext_newWithFd(NULL, fd, SHARED | FROMFD);
    RAISES(GENERAL, "Permission denied", CHECK(!THMapAllocator.malloc(context, 4)));
    RAISES(GENERAL, "-4", CHECK(!THMapAllocator.malloc(context, -4)));
    RAISES(GENERAL, "context", CHECK(!THMapAllocator.malloc(NULL, 4)));
    REFUSES_TO_MAP("Bad file descriptor", "file", 4, FROMFD);
    THMapAllocatorContext_free(context);
    CHECK(close(fd) == 0);
}

TEST(shared_memory_is_seen_by_name_until_it_is_freed)
{
    THIntStorage *first = THIntStorage_newWithMapping(memory_name(), 4, SHAREDMEM | EXCLUSIVE);
    THIntStorage *second =
        STORAGE(THIntStorage_newWithMapping(memory_name(), 0, SHAREDMEM | NOCREATE));
    first->data[3] = 42;
    THIntStorage_free(first);
    CHECK(second->size == 4 && second->data[3] == 42 && !memory_exists());
}

static THIntStorage *new_counted(int flags)
{
    THMapAllocatorContext *context = THMapAllocatorContext_new(memory_name(), SHAREDMEM | flags);
    return THIntStorage_newWithAllocator(4, &THRefcountedMapAllocator, context);
}

static void join_write_and_leave(void *context)
{
    (void)context;
    THIntStorage *storage = new_counted(NOCREATE);
    storage->data[3] = 42;
    THIntStorage_free(storage);
}

TEST(counted_memory_lasts_until_its_last_user_leaves)
{
    THIntStorage *storage = new_counted(EXCLUSIVE);
    THIntStorage_fill(storage, -1);
    CHECK_EQUAL(status_of_child(join_write_and_leave, NULL), 0);
    CHECK(storage->data[3] == 42 && memory_exists());
    THIntStorage_free(storage);
    CHECK(!memory_exists());
}

static void free_inherited(void *storage)
{
    THIntStorage_free(storage);
}

TEST(incref_counts_a_forked_child_as_a_user)
{
    THIntStorage *storage = new_counted(EXCLUSIVE);
    THRefcountedMapAllocator_incref(storage->allocatorContext, storage->data);
    CHECK_EQUAL(status_of_child(free_inherited, storage), 0);
    CHECK(memory_exists());
    THIntStorage_free(storage);
    CHECK(!memory_exists());
}

TEST(decref_gives_one_on_reaching_zero)
{
    THIntStorage *storage = STORAGE(new_counted(EXCLUSIVE));
    THRefcountedMapAllocator_incref(storage->allocatorContext, storage->data);
    CHECK_EQUAL(THRefcountedMapAllocator_decref(storage->allocatorContext, storage->data), 0);
    CHECK_EQUAL(THRefcountedMapAllocator_decref(storage->allocatorContext, storage->data), 1);
    THRefcountedMapAllocator_incref(storage->allocatorContext, storage->data);
}

TEST(counted_memory_refuses_other_flags_and_sizes)
{
    int flags[] = {0, SHARED, SHAREDMEM | KEEPFD, SHAREDMEM | FROMFD, SHAREDMEM | UNLINK};
    for (long i = 0; i < COUNT(flags); i++) {
        THMapAllocatorContext *context = THMapAllocatorContext_new(memory_name(), flags[i]);
        RAISES(GENERAL, "SHAREDMEM", CHECK(!THRefcountedMapAllocator.malloc(context, 4)));
        THMapAllocatorContext_free(context);
    }
    THIntStorage *storage = STORAGE(new_counted(EXCLUSIVE));
    RAISES(GENERAL, "cannot resize", THIntStorage_resize(storage, 8));
    RAISES(GENERAL, "9223372036854775807",
           CHECK(!THRefcountedMapAllocator.malloc(storage->allocatorContext, PTRDIFF_MAX)));
}
