"""`pyth run`, and the names that PyTorch programs use before they compute anything."""

import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from support import child_environment, run_python

import pyth


@pytest.fixture
def run(tmp_path):
    def run(code, *arguments, runner=("-m", "pyth", "run"), **options):
        (tmp_path / "script.py").write_text(textwrap.dedent(code))
        command = [sys.executable, *runner, tmp_path / "script.py", *arguments]
        options |= {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, env=child_environment(), **options)

    return run


def output(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_torch_and_its_submodules_are_pyth_s(run):
    script = """
        import torch, torch.nn.functional as F, torch.backends.cudnn as cudnn, pyth
        from torch import nn, optim
        from torch.cuda.amp import autocast
        from torch.nn.modules.batchnorm import _BatchNorm
        from torch.utils.data import DataLoader
        print(torch.Tensor is pyth.Tensor, nn is pyth.nn is torch.nn, optim is pyth.optim)
        print(F is pyth.nn.functional, F.__spec__.name == "pyth.nn.functional")
        print(cudnn is pyth.backends.cudnn, DataLoader is torch.utils.data.DataLoader)
        print(issubclass(nn.BatchNorm2d, _BatchNorm))
    """
    assert output(run(script)) == ["True"] * 8


@pytest.mark.parametrize(
    "script",
    [
        "import sys; print(sys.argv, __name__, __file__, sys.path[0], input()); sys.exit(3)",
        "def fail():\n    raise KeyError('lost')\nfail()",
        "import os, signal; os.kill(os.getpid(), signal.SIGTERM)",
        "def (",
    ],
)
def test_a_script_runs_as_python_runs_it(run, script):
    arguments = "--", "--help", "-m", "two words", ""
    ours, pythons = (run(script, *arguments, input="a", **how) for how in ({}, {"runner": ()}))
    assert ours.returncode == pythons.returncode in (3, 1, -signal.SIGTERM)
    assert (ours.stdout, ours.stderr) == (pythons.stdout, pythons.stderr)


def test_a_module_runs_by_name():
    command = [sys.executable, "-m", "pyth", "run", "-m", "timeit", "-n1", "-r1", "import torch.nn"]
    done = subprocess.run(command, env=child_environment(), capture_output=True, text=True)
    assert output(done)[:2] == ["1", "loop,"]


def test_spawned_processes_get_pyth_too(run):
    script = """
        import torch
        def library(_):
            return torch.Tensor.__module__
        if __name__ == "__main__":
            with torch.multiprocessing.get_context("spawn").Pool(1) as pool:
                print(*pool.map(library, [0]))
    """
    assert output(run(script)) == ["pyth"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("torch.vmap", "pyth, which stands for torch here, has no attribute 'vmap'"),
        ("torch.nn.LazyLinear", "'pyth.nn' has no attribute 'LazyLinear'"),
        ("from torch import vmap", "cannot import name 'vmap'"),
        ("import torch.fx", "No module named 'torch.fx'"),
        ("import torch.nn.quantized", "No module named 'torch.nn.quantized'"),
        ("import torch._ops", "No module named 'torch._ops'"),
        ("torch.distributed.init_process_group('gloo')", "pyth has no distributed training"),
    ],
)
def test_a_missing_name_is_named(run, line, named):
    done = run(f"import torch\n{line}")
    assert done.returncode == 1
    assert named in done.stderr.splitlines()[-1]


def test_values_print_as_in_pytorch(run, torch):
    script = """
        import torch
        x = torch.ones(2, 3)
        y = torch.nn.functional.linear(x, x.clone().requires_grad_(), x[:, 0])
        print(x.shape, x.long().type(), x.layout, x.double(), x.max(1), y, y * 2)
        print(torch.finfo(x.dtype).dtype, y.exp().grad_fn.next_functions == ((y.grad_fn, 0),))
    """
    assert output(run(script)) == output(run(script, runner=()))


def test_submodules_that_programs_only_import_have_stand_ins(run):
    script = """
        import torch.onnx, torch.utils.model_zoo as zoo
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.nn.common_types import _size_2_t
        from torch.utils.tensorboard import SummaryWriter
        torch._dynamo.config.suppress_errors = True
        with sdpa_kernel(SDPBackend.MATH):
            print(torch.compiler.disable(abs)(-1))
        print(torch.amp.custom_fwd(device_type="cpu")(abs)(-2))
        torch.onnx.export(None)
    """
    done = run(script)
    assert (done.returncode, done.stdout) == (1, "1\n2\n")
    assert done.stderr.endswith("has no onnx.export\n")


def test_the_version_compares_as_that_of_pytorch(run):
    script = """
        from torch import __version__ as version
        print(version >= "2.2", version > (2, 9, 1), version <= "2.13.0", version < "10")
        print(version < "2.13", version >= "2.13.1", version <= (1, 13), version > "2.13.0+cpu")
    """
    assert output(run(script)) == ["True"] * 4 + ["False"] * 4


def test_safetensors_maps_a_file_whose_header_leaves_it_misaligned(run, tmp_path):
    header = b'{"w":{"dtype":"F32","shape":[300,400],"data_offsets":[0,480000]}}'
    weight = np.arange(120_000, dtype="float32").reshape(300, 400) % 7
    (tmp_path / "w").write_bytes(len(header).to_bytes(8, "little") + header + weight.tobytes())
    script = """
        import safetensors.torch as files, torch
        weight = files.load_file("w")["w"]
        print(weight.data_ptr() % 4, *(torch.ones(1, 300) @ weight)[0].tolist())
        print(*torch.nn.functional.linear(torch.ones(400), weight).tolist())
    """
    expected = [1, *weight.sum(0), *weight.sum(1)]
    assert list(map(float, output(run(script, cwd=tmp_path)))) == expected


def test_safetensors_einops_and_extensions_take_it_for_pytorch(run, tmp_path):
    pytest.importorskip("einops")
    script = """
        import einops, pyth, safetensors.torch as files, torch
        files.save_file({"a": torch.arange(6).view(2, 3).bfloat16()}, "a.safetensors")
        loaded = files.load_file("a.safetensors")["a"]
        pyth.extension.declare_write(loaded)
        print(loaded.dtype, *einops.rearrange(loaded, "a b -> (b a)").int().tolist())
    """
    assert output(run(script, cwd=tmp_path)) == ["torch.bfloat16", *"031425"]


@pytest.mark.skipif(pyth.cuda.is_available(), reason="this machine has a GPU")
@pytest.mark.parametrize(
    "question",
    [
        *("cuda.is_available()", "accelerator.is_available()", "accelerator.device_count()"),
        *("accelerator.current_accelerator(check_available=True)", "backends.mps.is_available()"),
        *("backends.mps.is_built()", "mps.is_available()", "xpu.is_available()", "version.hip"),
        *("distributed.is_initialized()", "jit.is_scripting()", "is_autocast_enabled()"),
        *("get_default_device().type", "get_float32_matmul_precision()"),
    ],
)
def test_questions_get_the_answers_of_pytorch_without_a_gpu(question, torch):
    assert eval(f"pyth.{question}") == eval(f"torch.{question}")


def test_compiling_and_mixed_precision_leave_a_step_as_it_was():
    weight = pyth.tensor([1.0, 2.0], requires_grad=True)
    loss_of = pyth.compile(mode="default")(pyth.jit.script(lambda: weight @ weight))
    with pytest.warns(UserWarning, match="GradScaler is disabled"):
        scaler = pyth.cuda.amp.GradScaler()
    with pytest.warns(UserWarning, match="autocast is disabled"), pyth.autocast("cpu"):
        loss = loss_of()
    scaler.scale(loss).backward()
    scaler.step(pyth.optim.SGD([weight], lr=0.25))
    scaler.update()
    assert (loss.dtype, weight.tolist()) == (pyth.float32, [0.5, 1.0])


def test_defaults_that_cannot_be_honoured_are_refused():
    with pytest.raises(NotImplementedError, match="cuda"):
        pyth.set_default_device("cuda")
    with pytest.raises(ValueError, match="meta"):
        pyth.ones(1, device=pyth.device("meta"))
    with pytest.raises(TypeError, match="int64"):
        pyth.set_default_tensor_type(pyth.LongTensor)
    try:
        pyth.set_default_tensor_type("torch.DoubleTensor")
        assert pyth.ones(1).dtype is pyth.float64
    finally:
        pyth.set_default_dtype(pyth.float32)


def test_fork_rng_restores_the_generator():
    with pyth.random.fork_rng():
        inside = pyth.rand(5)
    assert pyth.rand(5).equal(inside)


def test_inspecting_the_package_does_not_make_sent_tensors_shared():
    program = """
        import pyth
        from multiprocessing.reduction import ForkingPickler
        for member in list(vars(pyth).values()):
            dir(member)
        ForkingPickler.dumps(tensor := pyth.ones(3))
        print(tensor.is_shared())
    """
    assert run_python(program) == "False"


def test_a_submodule_loads_on_first_use_into_the_same_object():
    program = """
        import sys, threading
        from pyth import nn, optim
        print("pyth.nn" in sys.modules)
        sys.setswitchinterval(1e-6)
        found = []
        threads = [threading.Thread(target=lambda: found.append(nn.Linear)) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        import pyth.optim
        print(found == [sys.modules["pyth.nn"].Linear] * 4, optim is sys.modules["pyth.optim"])
        print(type(nn) is type(sys), "data" in dir(pyth.utils), pyth.jit.__file__[-6:])
    """
    assert run_python(program).split() == ["False", "True", "True", "True", "True", "jit.py"]


def test_importing_a_submodule_by_its_path_changes_nothing(run):
    script = """
        from torch.nn.utils.weight_norm import WeightNorm
        from torch.utils.data._utils.collate import default_collate
        import torch
        print(callable(torch.nn.utils.weight_norm))
        print(default_collate is torch.utils.data.default_collate)
    """
    assert output(run(script)) == ["True"] * 2
