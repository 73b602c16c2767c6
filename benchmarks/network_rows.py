"""Whole networks beside PyTorch, which sets the targets, and ONNX Runtime."""

from __future__ import annotations

import builtins
import io
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from harness import Work
from rows import Cases, row

import pyth

HERE = Path(__file__).parent
EXAMPLES = [HERE.parent / "examples" / name for name in ("pretrained", "training")]
LIBRARIES = {"pyth": pyth, "torch": torch}


@cache
def load(name: str, library: str) -> ModuleType:
    """A copy of a module in which `torch` is the library, so that one process can time both."""

    def import_(wanted: str, *rest: Any) -> ModuleType:
        if any((folder / f"{wanted}.py").exists() for folder in EXAMPLES):
            return load(wanted, library)
        head, dot, tail = wanted.partition(".")
        return __import__(library + dot + tail if head == "torch" else wanted, *rest)

    path = next(path for folder in (HERE, *EXAMPLES) for path in folder.glob(f"{name}.py"))
    module = ModuleType(name)
    vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": import_})
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


def onnx_runtime(model: Any, inputs: tuple[Any, ...]) -> Callable[[], Any]:
    import onnxruntime

    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, inputs, file, dynamo=False)
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    feed = {each.name: x.numpy() for each, x in zip(session.get_inputs(), inputs, strict=True)}
    return partial(session.run, None, feed)


def compared(calls: dict[str, Callable[[], Any]]) -> Cases:
    """Work that is first checked to give PyTorch's result."""
    results = {}
    for who, call in calls.items():
        LIBRARIES.get(who, torch).manual_seed(1)
        result = call()
        results[who] = np.asarray(result[0] if isinstance(result, (tuple, list)) else result)
    for result in results.values():
        np.testing.assert_allclose(result, results["torch"], 0, 1e-4 * abs(result).max())
    statements = {who: f"{who}()" for who in calls}
    references = tuple(calls.keys() - LIBRARIES)
    yield "", Work(statements, dict(calls), references=references, turn_seconds=0.1)


def inference(name: str) -> Cases:
    calls = {}
    for who, library in LIBRARIES.items():
        library.manual_seed(0)
        model, inputs = load("networks", who).INFERENCE[name][1]()
        calls[who] = library.no_grad()(partial(model.eval(), *inputs))
    return compared(calls | {"onnxruntime": onnx_runtime(model, inputs)})


def training(name: str) -> Cases:
    calls = {}
    for who, library in LIBRARIES.items():
        library.manual_seed(0)
        calls[who] = load("networks", who).TRAINING[name]()
    return compared(calls)


NETWORKS = load("networks", "pyth")
ROWS = [
    *(row("network", name, aim, inference, name) for name, (aim, _) in NETWORKS.INFERENCE.items()),
    *(row("network", name, 1.5, training, name) for name in NETWORKS.TRAINING),
]
