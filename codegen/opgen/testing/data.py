"""Seeded values for a call's tensors, from the spec's `tests.data`."""

import ast
import math
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from types import CodeType
from typing import Any

import torch

from opgen.ascend import is_quantized
from opgen.errors import OpgenError
from opgen.expr.types import DTYPE
from opgen.expr.values import DEFAULT_GENERATOR, DTypeCode, TensorInfo
from opgen.frontend.samplers import SAMPLERS
from opgen.model.bind import Bound, bind
from opgen.model.op import Op
from opgen.model.source import Code
from opgen.reference import MODULES, dtype_name, python_values
from opgen.testing.margins import HUGE, empty_with_margins, has_margins
from opgen.testing.samplers import Samplers

# torch casts nothing to these, so their values are given as bytes.
_PACKED = {"float4_e2m1fn_x2", "int4", "bits8", "bits16"}
# A sampler gives 4 or 8 bytes for each element, so a larger tensor is drawn in chunks of this many elements.
_CHUNK = 1 << 22
# The samplers, and the methods of a tensor, that treat each element by itself.
_ELEMENTWISE = {"uniform", "normal", "randint", "bernoulli", "abs", "ceil", "clamp", "exp", "exp2", "floor", "log"}
_ELEMENTWISE |= {"round", "sigmoid", "sign", "sqrt", "square", "tanh", "to", "float", "half", "int", "long", "where"}


class DataError(OpgenError):
    """An entry of `tests.data` failed, or gave a tensor of the wrong shape."""


def seed_of(*parts: object) -> int:
    """The same number for the same parts, on any machine."""
    return zlib.crc32("/".join(map(str, parts)).encode())


def is_packed(tensor: torch.Tensor) -> bool:
    return dtype_name(tensor.dtype) in _PACKED


def make_arguments(
    op: Op, arguments: Mapping[str, Any], seed: int, bound: Bound | None = None, spent: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A valid call's arguments, given as `bind` takes them, as torch takes them. Tensors are contiguous, on the CPU.

    The tensors that stand for outputs hold zeros. Raises `Refusal` or `DataError`.
    `spent` is an earlier result for this call, whose huge tensors may be overwritten.
    """
    values = (bound or bind(op, arguments)).values
    made = blank_arguments(op, {name: value for name, value in arguments.items() if name not in op.inputs})
    started: set[str] = set()

    def fill(name: str) -> None:
        if name in made or name not in arguments:
            return
        if name in started:
            # An entry that reads its own tensor sees zeros.
            made.update(blank_arguments(op, {name: arguments[name]}))
            return
        started.add(name)
        for read in op.tests.data[name].reads if name in op.tests.data else ():
            fill(read)
        made[name] = draw(op, name, arguments[name], values, made, seed, spent.get(name) if spent else None)

    for name in op.inputs:
        fill(name)
    return {name: made[name] for name in arguments}


def blank_arguments(op: Op, arguments: Mapping[str, Any], device: str = "cpu") -> dict[str, Any]:
    """Any call's arguments as torch takes them, with zeros in the tensors."""

    def convert(value: Any, is_dtype: bool) -> Any:
        if isinstance(value, list | tuple):
            return [convert(item, is_dtype) for item in value]
        if isinstance(value, TensorInfo):
            return _zeros(value, device)
        if value == DEFAULT_GENERATOR:
            return torch.default_generator
        if is_dtype and isinstance(value, str):
            return getattr(torch, value)
        return int(value) if isinstance(value, DTypeCode) else value

    types = {argument.name: argument.type.value_type.required for argument in op.arguments}
    dtypes = {name for name, type in types.items() if (type.item if type.is_list else type) == DTYPE}
    return {name: convert(value, name in dtypes) for name, value in arguments.items()}


def draw(
    op: Op, subject: str, wanted: Any, values: Mapping[str, Any], made: Mapping[str, Any], seed: int, spent: Any = None
) -> Any:
    """The data for an input or a `y.grad` like `wanted`. `made` holds the tensors that its entry may read."""
    # The global generator, because an entry may call `torch.randperm` and the like.
    torch.default_generator.manual_seed(seed_of(seed, subject))
    code = op.tests.data.get(subject)
    seen = python_values(op, values, {name: made[name] for name in op.inputs if name in made}) if code else {}

    def one(info: TensorInfo, member: int | None = None) -> torch.Tensor:
        old = spent[member] if spent is not None and member is not None else spent
        if code is None:
            return _in_chunks(info, _default, old)
        try:
            if _is_elementwise(code, seen):
                return _in_chunks(info, lambda part: _evaluate(code, seen, part.shape, member), old)
            return _cast(_evaluate(code, seen, info.shape, member), info)
        except Exception as error:
            raise DataError(f"{op.name}: tests.data for `{subject}` failed: {type(error).__name__}: {error}") from error

    if isinstance(wanted, list):
        return [info and one(info, member) for member, info in enumerate(wanted)]
    return wanted and one(wanted)


def _in_chunks(
    info: TensorInfo, sample: Callable[[TensorInfo], torch.Tensor], spent: torch.Tensor | None
) -> torch.Tensor:
    if info.numel() <= _CHUNK:
        return _cast(sample(info), info)
    if info.numel() <= HUGE:
        tensor = torch.empty(info.shape, dtype=getattr(torch, info.dtype))
    elif spent is not None and has_margins(spent):
        tensor = spent
    else:
        tensor = empty_with_margins(info.shape, getattr(torch, info.dtype))
    for chunk in torch.split(tensor.view(-1), _CHUNK):
        part = TensorInfo((chunk.numel(),), info.dtype)
        # As bytes, since torch cannot copy a packed dtype.
        chunk.view(torch.uint8).copy_(_cast(sample(part), part).view(torch.uint8))
    return tensor


def _is_elementwise(code: Code, seen: Mapping[str, Any]) -> bool:
    """Whether each element is drawn by itself, so that the tensor's shape does not matter."""
    if any(isinstance(seen.get(name), torch.Tensor | list) for name in code.reads):
        return False
    for node in ast.walk(ast.parse(f"({code.text})")):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _ELEMENTWISE:
                continue
            case ast.Call() | ast.Subscript() | ast.List() | ast.Tuple() | ast.MatMult() | ast.Name(id="shape"):
                return False
            case ast.Attribute(attr="T" | "mT" | "shape" | "ndim"):
                return False
    return True


def _default(info: TensorInfo) -> torch.Tensor:
    samplers = Samplers(info.shape)
    if info.dtype in _PACKED:
        return samplers.randint(0, 256)
    if "complex" in info.dtype:
        return torch.complex(samplers.uniform(-1, 1), samplers.uniform(-1, 1))
    if "float" in info.dtype:
        return samplers.uniform(-1, 1)
    return samplers.bernoulli(0.5) if info.dtype == "bool" else samplers.randint(0, 10)


def _evaluate(code: Code, seen: Mapping[str, Any], shape: tuple[int, ...], member: int | None) -> torch.Tensor:
    samplers = Samplers(shape)
    names = {**MODULES, "shape": shape, "_samplers": samplers}
    names |= {name: getattr(samplers, name) for name in SAMPLERS}
    result = eval(_compiled(code), names | {name: seen.get(name) for name in code.reads})
    if member is not None and isinstance(result, list | tuple) and result and isinstance(result[0], torch.Tensor):
        result = result[member]
    tensor = torch.as_tensor(result)
    return tensor.reshape(shape) if tensor.numel() == math.prod(shape) else tensor.expand(shape)


@cache
def _compiled(code: Code) -> CodeType:
    """A name of the spec hides a sampler, except where it is called, as in `offsets: offsets(M)`."""
    tree = ast.parse(f"({code.text})", mode="eval")
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in SAMPLERS and name in code.reads:
                node.func = ast.Attribute(ast.Name("_samplers", ast.Load()), name, ast.Load())
    return compile(ast.fix_missing_locations(tree), "<tests.data>", "eval")


def _cast(tensor: torch.Tensor, info: TensorInfo) -> torch.Tensor:
    dtype: torch.dtype = getattr(torch, info.dtype)
    if info.dtype in _PACKED and tensor.dtype != dtype:
        return tensor.to(torch.uint8 if dtype.itemsize == 1 else torch.int16).contiguous().view(dtype)
    return tensor.detach().to(dtype, memory_format=torch.contiguous_format, copy=True)


def _zeros(info: TensorInfo, device: str) -> torch.Tensor:
    if is_quantized(info.dtype):
        raise DataError(f"an op's tensors have plain dtypes, so none can be {info.dtype}")
    tensor = torch.empty(info.shape, dtype=getattr(torch, info.dtype), device=device)
    if device == "cpu":
        tensor.untyped_storage().fill_(0)  # type: ignore[attr-defined]
    return tensor
