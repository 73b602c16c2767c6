"""What the tests of pooling and of interpolation share."""

import pyth
from support.oracle import assert_matches, ours, scattered, torch

CLOSE = {"rtol": 1e-5, "atol": 2e-5}


def layouts(rng, x, dims):
    """With any strides, and channels-last if it can be."""
    yield scattered(rng, x) if rng.random() < 0.3 else x
    if dims > 1 and x.ndim == dims + 2:
        yield x.movedim(1, -1).contiguous().movedim(-1, 1)


def outcome(library, name, arguments, keywords):
    """The results, and the gradients of the float tensors for whole-numbered ones of the first."""
    leaves = [
        x.requires_grad_() for x in arguments if library.is_tensor(x) and x.is_floating_point()
    ]
    results = getattr(library.nn.functional, name)(*arguments, **keywords)
    first, *others = results if isinstance(results, tuple) else (results,)
    grad = (library.arange(first.numel()) % 7 - 3).view(first.shape).to(first.dtype)
    return first.detach(), *others, *library.autograd.grad(first, leaves, grad)


def check(name, *arguments, tolerances=None, **keywords):
    """Compare a function of `nn.functional`, and its gradients, with PyTorch's."""
    arguments = [x.detach() if torch.is_tensor(x) else x for x in arguments]
    actual = outcome(pyth, name, ours(arguments), keywords)
    expected = outcome(torch, name, arguments, keywords)
    if tolerances is None:
        tolerances = CLOSE if arguments[0].dtype == torch.float32 else {"rtol": 0, "atol": 1e-9}
    note = name, [x.stride() if torch.is_tensor(x) else x for x in arguments], keywords
    assert_matches(actual, expected, note, **tolerances)


def same_on_two_threads(function, x):
    """Whether the result and the gradient have the same bits."""
    before, found = pyth.get_num_threads(), []
    try:
        for count in 1, 2:
            pyth.set_num_threads(count)
            result = function(leaf := x.detach().requires_grad_())
            found.append((result, *pyth.autograd.grad(result, leaf, result.detach())))
    finally:
        pyth.set_num_threads(before)
    return all(a.equal(b) for a, b in zip(*found, strict=True))
