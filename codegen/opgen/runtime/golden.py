"""Running a golden by the format's rules: widened inputs, default settings, results of the declared shapes."""

import dis
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NoReturn

import torch

from .settings import default_settings
from .versions import is_float4

# An output's shape, a list of shapes for a list, or None where the call has no such output.
Shapes = Any
_SEQUENCES = (list, tuple)

_KEYS = """Conjugate Negative ZeroTensor FuncTorchBatched FuncTorchVmapMode FuncTorchGradWrapper
FuncTorchDynamicLayerFrontMode FuncTorchDynamicLayerBackMode"""
_ABOVE_KERNELS = reduce(
    torch._C.DispatchKeySet.add,
    map(torch._C._dispatch_key_parse, _KEYS.split()),
    torch._C.DispatchKeySet(torch._C.DispatchKey.ADInplaceOrView),
)


class GoldenError(RuntimeError):
    """A golden failed, or broke its spec."""


@dataclass(frozen=True, eq=False)
class Uncomputable:
    """Stands for a `let` name whose value is an error in this call. Only a golden that uses it fails."""

    why: str

    def _fail(self, *_: object) -> NoReturn:
        raise GoldenError(self.why)

    __bool__ = __eq__ = __ne__ = __index__ = __float__ = __iter__ = __getitem__ = __len__ = _fail


@dataclass(frozen=True)
class Golden:
    op: str
    # Its parameters are the spec's names that it reads.
    function: Callable[..., Any]
    mutates: Collection[str] = ()
    widens: bool = True

    @cached_property
    def reads(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @cached_property
    def imports_other_code(self) -> bool:
        """Whether it imports what is neither torch's nor Python's own."""
        steps = dis.get_instructions(self.function)
        modules = {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
        return bool(modules - {"torch", *sys.stdlib_module_names})

    @cached_property
    def _preparations(self) -> dict[str, Callable[[torch.Tensor], torch.Tensor]]:
        return {name: partial(_private, name in self.mutates, self.widens) for name in self.reads}

    def __call__(self, values: Mapping[str, Any]) -> Any:
        """What the golden returns. Mutable arguments are updated only once it has."""
        with as_if_called_from_python():
            given = {name: map_tensors(prepare, values.get(name)) for name, prepare in self._preparations.items()}
            read_only = [
                (name, t, t._version) for name in given if name not in self.mutates for t in tensors(given[name])
            ]
            results = self.evaluate(given)
        for name, tensor, version in read_only:
            if tensor._version != version:
                raise GoldenError(f"{self.op}: the golden wrote to `{name}`, which the schema marks read-only")
        for name in given.keys() & self.mutates:
            for argument, updated in zip(tensors(values.get(name)), tensors(given[name]), strict=True):
                # The dispatcher bumps the version counter, so this copy must not.
                argument.data.copy_(updated.detach())
        return results

    def widened(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: map_tensors(_widen if self.widens else torch.Tensor.contiguous, values.get(name))
            for name in self.reads
        }

    def evaluate(self, given: Mapping[str, Any]) -> Any:
        try:
            with default_settings, torch._C._DisableAutocast(), _on_device_of(given):
                return self.function(**given)
        except Exception as error:
            missing = "".join(f"; {value.why}" for value in given.values() if isinstance(value, Uncomputable))
            cause = str(error) if isinstance(error, GoldenError) else f"{type(error).__name__}: {error}{missing}"
            raise GoldenError(f"{self.op}: the golden failed: {cause}") from error

    def by_output(self, results: Any, shapes: Mapping[str, Shapes]) -> dict[str, Any]:
        """The results under their outputs' names, each checked against its shape."""
        if not shapes:
            return {}
        is_one_list = len(shapes) == 1 and isinstance(next(iter(shapes.values())), list)
        results = results if isinstance(results, list | tuple) and not is_one_list else [results]
        if len(results) != len(shapes):
            raise GoldenError(f"{self.op}: the golden returned {len(results)} values for {', '.join(shapes)}")
        return {name: self._checked(name, result, shapes[name]) for name, result in zip(shapes, results, strict=True)}

    def _checked(self, name: str, result: Any, shape: Shapes) -> Any:
        if shape is None or shape == []:
            return shape
        if isinstance(shape, list):
            if not isinstance(result, list | tuple) or len(result) != len(shape):
                raise GoldenError(f"{self.op}: the golden must return a list of {len(shape)} tensors for `{name}`")
            return [self._checked(f"{name}[{index}]", member, shape[index]) for index, member in enumerate(result)]
        if isinstance(result, int | float):
            result = torch.tensor(result, dtype=torch.float64 if isinstance(result, float) else None)
        if not isinstance(result, torch.Tensor) or result.shape != shape:
            found = f"shape {list(result.shape)}" if isinstance(result, torch.Tensor) else type(result).__name__
            raise GoldenError(f"{self.op}: the golden gave {found} for the output `{name}`, which is {list(shape)}")
        return result


def tensors(value: Any) -> list[torch.Tensor]:
    """The tensors in a value: itself, the members of a list, or none."""
    if isinstance(value, _SEQUENCES):
        return [item for item in value if isinstance(item, torch.Tensor)]
    return [value] if isinstance(value, torch.Tensor) else []


def map_tensors(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, _SEQUENCES):
        return [map_tensors(function, item) for item in value]
    return function(value) if isinstance(value, torch.Tensor) else value


def shapes_of(values: Mapping[str, Any]) -> dict[str, Shapes]:
    return {name: map_tensors(torch.Tensor.size, value) for name, value in values.items()}


def is_floating(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _on_device_of(given: Mapping[str, Any]) -> AbstractContextManager[Any]:
    """A default device is a torch function mode, which slows every op down. Without any mode, it is the CPU."""
    first = next((tensor for value in given.values() for tensor in tensors(value)), None)
    if first is not None and not first.is_cpu:
        return first.device
    return torch.device("cpu") if torch._C._len_torch_function_stack() else nullcontext()


def _private(is_mutable: bool, widens: bool, tensor: torch.Tensor) -> torch.Tensor:
    """A contiguous tensor outside the caller's graph, with a version counter of its own."""
    tensor = tensor.detach().clone() if is_mutable or tensor.is_inference() else tensor.data
    return _widen(tensor) if widens else tensor.contiguous()


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4 and not is_float4(tensor.dtype)
    return (tensor.float() if is_narrow else tensor).contiguous()


@contextmanager
def as_if_called_from_python() -> Iterator[None]:
    """A kernel runs below autograd, and under a dispatch mode also below torch.func. A golden may want to use both."""
    included = torch._C._dispatch_tls_local_include_set()
    excluded = torch._C._dispatch_tls_local_exclude_set() - _ABOVE_KERNELS
    with torch._C._ForceDispatchKeyGuard(included, excluded), torch._C._InferenceMode(False):
        yield
