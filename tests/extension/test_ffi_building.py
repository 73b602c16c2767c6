"""What pyth.ffi builds, when it builds again, and what it says when it cannot."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import run_python

import pyth

SOURCE = '#include "inner.h"\nint answer(void) { return BASE + MORE; }\n'
PACKED = "struct s { char a; long b; } __attribute__((packed));"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "a folder, too"
    (folder / "include").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Path("answer.h").write_text("int answer(void);")
    Path("answer.c").write_text(SOURCE)
    Path("include/inner.h").write_text("#define BASE 40")
    return folder


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "pyth" / "ffi"


def load(more=2, **options):
    macros = [("MORE", more)]
    return pyth.ffi.load(
        "answer.h", ["answer.c"], include_dirs=["include"], define_macros=macros, **options
    )


def test_a_build_is_reused_until_something_changes(cache, monkeypatch):
    assert load().answer() == 42
    (built,) = cache.iterdir()
    inode = built.stat().st_ino
    assert load().answer() == 42
    assert [path.stat().st_ino for path in cache.iterdir()] == [inode]

    Path("include/inner.h").write_text("#define BASE 50")
    assert load().answer() == 52
    Path("answer.c").write_text(SOURCE.replace("+", "-"))
    assert (load().answer(), load(None).answer()) == (48, 49)
    load(extra_compile_args=["-O1"])
    monkeypatch.setattr(pyth, "__version__", "99")
    load()
    assert len(list(cache.iterdir())) == 6


def test_a_build_whose_source_changed_under_it_is_not_reused(monkeypatch):
    Path("editing-cc").write_text(
        'case "$*" in *-shared*) [ ! -f edit.c ] || mv edit.c answer.c;; esac; exec cc "$@"'
    )
    monkeypatch.setenv("CC", "sh editing-cc")
    Path("edit.c").write_text(SOURCE.replace("+", "-"))
    assert load().answer() == 38
    Path("answer.c").write_text(SOURCE)
    assert load().answer() == 42


def test_several_processes_may_load_at_once(cache):
    code = """
        import pyth
        options = dict(include_dirs=["include"], define_macros=[("MORE", 2)])
        print(pyth.ffi.load(["answer.h"], ["answer.c"], **options).answer())
    """
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run_python, [code] * 3)) == ["42"] * 3
    assert len(list(cache.iterdir())) == 1
    assert cache.stat().st_mode & 0o777 == 0o700


def test_a_cache_that_others_can_write_is_refused(cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    with pytest.raises(PermissionError, match="mode 777"):
        load()


def compile_apart(code, *flags):
    Path("apart.c").write_text(code)
    subprocess.run(["cc", "-fPIC", f"-I{pyth.get_include()}", "apart.c", *flags], check=True)


@pytest.mark.parametrize(
    "options", [{"extra_objects": ["apart.o"]}, {"libraries": ["apart"], "library_dirs": ["."]}]
)
def test_a_changed_object_file_or_archive_is_linked_again(options):
    for value in 1, 2:
        compile_apart(f"int answer(void) {{ return {value}; }}", "-c")
        subprocess.run(["ar", "rc", "libapart.a", "apart.o"], check=True)
        assert pyth.ffi.load(["answer.h"], **options).answer() == value


@pytest.mark.filterwarnings("error")
def test_a_header_may_have_unions_complex_numbers_variables_and_common_names():
    Path("answer.h").write_text("""
        #define a0 40
        #define result 2
        int calls;
        struct options { union { int threads; void *stream; }; int blank; };
        int frame(struct options given) { return given.threads - given.blank; }
        int context(int times) { return (a0 + result) * times; }
        double _Complex square(float _Complex z) { return z * z; }
    """)
    lib = pyth.ffi.load(["answer.h"])
    assert (lib.frame({"threads": 5, "blank": 2}), lib.context(2)) == (3, 84)
    assert lib.square(1 + 2j) == -3 + 4j


def test_a_library_that_is_already_built_stops_at_its_failed_check():
    code = '#include <TH/TH.h>\nint answer(void) { THArgCheck(0, 1, "no answer"); abort(); }'
    compile_apart(code, "-shared", "-o", "include/libclient.so", pyth.get_library())
    lib = pyth.ffi.load(["answer.h"], libraries=["client"], library_dirs=["include"])
    with pytest.raises(ValueError, match="answer: no answer"):
        lib.answer()


def test_openmp_can_be_asked_for():
    Path("answer.c").write_text("""
        int answer(void)
        {
            int threads = 0;
            #pragma omp parallel num_threads(3) reduction(+ : threads)
            threads++;
            return threads;
        }
    """)
    code = """
        import pyth
        for flags in [], ["-fopenmp"]:
            print(pyth.ffi.load(["answer.h"], ["answer.c"], extra_compile_args=flags).answer())
    """
    assert run_python(code).split() == ["1", "3"]


@pytest.mark.parametrize(
    ("name", "text", "error", "message"),
    [
        ("answer.c", "\nint answer(void) { return zz; }", RuntimeError, r"answer\.c:2.*zz"),
        ("answer.c", "#include <THC/THC.h>", RuntimeError, "THC/THC.h"),
        ("answer.c", "int other;", RuntimeError, "undefined .*answer"),
        ("answer.h", "int answer(THCState *state);", ValueError, r"`int answer\(THCState"),
        ("answer.h", "int answer(THFloatTensor t);", ValueError, r"`int answer\(THFloat"),
        ("answer.h", PACKED + "int answer(struct s);", RuntimeError, "cffi misreads a type"),
        ("answer.h", "/* nothing */", ValueError, "no function"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(cache, name, text, error, message):
    Path(name).write_text(text)
    with pytest.raises(error, match=message):
        load()
    assert list(cache.glob("*")) == []


def test_the_compiler_s_warnings_are_passed_on():
    Path("answer.c").write_text("#warning take care\n" + SOURCE)
    with pytest.warns(UserWarning, match="take care") as caught:
        load()
    assert caught[0].filename == __file__


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match=r"sources must be a list, got 'answer\.c'"):
        pyth.ffi.load(["answer.h"], "answer.c")
    with pytest.raises(FileNotFoundError, match=r"absent\.c"):
        pyth.ffi.load(["answer.h"], ["absent.c"])
    with pytest.raises(ValueError, match=r"answer\.h is not a \.c file"):
        pyth.ffi.load(["answer.h"], ["answer.h"])


def test_nothing_is_loaded_before_use_and_cffi_is_asked_for_by_name():
    code = """
        import sys
        sys.modules["cffi"] = None
        import pyth
        loaded = [name for name in sys.modules if name.startswith("pyth.") and "ffi" in name]
        assert loaded == []
        try:
            pyth.ffi.load(["answer.h"], ["answer.c"])
        except ImportError as error:
            print(error)
    """
    assert "pip install cffi" in run_python(code)
