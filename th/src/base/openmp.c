#include "base/openmp.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

typedef struct {
    int skipped;
    char path[PATH_MAX];
} search;

/* GNU's, LLVM's and Intel's, also under the longer names that wheels give them. */
static int find_runtime(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    search *wanted = context;
    if (fnmatch("*lib?(g|i)omp*([!/])", object->dlpi_name, FNM_EXTMATCH) || wanted->skipped-- > 0)
        return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

static void set_in(void *library, int count)
{
    void (*set)(int) = dlsym(library, "omp_set_num_threads");
    if (set)
        set(count);
}

void th_set_openmp_thread_count(int count)
{
    set_in(RTLD_DEFAULT, count);
    /* Lua loads its modules with local symbols. Opening one inside the search could deadlock. */
    search wanted;
    for (int found = 0; wanted.skipped = found, dl_iterate_phdr(find_runtime, &wanted); found++) {
        void *library = dlopen(wanted.path, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            set_in(library, count);
            dlclose(library);
        }
    }
}
