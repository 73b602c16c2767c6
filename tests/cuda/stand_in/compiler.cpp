// NVRTC, by the host's compiler. An image is the path of a shared library, and its source stays
// beside it. A misaligned access traps, as on a GPU.
#include <nvrtc.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <regex>

struct _nvrtcProgram {
    std::string source, path;
};

namespace
{
const std::string folder = getenv("STAND_IN_FOLDER") ? getenv("STAND_IN_FOLDER") : "";
const std::string own = folder + "/" + std::to_string(getpid());

// The only assembly that the kernels have converts to and from Half.
std::string without_assembly(const std::string &text)
{
    std::regex to_float(R"x(asm\("cvt\.f32\.f16 %0, %1;" : "=f"\((.*)\) : "h"\((.*)\)\))x");
    std::regex to_half(R"x(asm\("cvt\.rn\.f16\.f32 %0, %1;" : "=h"\((.*)\) : "f"\((.*)\)\))x");
    return regex_replace(regex_replace(text, to_float, "PTX_TO_FLOAT($1, $2)"), to_half,
                         "PTX_TO_HALF($1, $2)");
}
} // namespace

const char *nvrtcGetErrorString(nvrtcResult)
{
    return "the stand-in refuses";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count)
{
    *count = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures)
{
    architectures[0] = 90;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *, int count,
                               const char *const *texts, const char *const *names)
{
    static int made = [&] {
        int failed = system(("mkdir -p " + own).c_str());
        for (int i = 0; i < count; i++)
            std::ofstream(own + "/" + names[i]) << without_assembly(texts[i]);
        return failed;
    }();
    std::string name = std::to_string(std::hash<std::string>()(source));
    *program = new _nvrtcProgram{source, folder + "/" + name};
    return made == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_PROGRAM_CREATION_FAILURE;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program)
{
    delete *program;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char *const *)
{
    static std::atomic<int> count;
    std::string draft = own + "/" + std::to_string(count++), library = program->path + ".so";
    if (getenv("STAND_IN_SKIPS_KERNELS"))
        program->path = "\177ELF";
    if (getenv("STAND_IN_SKIPS_KERNELS") || access(library.c_str(), R_OK) == 0)
        return NVRTC_SUCCESS;
    std::ofstream(program->path + ".cu") << program->source;
    std::ofstream(draft + ".cpp") << "#include \"builtins.h\"\n"
                                  << program->source
                                  << "Kernel described = Launcher<kernel>::described;\n";
    std::string command =
        "g++ -std=c++17 -w -pipe -shared -fPIC -fno-gnu-unique -fno-exceptions "
        "-fno-asynchronous-unwind-tables -ffp-contract=off -nostdlib -Wl,-Bsymbolic "
        "-fsanitize=alignment,signed-integer-overflow,float-cast-overflow,bounds "
        "-fsanitize-undefined-trap-on-error -I" STAND_IN_SOURCES " " +
        draft + ".cpp -lgcc -o " + draft + ".so";
    if (system(command.c_str()) != 0 || rename((draft + ".so").c_str(), library.c_str()) != 0)
        return NVRTC_ERROR_COMPILATION;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size)
{
    *size = program->source.size() + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log)
{
    strcpy(log, program->source.c_str());
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size)
{
    *size = program->path.size() + sizeof ".so";
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image)
{
    strcpy(image, (program->path + ".so").c_str());
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size)
{
    return nvrtcGetCUBINSize(program, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *image)
{
    return nvrtcGetCUBIN(program, image);
}
