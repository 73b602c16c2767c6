"""One of pyth's optimizers and PyTorch's, on equal parameters and gradients."""

import io

import pytest

import pyth
from support.oracle import assert_matches, ours, torch

CASES = [
    *(
        (name, {})
        for name in pyth.optim.__all__
        if name not in ("LBFGS", "Optimizer", "lr_scheduler")
    ),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "nesterov": True, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {"lr": 0.1, "betas": (0.0, 0.9), "weight_decay": 0.1, "maximize": True}),
    ("Adam", {"betas": (0.3, 0.5), "amsgrad": True, "eps": 0.1, "foreach": False}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.2, "decoupled_weight_decay": True}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3, "amsgrad": True, "maximize": True}),
    ("RMSprop", {"momentum": 0.9, "weight_decay": 0.1}),
    ("RMSprop", {"centered": True, "alpha": 0.8, "maximize": True}),
    ("RMSprop", {"centered": True, "momentum": 0.5, "eps": 0.01}),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, "weight_decay": 0.1}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "eps": 0.01, "weight_decay": 0.1, "maximize": True}),
    ("Adamax", {"lr": 0.1, "betas": (0.5, 0.6), "weight_decay": 0.1, "maximize": True}),
    ("NAdam", {"lr": 0.1, "momentum_decay": 0.5, "weight_decay": 0.1}),
    ("NAdam", {"weight_decay": 0.1, "decoupled_weight_decay": True, "maximize": True}),
    ("RAdam", {"lr": 0.1, "betas": (0.5, 0.9), "weight_decay": 0.1, "eps": 0.01}),
    ("RAdam", {"lr": 0.1, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("SparseAdam", {"lr": 0.1, "eps": 0.01, "maximize": True}),
]
each_case = pytest.mark.parametrize(
    "name, options", CASES, ids=["-".join([name, *options]) for name, options in CASES]
)


def assert_same(found, expected, tolerance=1e-12):
    """Nested containers, of pyth's tensors and of PyTorch's."""
    if isinstance(expected, torch.Tensor):
        assert found.is_sparse == expected.is_sparse
        tolerance = max(tolerance, 50 * torch.finfo(expected.dtype).eps)
        dense = found.detach().to_dense(), expected.detach().to_dense()
        assert_matches(*dense, rtol=tolerance, atol=tolerance)
    elif isinstance(expected, dict):
        assert (type(found), found.keys()) == (type(expected), expected.keys())
        for key in expected:
            assert_same(found[key], expected[key], tolerance)
    elif isinstance(expected, (list, tuple)):
        assert type(found) is type(expected)
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, tolerance)
    elif isinstance(expected, float):
        assert not pyth.is_tensor(found)
        assert found == pytest.approx(expected, rel=tolerance, abs=1e-15)
    else:
        assert found == expected


def through_file(state, writer, reader):
    file = io.BytesIO()
    writer.save(state, file)
    file.seek(0)
    return reader.load(file)


class Twins:
    def __init__(self, name, options, dtype, shapes=((), (0, 2), (37,), (5, 3, 2)), sparse=False):
        self.generator, self.steps = torch.Generator().manual_seed(0), 0
        self.dtype, self.sparse = getattr(torch, dtype), sparse or name == "SparseAdam"
        peers = [self.draw(shape) for shape in shapes if not self.sparse or (shape and all(shape))]
        self.params = [(ours(peer).requires_grad_(), peer.requires_grad_()) for peer in peers]
        own = {key: ours(value) for key, value in options.items()}
        self.ours = getattr(pyth.optim, name)([param for param, _ in self.params], **own)
        self.theirs = getattr(torch.optim, name)(peers, **options)

    def draw(self, shape):
        return torch.randn(shape, dtype=self.dtype, generator=self.generator)

    def gradients(self, shape, given):
        if not self.sparse:
            grad = self.draw(shape) if given is None else given
            return ours(grad), grad.clone()
        rows = torch.randint(shape[0], (1, 5), generator=self.generator)  # some come twice
        values = self.draw((5, *shape[1:]))
        grad = torch.sparse_coo_tensor(rows, values, shape, check_invariants=True)
        return pyth.sparse_coo_tensor(ours(rows), ours(values), tuple(shape)), grad

    def step(self, count, grad=None):
        """Each parameter misses some steps."""
        for _ in range(count):
            self.steps += 1
            for position, (param, peer) in enumerate(self.params):
                missing = (self.steps + position) % 4 == 0
                param.grad, peer.grad = (
                    (None, None) if missing else self.gradients(peer.shape, grad)
                )
            self.ours.step()
            self.theirs.step()

    def compare(self, tolerance=1e-12):
        assert_same(*zip(*self.params, strict=True), tolerance)
        assert_same(self.ours.state_dict(), self.theirs.state_dict(), tolerance)
