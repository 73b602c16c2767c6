#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <string>

#include "grid.h"
#include "stand_in.h"

using Result = CUresult;
std::recursive_mutex stand_in_lock;

namespace
{
const size_t PAGE = 4096;

long setting(const char *name, long fallback)
{
    return getenv(name) ? atol(getenv(name)) : fallback;
}

const int device_count = setting("STAND_IN_DEVICES", 2);
const size_t capacity = setting("STAND_IN_MEGABYTES", 8192) << 20;

struct Allocation {
    char *pages;
    size_t length, bytes;
    int device;
};
struct Work {
    std::vector<const void *> used;
    std::function<void()> run;
};

std::map<const char *, Allocation> allocations;
std::map<const char *, size_t> registered;
std::map<int, size_t> bytes_held;
std::vector<Work> queue;
std::map<std::string, long> calls;
std::map<std::string, int> planned_errors;
CUstream last_wait[2]; // the stream that waited, and the one that it waited for
thread_local CUcontext context;

const Allocation *allocation_at(const void *address)
{
    auto after = allocations.upper_bound((const char *)address);
    if (after == allocations.begin() || address >= (--after)->first + after->second.bytes)
        return nullptr;
    return &after->second;
}

bool is_registered(const void *address)
{
    auto after = registered.upper_bound((const char *)address);
    return after != registered.begin() && address < (--after, after->first + after->second);
}

void expose(const Work &work, int protection)
{
    for (const void *address : work.used)
        if (const Allocation *found = allocation_at(address))
            mprotect(found->pages + PAGE, found->length - 2 * PAGE, protection);
}

CUresult drain()
{
    for (const Work &work : queue) {
        expose(work, PROT_READ | PROT_WRITE);
        work.run();
        expose(work, PROT_NONE);
    }
    queue.clear();
    return CUDA_SUCCESS;
}

CUresult copy(void *dst, int to, const void *src, int from, size_t bytes, bool waits)
{
    if (current_device() < 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if ((to >= 0 && !is_on_device(dst, bytes, to)) ||
        (from >= 0 && !is_on_device(src, bytes, from)))
        return CUDA_ERROR_INVALID_VALUE;
    enqueue({dst, src}, [=] { memcpy(dst, src, bytes); });
    return waits ? drain() : CUDA_SUCCESS;
}

int device_of(CUcontext given)
{
    return (int)(intptr_t)given - 1;
}
} // namespace

int current_device()
{
    return device_of(context);
}

bool is_on_device(const void *start, size_t bytes, int device)
{
    const Allocation *found = allocation_at(start);
    return found && found->device == device &&
           found == allocation_at((const char *)start + bytes - 1);
}

void enqueue(std::vector<const void *> used, std::function<void()> work)
{
    queue.push_back({used, work});
}

int note_call(const char *function)
{
    calls[function]++;
    return planned_errors[function];
}

extern "C" {
long stand_in_calls(const char *function)
{
    LOCKED;
    return calls[function];
}

void stand_in_plan_error(const char *function, int error)
{
    LOCKED;
    planned_errors[function] = error;
}

CUstream *stand_in_last_wait()
{
    return last_wait;
}

bool stand_in_is_registered(const void *address)
{
    LOCKED;
    return is_registered(address);
}

CUresult cuInit(unsigned flags)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

// The real NVRTC asks for the driver's cache this way.
CUresult cuGetExportTable(const void **, const CUuuid *)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = setting("STAND_IN_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_ERROR_NO_DEVICE ? "no device" : "the stand-in refuses";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = device_count;
    return CUDA_SUCCESS;
}

// A handle differs from its number, so that mixing them up shows.
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 100 + ordinal;
    return ordinal < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device)
{
    snprintf(name, room, "Stand-in %d", device - 100);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    long architecture = setting("STAND_IN_ARCHITECTURE", 90);
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? architecture / 10
                                                                       : architecture % 10;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice)
{
    *bytes = capacity;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *primary, CUdevice device)
{
    CALLED;
    *primary = (CUcontext)(intptr_t)(device - 100 + 1);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *current)
{
    *current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext wanted)
{
    context = wanted;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize()
{
    CALLED;
    return context ? drain() : CUDA_ERROR_INVALID_CONTEXT;
}

// A block is aligned to 256 bytes and no more, and ends at a guard page if it can.
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    CALLED;
    if (!context || bytes == 0)
        return context ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    if (bytes > capacity - bytes_held[current_device()])
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t length = (bytes + 3 * PAGE - 1) / PAGE * PAGE;
    char *pages = (char *)mmap(nullptr, length, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char *start = pages + (length - PAGE - bytes) / 256 * 256;
    allocations[start] = {pages, length, bytes, current_device()};
    bytes_held[current_device()] += bytes;
    *address = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    CALLED;
    auto found = allocations.find((char *)address);
    if (found == allocations.end())
        return CUDA_ERROR_INVALID_VALUE;
    bytes_held[found->second.device] -= found->second.bytes;
    munmap(found->second.pages, found->second.length);
    allocations.erase(found);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *start, size_t bytes, unsigned flags)
{
    CALLED;
    if (!context || flags != CU_MEMHOSTREGISTER_PORTABLE || is_registered(start))
        return CUDA_ERROR_INVALID_VALUE;
    registered[(char *)start] = bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start)
{
    CALLED;
    return context && registered.erase((char *)start) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    CALLED;
    const Allocation *found = allocation_at((void *)address);
    if (!found || attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        return CUDA_ERROR_INVALID_VALUE;
    *(int *)value = found->device;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr dst, const void *src, size_t bytes)
{
    CALLED;
    return copy((void *)dst, current_device(), src, -1, bytes, true);
}

CUresult cuMemcpyDtoH(void *dst, CUdeviceptr src, size_t bytes)
{
    CALLED;
    return copy(dst, -1, (void *)src, current_device(), bytes, true);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream)
{
    CALLED;
    return copy((void *)dst, current_device(), src, -1, bytes, !is_registered(src));
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream)
{
    CALLED;
    return copy(dst, -1, (void *)src, current_device(), bytes, !is_registered(dst));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream)
{
    CALLED;
    return copy((void *)dst, current_device(), (void *)src, current_device(), bytes, false);
}

CUresult cuMemcpyPeer(CUdeviceptr dst, CUcontext to, CUdeviceptr src, CUcontext from, size_t bytes)
{
    CALLED;
    return copy((void *)dst, device_of(to), (void *)src, device_of(from), bytes, false);
}

// What the real NVRTC made cannot run here, so launching it does nothing.
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CALLED;
    const char *text = (const char *)image;
    bool is_real = strncmp(text, "\177ELF", 4) == 0 || strstr(text, ".entry kernel");
    void *library = is_real ? nullptr : dlopen(text, RTLD_NOW);
    if (!is_real && !library)
        return fprintf(stderr, "%s\n", dlerror()), CUDA_ERROR_INVALID_IMAGE;
    *module = (CUmodule) new Kernel{library ? *(Kernel *)dlsym(library, "described") : Kernel{}};
    ((Kernel *)*module)->device = current_device();
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CALLED;
    *function = (CUfunction)module;
    return strcmp(name, "kernel") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned across, unsigned down, unsigned deep,
                        unsigned threads, unsigned rows, unsigned layers, unsigned shared,
                        CUstream stream, void **arguments, void **extra)
{
    CALLED;
    const Kernel *kernel = (Kernel *)function;
    if (kernel->device != current_device())
        return CUDA_ERROR_INVALID_HANDLE;
    if (across < 1 || across >> 31 || down < 1 || down > 65535 || threads > 1024 ||
        deep * rows * layers != 1 || shared || stream || extra)
        return CUDA_ERROR_INVALID_VALUE;
    std::vector<std::vector<const void *>> copies;
    std::vector<const void *> used;
    for (int i = 0; kernel->sizes[i]; i++) {
        const void **words = (const void **)arguments[i];
        copies.emplace_back(words, words + kernel->sizes[i] / sizeof *words);
        for (const void *word : copies.back())
            if (is_on_device(word, 1, kernel->device))
                used.push_back(word);
    }
    if (kernel->run)
        enqueue(used, [=] {
            std::vector<const void *> pointers;
            for (const auto &words : copies)
                pointers.push_back(words.data());
            run_grid(*kernel, across, down, threads, pointers.data());
        });
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned)
{
    CALLED;
    *event = (CUevent) new CUstream;
    return context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    CALLED;
    *(CUstream *)event = stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned)
{
    CALLED;
    last_wait[0] = stream;
    last_wait[1] = *(CUstream *)event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    CALLED;
    delete (CUstream *)event;
    return CUDA_SUCCESS;
}
}
