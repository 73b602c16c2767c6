#include "base/openblas_memory.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

enum { BYTES_PER_THREAD = 1 << 20 };

/* What OpenBLAS would have called. The memory is its own, so it comes from the same place. */
static void *(*system_mmap)(void *address, size_t bytes, int protection, int flags, int fd, off_t);
static int (*system_munmap)(void *address, size_t bytes);
static void *(*system_malloc)(size_t bytes);

static void *_Atomic buffers[TH_BLAS_MAX_BUFFERS];
static void *_Atomic headroom;
static size_t tls_module;
static pthread_key_t is_prepared; /* reading a thread-local variable could allocate */

__attribute__((constructor)) static void find_system_functions(void)
{
    system_mmap = dlsym(RTLD_DEFAULT, "mmap");
    system_munmap = dlsym(RTLD_DEFAULT, "munmap");
    system_malloc = dlsym(RTLD_DEFAULT, "malloc");
}

/* Writable, so that it counts against every limit. Its pages cost nothing until they are used. */
static void *reserve(size_t bytes)
{
    void *block =
        system_mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : block;
}

bool th_blas_can_map(size_t bytes)
{
    void *block = reserve(bytes);
    if (block)
        system_munmap(block, bytes);
    return block;
}

bool th_blas_reserve_buffer(void)
{
    void *block = reserve(TH_BLAS_BUFFER_BYTES);
    for (int i = 0; block && i < TH_BLAS_MAX_BUFFERS; i++)
        if (atomic_compare_exchange_strong(&buffers[i], &(void *){NULL}, block))
            break;
    return block;
}

static void release_headroom(void *block)
{
    if (block)
        system_munmap(block, TH_BLAS_HEADROOM_BYTES);
}

bool th_blas_reserve_headroom(void)
{
    if (atomic_load_explicit(&headroom, memory_order_relaxed))
        return true;
    void *block = reserve(TH_BLAS_HEADROOM_BYTES);
    if (block)
        release_headroom(atomic_exchange(&headroom, block));
    return block;
}

/* One thread at a time, since probing for memory takes it from the others for a moment. */
void th_blas_prepare_thread(void)
{
    extern void *__tls_get_addr(size_t *module_and_offset);
    static pthread_mutex_t preparing = PTHREAD_MUTEX_INITIALIZER;
    if (pthread_getspecific(is_prepared))
        return;
    pthread_mutex_lock(&preparing);
    if (!th_blas_can_map(BYTES_PER_THREAD))
        release_headroom(atomic_exchange(&headroom, NULL));
    if (tls_module)
        __tls_get_addr((size_t[]){tls_module, 0});
    pthread_setspecific(is_prepared, th_last_error()); /* which allocates our own variables */
    pthread_mutex_unlock(&preparing);
}

static void *map_reserved(void *address, size_t bytes, int protection, int flags, int fd,
                          off_t offset)
{
    for (int i = 0; bytes == TH_BLAS_BUFFER_BYTES && !address && i < TH_BLAS_MAX_BUFFERS; i++) {
        void *block = atomic_exchange(&buffers[i], NULL);
        if (block)
            return block;
    }
    return system_mmap(address, bytes, protection, flags, fd, offset);
}

static void *allocate_with_headroom(size_t bytes)
{
    void *block = system_malloc(bytes);
    if (block)
        return block;
    release_headroom(atomic_exchange(&headroom, NULL));
    return system_malloc(bytes);
}

static size_t dynamic_entry(const struct link_map *library, long tag)
{
    const ElfW(Dyn) *entry = library->l_ld;
    while (entry->d_tag != tag && entry->d_tag != DT_NULL)
        entry++;
    return entry->d_un.d_val;
}

/* The loader has relocated the address, unless the dynamic section is read-only. */
static const void *dynamic_table(const struct link_map *library, long tag)
{
    size_t address = dynamic_entry(library, tag);
    return (void *)(address < library->l_addr ? address + library->l_addr : address);
}

/* OpenBLAS has no hook for memory, so this rewrites an entry of its own global offset table. */
static void redirect(const struct link_map *library, const char *name, void *replacement)
{
    const Elf64_Rela *imports = dynamic_table(library, DT_JMPREL);
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    size_t count = dynamic_entry(library, DT_PLTRELSZ) / sizeof *imports, page = getpagesize();
    for (size_t i = 0; i < count; i++) {
        uintptr_t slot = library->l_addr + imports[i].r_offset;
        if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, name) == 0 &&
            mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE) == 0)
            *(void **)slot = replacement;
    }
}

void th_blas_manage_memory(void *library)
{
    struct link_map *map;
    pthread_key_create(&is_prepared, NULL);
    dlinfo(library, RTLD_DI_TLS_MODID, &tls_module);
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
        redirect(map, "mmap", map_reserved);
        redirect(map, "malloc", allocate_with_headroom);
    }
}
