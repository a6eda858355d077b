"""Generated ops under TorchScript, AOTInductor, tensor subclasses and the profiler, and called from C++."""

import ctypes
import io
import subprocess
from pathlib import Path

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.testing._internal.two_tensor import TwoTensor

from opgen.runtime.compiler import Compiler, Target
from opgen.runtime.kernels import kernels_folder


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_scripts_traces_and_saves(ops):
    def model(x):
        return torch.ops.feature_ops.scale(x, factor=3.0)

    for function in (torch.jit.script(model), torch.jit.trace(model, torch.rand(2))):
        file = io.BytesIO()
        torch.jit.save(function, file)
        file.seek(0)
        x = torch.rand(5)
        assert_close(torch.jit.load(file)(x), 3 * x)


def test_torch_function_sees_the_op_and_not_its_golden(ops):
    class Tagged(torch.Tensor):
        pass

    class Calls(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    x, seen = torch.rand(3), []
    with Calls():
        ops.scale(x)
    assert seen == [torch.ops.feature_ops.scale.default]
    y = ops.scale(x.as_subclass(Tagged))
    assert type(y) is Tagged
    assert_close(y.as_subclass(torch.Tensor), 2 * x)


def test_a_wrapper_subclass_gets_the_op_and_its_gradient(ops):
    a, b = torch.rand(3), torch.rand(3)
    x = TwoTensor(a, b).requires_grad_()
    y = ops.scale(x)
    (gradient,) = torch.autograd.grad(y, x, y.detach())
    assert_close((y.a, y.b, gradient.a, gradient.b), (2 * a, 2 * b, 4 * a, 4 * b))


def test_the_profiler_shows_the_op_with_its_shapes(ops):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True) as profile:
        ops.scale(torch.rand(2, 3))
    assert [event.input_shapes[0] for event in profile.events() if event.name == "feature_ops::scale"] == [[2, 3]]


def test_an_aotinductor_package_calls_the_op(ops, tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.scale(x, factor=3.0)

    x = torch.rand(2, 3)
    quickly = {"aot_inductor.precompile_headers": False, "aot_inductor.compile_wrapper_opt_level": "O0"}
    package = torch._inductor.aoti_compile_and_package(
        torch.export.export(Model(), (x,)),
        package_path=str(tmp_path / "model.pt2"),
        inductor_configs={**quickly, "cpp.vec_isa_ok": True},
    )
    with torch._inductor.config.patch({"cpp.vec_isa_ok": True}):
        assert_close(torch._inductor.aoti_load_package(package)(x), 3 * x)


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    """A folder with caller.cpp as a library and as a program."""
    folder, compiler, target = tmp_path_factory.mktemp("caller"), Compiler.find(), Target.find(npu=False)
    source, compiled = Path(__file__).with_name("caller.cpp"), folder / "caller.o"
    compiler.run("-std=c++20", "-fPIC", *target.include_flags, "-c", source, "-o", compiled)
    flags = [*target.link_flags, f"-Wl,-rpath,{target.torch.folder / 'lib'}"]
    compiler.run(compiled, *flags, "-shared", "-o", folder / "caller.so")
    compiler.run(compiled, *flags, "-ldl", "-o", folder / "caller")
    return folder


def test_cpp_in_a_python_process_calls_a_golden(ops, caller):
    call_op = ctypes.CDLL(str(caller / "caller.so")).call_op
    call_op.restype = ctypes.c_float
    assert call_op(b"feature_ops::scale") == 2


def without_python(ops, caller, name):
    (library,) = ops._runtime.loader.opened
    # Not all the kernels, since axpy.cpp calls Python.
    (kernel,) = kernels_folder(library).glob("*mirror*")
    command = [caller / "caller", f"feature_ops::{name}", kernel, library]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_cpp_without_python_calls_a_hand_written_kernel(ops, caller):
    assert without_python(ops, caller, "mirror") == "3\n"


def test_cpp_without_python_has_no_golden(ops, caller):
    assert "only Python can run" in without_python(ops, caller, "scale")
