"""A Torch7 network as ONNX or as an exported program, by PyTorch's exporters."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from typing import Any

import pyth
from pyth import Tensor
from pyth._cli.trial import Shape, Trial, as_input, spelled
from pyth._serialization.objects import Record
from pyth.torch7._nested import flattened
from pyth.torch7._state import Stateful

PACKAGES = {"onnx": ("torch", "onnx", "onnxscript", "onnxruntime"), "pt2": ("torch",)}
TOLERANCE = 1e-3  # of the largest output
_MAX_ONNX_BYTES = 2**31

Runner = Callable[[list[Any]], list[Any]]


def check_installed(format: str) -> None:
    if missing := [name for name in PACKAGES[format] if find_spec(name) is None]:
        raise ImportError(
            f'writing .{format} needs {", ".join(missing)}: pip install "path/to/pyth[export]"'
        )


def _reason(error: BaseException) -> str:
    """The first lines of the innermost cause, since the exporters' own reports fill pages."""
    while error.__cause__ is not None:
        error = error.__cause__
    if fixed := re.search(r"size\(\)\[(\d+)\] as dynamic but your code specialized", str(error)):
        return f"size {int(fixed[1]) + 1} of --input-shape cannot vary, so give a number for that ?"
    lines = [line.strip() for line in re.sub(r"\x1b\[\d*m", "", str(error)).splitlines()]
    return " ".join(list(filter(None, lines))[:2])[:400] or type(error).__name__


@contextmanager
def _quietly(failure: str) -> Iterator[None]:
    import logging  # slow to load, and every command imports this module

    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("ignore")
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{failure}: {_reason(error)}") from None
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _lstms_of_any_length() -> Iterator[None]:
    """PyTorch otherwise fixes the number of steps to the example's."""
    from torch.export._patches import register_lstm_while_loop_decomposition

    with register_lstm_while_loop_decomposition():
        yield


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{number}" for number in range(count)]


def _trace(module: Any, inputs: list[Any], shapes: list[Shape]) -> Any:
    import torch

    dynamic = [
        {dim: torch.export.Dim.DYNAMIC for dim, size in enumerate(shape) if size is None}
        for shape in shapes
    ]
    with torch.no_grad():
        program = torch.export.export(
            module,
            (as_input(inputs),),
            dynamic_shapes=(dynamic if len(inputs) > 1 else dynamic[0],),
        )
    program.example_inputs = None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # which names folders of this machine
    return program


def _pt2(program: Any) -> tuple[bytes, Runner]:
    import torch

    file = io.BytesIO()
    torch.export.save(program, file)
    module = torch.export.load(io.BytesIO(file.getvalue())).module()
    return file.getvalue(), lambda inputs: flattened(module(as_input(inputs)))


def _onnx(program: Any, inputs: int, outputs: int) -> tuple[bytes, Runner]:
    import onnxruntime
    import torch

    names = _numbered("input", inputs)
    exported = torch.onnx.export(
        program, input_names=names, output_names=_numbered("output", outputs), verbose=False
    )
    data = exported.model_proto.SerializeToString()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])

    def run(inputs: list[Any]) -> list[Any]:
        feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
        return list(session.run(None, feed))

    return data, run


def _difference(found: list[Any], expected: list[Tensor]) -> float:
    """The largest, as a share of the largest value of its output."""
    results = [pyth.as_tensor(x.detach() if hasattr(x, "detach") else x) for x in found]
    if [x.shape for x in results] != [x.shape for x in expected]:
        shapes = [spelled(x.shape for x in each) for each in (results, expected)]
        raise ValueError(f"its output has shape {shapes[0]}, and pyth's {shapes[1]}")
    worst = 0.0
    for result, wanted in zip(results, expected, strict=True):
        ours, theirs, is_finite = wanted.double(), result.double(), wanted.isfinite()
        if wanted.numel() and not is_finite.any():
            raise ValueError("the network's output is not finite, so it cannot be checked")
        gaps = (theirs - ours).abs().nan_to_num(float("inf"), float("inf"))
        gaps[(theirs == ours) | (theirs.isnan() & ours.isnan())] = 0
        if gaps.any():
            worst = max(worst, (gaps.max() / ours[is_finite].abs().max()).item())
    return worst


def export(network: Record, shapes: list[Shape], format: str) -> tuple[bytes, list[str]]:
    """The file's contents, once they have agreed with pyth, and the lines of a report."""
    trial = Trial(network, shapes)
    examples = trial.examples(3)
    import torch

    module = pyth.torch7.to_module(network, library=torch)
    notes = []
    if any(isinstance(layer, Stateful) and layer.carries for layer in module.modules()):
        notes.append("Each call starts from a recurrent state of zeros")
    pyth.torch7.carry_state(module, False)
    tensors = [*module.parameters(), *module.buffers()]
    if narrows := format == "onnx" and any(x.dtype is torch.float64 for x in tensors):
        module.float()
        notes.append("Stored float64 as float32, since ONNX Runtime lacks many float64 operations")
    if format == "onnx" and (size := sum(x.nbytes for x in tensors)) >= _MAX_ONNX_BYTES:
        raise ValueError(f"the weights take {size:,} bytes, and an ONNX file holds under 2 GiB")

    def moved(inputs: list[Tensor]) -> list[Any]:
        cast = [x.float() if narrows and x.is_floating_point() else x for x in inputs]
        return list(map(torch.from_dlpack, cast))

    inputs, outputs, _ = examples[0]
    with _quietly("PyTorch's exporter cannot take this network"), _lstms_of_any_length():
        program = _trace(module, moved(inputs), shapes)
        data, run = _onnx(program, len(inputs), len(outputs)) if format == "onnx" else _pt2(program)
    runtime = "ONNX Runtime" if format == "onnx" else "PyTorch"
    for given, expected, _ in examples:
        on = f"on a random input of shape {spelled(x.shape for x in given)}"
        with _quietly(f"nothing was written, since the result fails in {runtime} {on}"):
            difference = _difference(run(moved(given)), expected)
        found = f"{runtime} differs from pyth by {difference:.1e} of the largest output, {on}"
        if difference > TOLERANCE:
            raise ValueError(f"nothing was written, since {found}; the limit is {TOLERANCE:.0e}")
        notes.append(found)
    for name, x, shape in zip(_numbered("input", len(inputs)), moved(inputs), shapes, strict=True):
        kind = str(x.dtype).removeprefix("torch.")
        notes.append(f"Takes {name}: {kind} {spelled([shape])}" + ", from 1" * (kind == "int64"))
    return data, notes
