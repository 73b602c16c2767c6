"""Released names and signatures stay. The C library's are held by tests/abi."""

import ast
import re

import pytest
from project.public_api import LISTS, documented, frozen

CALL = re.compile(r"([\w. ]+)(\(.*\))")


def parameters(signature):
    """The positional ones in order, the default of each named one, and the starred ones."""
    found = ast.parse(f"def f{signature}: pass").body[0].args
    positional = [f"#{place}" for place in range(len(found.posonlyargs))]
    positional += [each.arg for each in found.args]
    defaults = [None] * (len(positional) - len(found.defaults)) + found.defaults + found.kw_defaults
    names = positional + [each.arg for each in found.kwonlyargs]
    texts = [default and ast.unparse(default) for default in defaults]
    return positional, dict(zip(names, texts, strict=True)), (found.vararg, found.kwarg)


def serves(new, old):
    """Whether every call that suits the old signature means the same to the new one."""
    old_order, old_defaults, old_stars = parameters(old)
    order, defaults, stars = parameters(new)
    if len(order) < len(old_order) or (old_stars[0] and len(order) > len(old_order)):
        return False
    for was, now in zip(old_order, order, strict=False):
        if was != now and not was.startswith("#"):
            return False
        old_defaults[now] = old_defaults.pop(was)
    return (
        all(now or not was for was, now in zip(old_stars, stars, strict=True))
        and all(name in defaults for name in old_defaults)
        and all(default in (None, defaults[name]) for name, default in old_defaults.items())
        and all(defaults[name] for name in defaults.keys() - old_defaults.keys())
    )


@pytest.mark.parametrize("name", LISTS)
def test_everything_released_still_works(name):
    present = set(LISTS[name]())
    signatures = dict(found.groups() for found in map(CALL.fullmatch, present) if found)

    def has_only_grown(line):
        call = CALL.fullmatch(line)
        return call and call[1] in signatures and serves(signatures[call[1]], call[2])

    assert sorted(line for line in frozen(name) - present if not has_only_grown(line)) == []


@pytest.mark.parametrize("name", LISTS)
def test_everything_documented_is_listed(name):
    assert sorted(documented(name) - frozen(name)) == [], "run python tests/project/public_api.py"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(a)", "(a, b=1, *, c=2)", True),
        ("(a, /, *, b=1)", "(x=0, b=1)", True),
        ("(*sizes)", "(*shape, out=None)", True),
        ("(a)", "(b)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a, *, b=1)", "(a)", False),
        ("(*sizes)", "(a=1, *sizes)", False),
        ("(**options)", "()", False),
    ],
)
def test_only_signatures_that_keep_old_calls_pass(old, new, expected):
    assert serves(new, old) == expected
