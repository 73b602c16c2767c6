"""Runs the examples in the README and the docs."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import child_environment
from support.torch7 import case

import pyth

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_GPU = "cuda.md"  # tests/cuda/gpu runs it
# The files that examples open, and the recorded networks that play them.
NETWORKS = {
    "model.t7": "style-transfer net, zero padding, instance norm",
    "resnet.t7": "residual net",
    "language_model.t7": "LanguageModel lstm",
}


def blocks(page, language):
    return re.findall(
        rf"^```(?:{language})\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL
    )


def programs(page):
    return [block for block in blocks(page, "c") if "int main(" in block]


def save_networks(folder):
    for file, name in NETWORKS.items():
        pyth.save(case(name)["module"], folder / file)


def pages_with(examples):
    pages = [page for page in PAGES if examples(page) and page.name != NEEDS_A_GPU]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(command, folder):
    environment = child_environment(XDG_CACHE_HOME=str(folder))
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pages_with(lambda page: blocks(page, "pycon"))
def test_python_sessions_give_what_they_show(page, tmp_path):
    save_networks(tmp_path)
    # A block that starts with a file's name is that file, or more of it.
    for block in blocks(page, "toml|python|cython|c"):
        if block not in programs(page):
            with open(tmp_path / block.split()[1].rstrip(","), "a") as file:
                file.write(block)
    if (tmp_path / "setup.py").exists():
        run([sys.executable, "setup.py", "build_ext", "--inplace"], tmp_path)
    assert "Test passed" in run([sys.executable, "-m", "doctest", "-v", page], tmp_path)


@pages_with(lambda page: blocks(page, "console"))
def test_commands_print_what_they_show(page, tmp_path):
    save_networks(tmp_path)
    for block in blocks(page, "console"):
        command, shown = block.removeprefix("$ ").split("\n", 1)
        assert run([sys.executable, "-m", *shlex.split(command)], tmp_path) == shown


@pages_with(programs)
def test_c_programs_print_what_they_say(page, tmp_path):
    flags = run([sys.executable, "-m", "pyth", "config", "--cflags", "--libs"], tmp_path)
    for block in programs(page):
        (tmp_path / "main.c").write_text(block)
        run(["cc", "-Wall", "-Wextra", "-Werror", "main.c", *shlex.split(flags)], tmp_path)
        assert run(["./a.out"], tmp_path).split() == re.findall(r"/\* prints (\S+) \*/", block)


def test_the_readme_s_cython_is_an_example_that_is_built():
    (shown,) = blocks(ROOT / "README.md", "cython")
    assert shown in blocks(ROOT / "docs" / "extensions.md", "cython")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_nothing_leads_pip_to_a_name_that_a_stranger_could_take():
    sources = [path for folder in ("pyth", "th", "examples") for path in (ROOT / folder).rglob("*")]
    texts = [path for path in sources if path.suffix in (".py", ".pyx", ".c", ".h", ".toml")]
    assert [path for path in PAGES + texts if "pyth-tensor" in path.read_text()] == []
