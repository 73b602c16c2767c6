#include "cuda/gpu.h"

/* tools/build_th.py writes this. It defines DEVICE_FILES(X) as X(name, text) for each. */
#include "device_files.h"

#define NAME(name, text) name,
#define TEXT(name, text) text,
static const char *const names[] = {DEVICE_FILES(NAME)}, *const texts[] = {DEVICE_FILES(TEXT)};

static th_status check(int result, const char *function)
{
    if (result == 0)
        return TH_OK;
    return th_fail(TH_EDEVICE, "NVRTC error in %s: %s", function,
                   th_nvrtc.nvrtcGetErrorString(result));
}

#define CALL(function, ...) check(th_nvrtc.function(__VA_ARGS__), #function)

/* The newest architecture that NVRTC knows and the GPU runs. */
static th_status choose_architecture(int *chosen, const th_gpu *gpu)
{
    int count;
    TH_TRY(CALL(nvrtcGetNumSupportedArchs, &count));
    int known[count];
    TH_TRY(CALL(nvrtcGetSupportedArchs, known));
    *chosen = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= gpu->architecture)
            *chosen = th_max(*chosen, known[i]);
    if (*chosen == 0)
        return th_fail(TH_EDEVICE,
                       "%s has compute capability %.1f, and this NVRTC needs %.1f; install "
                       "nvidia-cuda-nvrtc-cu12 and nvidia-cublas-cu12 in place of "
                       "nvidia-cuda-nvrtc and nvidia-cublas",
                       gpu->model, gpu->architecture / 10.0, known[0] / 10.0);
    return TH_OK;
}

static th_status report(void *program, int result)
{
    size_t size = 0;
    th_nvrtc.nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        th_nvrtc.nvrtcGetProgramLog(program, log);
    th_status status = th_fail(TH_EDEVICE, "cannot compile a kernel: %s\n%s",
                               th_nvrtc.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return status;
}

static th_status load(void **function, th_gpu *gpu, const char *image)
{
    void *module;
    TH_TRY(TH_RETRY_ON_OOM(gpu, TH_CU_CALL(cuModuleLoadData, &module, image)));
    return TH_RETRY_ON_OOM(gpu, TH_CU_CALL(cuModuleGetFunction, function, module, "kernel"));
}

/* Machine code, which a driver older than NVRTC can load too. A GPU that is newer than NVRTC gets
 * PTX, for the driver to finish. */
static th_status build(void **function, th_gpu *gpu, void *program)
{
    int architecture;
    TH_TRY(choose_architecture(&architecture, gpu));
    bool native = architecture == gpu->architecture;
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", native ? "sm" : "compute", architecture);
    /* As on the CPU, a product is fused with a sum only where a formula asks. */
    const char *options[] = {target, "-std=c++17", "-default-device", "-fmad=false"};
    int result = th_nvrtc.nvrtcCompileProgram(program, sizeof options / sizeof *options, options);
    if (result != 0)
        return report(program, result);

    size_t size;
    TH_TRY(native ? CALL(nvrtcGetCUBINSize, program, &size)
                  : CALL(nvrtcGetPTXSize, program, &size));
    char *image = malloc(size);
    if (!image)
        return th_fail(TH_ENOMEM, "not enough memory for a kernel of %zu bytes", size);
    th_status status =
        native ? CALL(nvrtcGetCUBIN, program, image) : CALL(nvrtcGetPTX, program, image);
    if (status == TH_OK)
        status = load(function, gpu, image);
    free(image);
    return status;
}

th_status th_cuda_compile(void **function, th_gpu *gpu, const char *source)
{
    void *program;
    TH_TRY(th_cuda_open(TH_NVRTC));
    TH_TRY(CALL(nvrtcCreateProgram, &program, source, "kernel.cu", sizeof names / sizeof *names,
                texts, names));
    th_status status = build(function, gpu, program);
    th_nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
