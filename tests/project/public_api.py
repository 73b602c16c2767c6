"""Lists the public API, one fact a line. Run this file to add what is new to the frozen lists.

They hold only what the user docs show. It never removes a line, and neither should anyone else.
"""

import argparse
import inspect
import re
from pathlib import Path

import pyth
from pyth._cli.commands import make_parser

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "tests" / "data" / "frozen"
MODULES = ["autograd", "backends", "backends.cudnn", "cuda", "fft", "linalg", "return_types"]
MODULES += ["extension", "ffi", "signal.windows", "sparse", "special"]
MODULES += ["nn", "nn.functional", "nn.init", "nn.utils", "nn.utils.rnn", "optim"]
MODULES += ["optim.lr_scheduler", "utils.checkpoint", "utils.data", "accelerator", "amp", "jit"]
MODULES += ["torch7"]
BASES = (BaseException, Exception)  # that every error has
# Special methods that are plumbing. The others are how the docs' operators and protocols work.
INCIDENTAL = re.compile(
    r"__(annotate\w*|buffer|release_buffer|init|new|\w+_cython|replace"
    r"|repr|str|format|reduce\w*|sizeof|getattr|delitem|dask_tokenize)__"
)


class Text(str):
    __repr__ = str.__str__


def spelled(parameters):
    bare = [each.replace(annotation=each.empty) for each in parameters]
    return re.sub(r"<[^<>]*>", "...", str(inspect.Signature(bare)))


def signature(member):
    return spelled(inspect.signature(member).parameters.values())


def is_ours(member):
    return getattr(member, "__module__", "").split(".")[0] == "pyth"


def is_public(cls):
    homes = pyth, pyth.nn, pyth.optim, pyth.optim.lr_scheduler, pyth.utils.data
    return any(getattr(home, cls.__name__, None) is cls for home in homes)


def member_lines(path, cls):
    """What the class has that its public bases do not."""
    inherited = {each for base in cls.__mro__[1:] if is_public(base) for each in base.__mro__}
    owners = [each for each in cls.__mro__ if is_ours(each) and each not in inherited]
    for name in {name for owner in owners for name in vars(owner)}:
        member = getattr(cls, name)
        if name.startswith("__"):
            if callable(member) and not INCIDENTAL.fullmatch(name):
                is_protocol = name.startswith(("__array", "__dlpack"))
                yield f"{path}.{name}{signature(member) if is_protocol else ''}"
        elif name == "extra_repr" and cls is not pyth.nn.Module:  # free to move between classes
            continue
        elif not name.startswith("_") or cls is pyth.Tensor:
            yield f"{path}.{name}{signature(member) if callable(member) else ''}"
            if getattr(member, "fset", None):
                yield f"{path}.{name} can be set"


def object_lines(path, member):
    if isinstance(member, type):
        has_pythons_constructor = issubclass(member, (Exception, tuple))
        yield path if has_pythons_constructor else path + signature(member)
        for base in member.__mro__[1:-1]:
            if is_public(base) or (base.__module__ == "builtins" and base not in BASES):
                yield f"{path} derives from {base.__name__}"
        yield from (f"{path}[{i}] is {n}" for i, n in enumerate(getattr(member, "_fields", ())))
        if not hasattr(member, "_fields"):
            yield from member_lines(path, member)
    elif callable(member):
        yield path + signature(member)
    else:
        yield f"{path} is {member}" if isinstance(member, pyth.dtype) else path


def python_lines():
    yield "pyth.__version__"
    for name, member in list(vars(pyth).items()):
        if not name.startswith("__") and not inspect.ismodule(member):
            yield from object_lines(f"pyth.{name}", member)
    for path in MODULES:
        module = eval(f"pyth.{path}")
        own = [name for name in dir(module) if name[0] != "_" and is_ours(getattr(module, name))]
        for name in getattr(module, "__all__", own):
            yield from object_lines(f"pyth.{path}.{name}", getattr(module, name))
    # Programs meet these classes without naming them.
    yield from member_lines("grad_fn", type((pyth.ones(1, requires_grad=True) * 2).grad_fn))


def command_lines(parser=None, path="pyth"):
    """A command as a function: its arguments by position, and its flags by keyword."""
    parameters = []
    for action in (parser or make_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from command_lines(command, f"{path} {name}")
            continue
        kind = inspect.Parameter.KEYWORD_ONLY
        if not action.option_strings:
            kind = inspect.Parameter.POSITIONAL_ONLY
        default = Text("flag") if action.nargs == 0 else action.default
        for name in action.option_strings or [action.dest]:
            found = inspect.Parameter(name.replace("-", "_"), kind)
            parameters.append(found if action.required else found.replace(default=default))
    yield path + spelled(sorted(parameters, key=lambda each: each.kind))


def declarations(path):
    """The lines of a .pxd. api.tsv holds the C types of functions, so theirs are left out."""
    owner = ""
    for line in path.read_text().splitlines():
        line = re.sub(r' "pyth_\w+"| \[object .*\]', "", line).strip(":")
        function = re.fullmatch(r"    [\w *]+?\b(_?TH\w+)\((.*)\) (except\S*) .*", line)
        if function:
            # A pointer to a function has its name in brackets, and parameters of its own.
            parameters = re.sub(r"\(\*(\w+)\)\(.*?\)( noexcept nogil)?", r"\1", function[2])
            names = re.findall(r"([\w.]+)(?:\[\w*\])?(?:,|$)", parameters)
            yield f"{function[1]}({', '.join(names)}) {function[3]}"
        elif found := re.search(r"(?:struct|extern class) (\S+)", line):
            owner = found[1]
            yield line.strip()
        elif re.match(r"    (enum: (?!_[A-Z]+ )|ctypedef (?!class|int _)|\w+ TH\w+$)", line):
            yield line.strip()
        elif re.match(r"    cdef inline (?!_)|        (?!return|pass)", line):
            yield f"{owner} has {line.strip()}"


def cython_lines():
    package = Path(pyth.__file__).parent
    written = re.sub(r' "pyth_\w+"| *#.*', "", (package / "extension.pxd").read_text())
    for line in re.findall(r"^(?:    |ctypedef )(.+)", written, re.MULTILINE):
        yield f"pyth.extension: {line}"
    for path in [package / "__init__.pxd", *package.glob("th/*.pxd")]:
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for line in declarations(path):
            yield f"{module.removesuffix('.__init__')}: {line}"


LISTS = {"python": python_lines, "commands": command_lines, "cython": cython_lines}


def documented_words():
    """The identifiers in the user docs' code, and in the reference's headings."""
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text() for page in pages if page.name != "architecture.md")
    code = re.findall(r"```.*?```|`[^`]+`|^## \w+$", text, re.DOTALL | re.MULTILINE)
    words = set(re.findall(r"\w+", " ".join(code)))
    # The docs give each tensor class a storage class by rule.
    return words | {word.replace("Tensor", "Storage") for word in words}


def documented(name):
    """The lines to freeze. The docs cover every flag, and the .pxd files as a whole."""
    words = documented_words()

    def is_shown(line):
        path = re.match(r"[\w.]+", line)[0].split(".")
        return all(part in words or part.endswith("__") for part in path)

    return {line for line in LISTS[name]() if name != "python" or is_shown(line)}


def frozen(name):
    return set((FOLDER / f"{name}.txt").read_text().splitlines())


if __name__ == "__main__":
    for name in LISTS:
        lines = sorted(frozen(name) | documented(name))
        (FOLDER / f"{name}.txt").write_text("\n".join(lines) + "\n")
