"""THSetNumThreads reaches a client's OpenMP, however that was loaded."""

import pytest
from abi.toolchain import compiler_for, output_of, run_program
from support import run_python

import pyth

LAYER = """
int team_size(void)
{
    int members = 0;
#pragma omp parallel reduction(+ : members)
    members++;
    return members;
}
"""
PROGRAM = """
#include <TH/TH.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int (*layer)(void);

static void *load_alone(void *unused)
{
    THSetNumThreads(1);
    printf("%d ", layer());
    return unused;
}

int main(void)
{
    *(void **)&layer = dlsym(dlopen("LIBRARY", RTLD_NOW | SCOPE), "team_size");
    THSetNumThreads(1);
    int status, before = layer();
    if (fork() == 0) {
        alarm(20);
        _exit(layer());
    }
    wait(&status);
    printf("%d %d ", before, WEXITSTATUS(status));

    pthread_t loader;
    THSetNumThreads(5);
    pthread_create(&loader, NULL, load_alone, NULL);
    pthread_join(loader, NULL);
    printf("%d", layer());
    return 0;
}
"""


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_a_layer_gets_the_count_of_its_thread_and_one_thread_survives_a_fork(scope, tmp_path):
    source, library = tmp_path / "layer.c", tmp_path / "layer.so"
    source.write_text(LAYER)
    output_of(*compiler_for("c11"), "-fopenmp", "-shared", "-fPIC", source, "-o", library)
    program = PROGRAM.replace("LIBRARY", str(library)).replace("SCOPE", scope)
    assert run_program(tmp_path, program, "gnu11") == "1 1 1 5"


def test_no_openmp_is_loaded_and_pythons_count_serves_every_thread():
    code = f"""
        import ctypes, re, threading, pyth
        library = ctypes.CDLL({pyth.get_library()!r})
        pyth.set_num_threads(3)
        library.THSetNumThreads(2)
        print(pyth.get_num_threads())
        for work in (lambda: print(pyth.get_num_threads()), lambda: pyth.set_num_threads(4)):
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        print(library.THGetNumThreads(), re.search("lib.?omp", open("/proc/self/maps").read()))
    """
    assert run_python(code).split() == ["2", "3", "4", "None"]
