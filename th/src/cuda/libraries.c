#include "cuda/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <unistd.h>

#include "cuda/cuda.h"

struct th_driver th_driver;
struct th_nvrtc th_nvrtc;
struct th_cublas th_cublas;
struct th_cudnn th_cudnn;

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13, CUDNN_VERSION = 9 };

#define SYMBOL(Result, name, suffix, ...) #name #suffix "\0"

static struct {
    const char *title, *stem;
    const char *companions;                  /* a pattern for the files that it loads in turn */
    const char *newest_wheel, *oldest_wheel; /* NVIDIA's packages, for CUDA 13 and 12 */
    const char *symbols;                     /* in the table's order, up to an empty one */
    void *table;
    _Atomic bool is_open;
} libraries[TH_NVIDIA_LIBRARIES] = {
    {"the NVIDIA driver", .symbols = TH_DRIVER_FUNCTIONS(SYMBOL), &th_driver},
    {"NVRTC", "nvrtc", "libnvrtc-builtins", "'nvidia-cuda-nvrtc>=13,<14'", "nvidia-cuda-nvrtc-cu12",
     TH_NVRTC_FUNCTIONS(SYMBOL), &th_nvrtc, false},
    {"cuBLAS", "cublas", "libcublasLt", "'nvidia-cublas>=13,<14'", "nvidia-cublas-cu12",
     TH_CUBLAS_FUNCTIONS(SYMBOL), &th_cublas, false},
    /* The other parts need the first two. */
    {"cuDNN", "cudnn", "libcudnn_{graph,ops,*}", "nvidia-cudnn-cu13", "nvidia-cudnn-cu12",
     TH_CUDNN_FUNCTIONS(SYMBOL), &th_cudnn, false},
};

static const char *const *_Atomic folders;

void th_cuda_search_in(const char *const *list)
{
    folders = list;
}

/* A library asks for these by their bare names, which the loader would look for in
 * LD_LIBRARY_PATH first, and so mix two releases. It takes one that is loaded already. */
static void load_companions(th_nvidia_library library, const char *folder, int version)
{
    char pattern[2 * PATH_MAX + 64], *end = pattern;
    for (const char *letter = folder; *letter; *end++ = *letter++)
        if (strchr("*?[]{}\\", *letter))
            *end++ = '\\';
    snprintf(end, 64, "/%s.so.%d{,.?,.??}", libraries[library].companions, version);
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++)
        if (!dlopen(strrchr(*path, '/') + 1, RTLD_NOW | RTLD_NOLOAD))
            dlopen(*path, RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
}

static void *load_from_wheels(th_nvidia_library library, const char *file, int version)
{
    void *handle = NULL;
    for (const char *const *folder = folders; !handle && folder && *folder; folder++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", *folder, file);
        if (access(path, R_OK) == 0) {
            load_companions(library, *folder, version);
            handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    }
    return handle;
}

/* In order of preference. One that is loaded already, perhaps by PyTorch, is shared. */
typedef enum { IN_PROCESS, IN_WHEELS, IN_SYSTEM, LOCATIONS } location;

static void *load(th_nvidia_library library, location location, int major)
{
    char file[32], folder[PATH_MAX];
    int version = library == TH_CUDNN ? CUDNN_VERSION : major;
    snprintf(file, sizeof file, "lib%s.so.%d", libraries[library].stem, version);
    if (location == IN_WHEELS)
        return load_from_wheels(library, file, version);
    void *handle = dlopen(file, RTLD_NOW | (location == IN_PROCESS ? RTLD_NOLOAD : RTLD_LOCAL));
    if (handle && dlinfo(handle, RTLD_DI_ORIGIN, folder) == 0)
        load_companions(library, folder, version);
    return handle;
}

static th_status find(void **handle, th_nvidia_library library)
{
    if (library == TH_DRIVER) {
        if (!(*handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL)))
            return th_fail(TH_EDEVICE, "CUDA is not available: the NVIDIA driver is missing (%s)",
                           dlerror());
        return TH_OK;
    }
    int version = 0;
    th_driver.cuDriverGetVersion(&version);
    int newest = th_min(version / 1000, NEWEST_CUDA);
    if (newest < OLDEST_CUDA)
        return th_fail(TH_EDEVICE,
                       "the NVIDIA driver is for CUDA %d.%d, and %d.0 or later is needed",
                       version / 1000, version % 1000 / 10, OLDEST_CUDA);
    for (location location = 0; location < LOCATIONS; location++)
        for (int major = newest; major >= OLDEST_CUDA; major--)
            if ((*handle = load(library, location, major)))
                return TH_OK;
    return th_fail(
        TH_EDEVICE, "%s is missing (%s); pip install %s", libraries[library].title, dlerror(),
        newest == NEWEST_CUDA ? libraries[library].newest_wheel : libraries[library].oldest_wheel);
}

static th_status open_library(th_nvidia_library library)
{
    void *handle = NULL, **entry = libraries[library].table;
    TH_TRY(find(&handle, library));
    for (const char *symbol = libraries[library].symbols; *symbol; symbol += strlen(symbol) + 1)
        if (!(*entry++ = dlsym(handle, symbol)))
            return th_fail(TH_EDEVICE, "%s is too old: it has no %s", libraries[library].title,
                           symbol);
    libraries[library].is_open = true;
    return TH_OK;
}

th_status th_cuda_open(th_nvidia_library library)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    if (libraries[library].is_open)
        return TH_OK;
    pthread_mutex_lock(&opening);
    th_status status = libraries[library].is_open ? TH_OK : open_library(library);
    pthread_mutex_unlock(&opening);
    return status;
}
