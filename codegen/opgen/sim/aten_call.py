"""One call of an ATen op on NPU tensors, as torch's CPU kernel takes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch_npu
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

# Batch norm updates these, and its schema does not say so.
_WRITTEN_UNDECLARED = ("running_mean", "running_var")
# On the NPU these fill an integer or a float8 tensor too.
_DRAW_ANY_DTYPE = ("normal_", "uniform_")
# A CPU without 16-bit instructions is many times quicker at these in float32.
_PRODUCTS = ("aten.mm.default", "aten.bmm.default", "aten.addmm.default", "aten.baddbmm.default", "aten.matmul.default")
# The CPU has these only for floats.
_TAKE_INTEGERS = ("aten.histc.default",)
_CPU_DRAWS = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128)

Arguments = dict[str, Any]


@dataclass(frozen=True)
class AtenCall:
    """It holds no tensor, so that a graph can keep it."""

    op: OpOverload
    device: torch.device
    # How many of the arguments came by position.
    positional: int
    generator: torch.Generator | None

    @classmethod
    def read(cls, op: OpOverload, args: tuple[Any, ...], kwargs: Arguments) -> tuple["AtenCall", Arguments]:
        """Also its arguments for the CPU's kernel, with the tensors still where they are."""
        parameters = {parameter.name: parameter for parameter in op._schema.arguments}
        given = dict(zip(parameters, args, strict=False)) | kwargs
        arguments = {name: _for_the_cpu(op, parameters[name], value, given) for name, value in given.items()}
        return cls(op, _device_of(op, given), len(args), given.get("generator")), arguments

    def apply(self, function: Callable[..., Any], arguments: Arguments) -> Any:
        items = list(arguments.items())
        return function(*(value for _, value in items[: self.positional]), **dict(items[self.positional :]))

    def compute(self, on_host: Arguments) -> Any:
        """It may replace a tensor in `on_host` that it writes to."""
        if self.op._opname in _DRAW_ANY_DTYPE and on_host["self"].dtype not in _CPU_DRAWS:
            on_host["self"] = on_host["self"].float()
        is_random = torch.Tag.nondeterministic_seeded in self.op.tags
        with _seeded_by(self.generator, self.device) if is_random else nullcontext():
            return self.apply(partial(_on_the_cpu, self.op), on_host)

    def written(self, arguments: Arguments, copies: Arguments) -> Iterator[tuple[Any, torch.Tensor]]:
        """Each tensor that the op writes to, with its copy."""
        for parameter in self.op._schema.arguments:
            name = parameter.name
            if (parameter.is_write or name in _WRITTEN_UNDECLARED) and arguments.get(name) is not None:
                yield from zip(tree_leaves(arguments[name]), tree_leaves(copies[name]), strict=True)

    def run_now(self, arguments: Arguments) -> Any:
        on_host = tree_map_only(torch.Tensor, torch.Tensor.cpu, arguments)
        result = self.compute(on_host)
        written = {id(copy): _write_back(tensor, copy) for tensor, copy in self.written(arguments, on_host)}
        return tree_map_only(
            torch.Tensor, lambda t: written[id(t)] if id(t) in written else _to_device(t, self.device), result
        )


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def empty_like(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A compiled graph counts on the order in which torch's kernel lays the axes out."""
    if tensor.is_contiguous():
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=device)
    order = _axes_by_stride(tensor)
    stored = torch.empty([tensor.shape[axis] for axis in order], dtype=tensor.dtype, device=device)
    return stored.permute([order.index(axis) for axis in range(tensor.ndim)])


def _axes_by_stride(tensor: torch.Tensor) -> list[int]:
    return sorted(range(tensor.ndim), key=lambda axis: -tensor.stride()[axis])


def _to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    if tensor.layout != torch.strided or tensor.is_quantized:
        return tensor.to(device)
    result = empty_like(tensor, device)
    if tensor.is_contiguous():
        return result.copy_(tensor)
    order = _axes_by_stride(tensor)
    result.permute(order).copy_(tensor.permute(order).contiguous())
    return result


def _for_the_cpu(op: OpOverload, parameter: torch.Argument, value: Any, given: Arguments) -> Any:
    if isinstance(value, torch.device | torch.Generator):
        return torch.device("cpu") if isinstance(value, torch.device) else None
    # A number that C++ wrapped as a tensor reaches Python as a number again.
    is_unwrapped = isinstance(value, int | float | complex) and str(parameter.type) == "Tensor"
    if is_unwrapped and not torch._C._should_allow_numbers_as_tensors(op._opname):
        return torch.tensor(value, dtype=torch.result_type(tensors_in(given)[0], value))
    return value


def _on_the_cpu(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    dtypes = {tensor.dtype for tensor in tensors_in(args)}
    if str(op) in _PRODUCTS and dtypes in ({torch.float16}, {torch.bfloat16}):
        return op(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs).to(*dtypes)
    if str(op) in _TAKE_INTEGERS and not args[0].is_floating_point():
        return op(*tree_map_only(torch.Tensor, torch.Tensor.double, args), **kwargs).to(*dtypes)
    return op(*args, **kwargs)


def _device_of(op: OpOverload, given: Arguments) -> torch.device:
    # Other ops take some of their tensors, such as indices, from the host.
    strict = torch.Tag.pointwise in op.tags
    devices = list(dict.fromkeys(t.device for t in tensors_in(given) if not t.is_cpu or (strict and t.ndim)))
    if len(devices) > 1:
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {op} found at least two: {devices[0]} and {devices[1]}"
        )
    return given.get("device") or (devices[0] if devices else torch.device("npu"))


def _write_back(tensor: torch.Tensor, copy: torch.Tensor) -> torch.Tensor:
    if tensor.shape != copy.shape:
        tensor.resize_(copy.shape)
    return tensor.copy_(copy if tensor.is_contiguous() else _to_device(copy, tensor.device))


@contextmanager
def _seeded_by(generator: torch.Generator | None, device: torch.device) -> Iterator[None]:
    """Draw from the NPU's generator, and leave the CPU's as it was."""
    index = torch_npu.npu.current_device() if device.index is None else device.index
    generator = generator or torch_npu.npu.default_generators[index]
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(hash((generator.initial_seed(), offset)))
        yield
