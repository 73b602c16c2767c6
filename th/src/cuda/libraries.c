#include "cuda/libraries.h"

#include <dlfcn.h>
#include <pthread.h>

#include "cuda/cuda.h"

struct th_driver th_driver;
struct th_nvrtc th_nvrtc;
struct th_cublas th_cublas;
struct th_cudnn th_cudnn;

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13, CUDNN_VERSION = 9 };

#define SYMBOL(Result, name, suffix, ...) #name #suffix "\0"

static struct {
    const char *title, *stem;
    const char *symbols; /* in the table's order, up to an empty one */
    void *table;
    _Atomic bool is_open;
} libraries[TH_NVIDIA_LIBRARIES] = {
    {"the NVIDIA driver", "cuda", TH_DRIVER_FUNCTIONS(SYMBOL), &th_driver, false},
    {"NVRTC", "nvrtc", TH_NVRTC_FUNCTIONS(SYMBOL), &th_nvrtc, false},
    {"cuBLAS", "cublas", TH_CUBLAS_FUNCTIONS(SYMBOL), &th_cublas, false},
    {"cuDNN", "cudnn", TH_CUDNN_FUNCTIONS(SYMBOL), &th_cudnn, false},
};

static const char *const *_Atomic folders;

void th_cuda_search_in(const char *const *list)
{
    folders = list;
}

/* One that the process has loaded already, as PyTorch may have, is shared. */
static void *load(const char *file)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    for (const char *const *folder = folders; !handle && folder && *folder; folder++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", *folder, file);
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return handle ? handle : dlopen(file, RTLD_NOW | RTLD_LOCAL);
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
    for (int major = newest; major >= OLDEST_CUDA; major--) {
        char file[32];
        snprintf(file, sizeof file, "lib%s.so.%d", libraries[library].stem,
                 library == TH_CUDNN ? CUDNN_VERSION : major);
        if ((*handle = load(file)))
            return TH_OK;
    }
    return th_fail(TH_EDEVICE, "%s is missing (%s); install pyth-tensor[%s]",
                   libraries[library].title, dlerror(), newest == NEWEST_CUDA ? "cuda" : "cuda12");
}

/* NVRTC opens this by its bare name, and so would not find it in a wheel. */
static void load_builtins(void)
{
    int major = 0, minor = 0;
    char file[64];
    th_nvrtc.nvrtcVersion(&major, &minor);
    snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", major, minor);
    load(file);
}

static th_status open_library(th_nvidia_library library)
{
    void *handle = NULL, **entry = libraries[library].table;
    TH_TRY(find(&handle, library));
    for (const char *symbol = libraries[library].symbols; *symbol; symbol += strlen(symbol) + 1)
        if (!(*entry++ = dlsym(handle, symbol)))
            return th_fail(TH_EDEVICE, "%s is too old: it has no %s", libraries[library].title,
                           symbol);
    if (library == TH_NVRTC)
        load_builtins();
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
