"""Hand-written kernels: their files, and the bridges that call them in the dispatcher's C++ types.

A bridge file includes one source, so the source is compiled once however many ops use it, and the compiler fits the
arguments to the parameters as the author spelled them.
"""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import jinja2

from opgen.emit.cpp.spelling import identifier, string
from opgen.model.op import Op
from opgen.model.randomness import DRAWN
from opgen.model.schema import Argument, SchemaType
from opgen.model.source import Function
from opgen.model.strides import strided_tensors
from opgen.model.tensor_types import is_list

_PLAIN = {
    "int": "int64_t",
    "SymInt": "int64_t",
    "DeviceIndex": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string_view",
    "Scalar": "at::Scalar",
    "ScalarType": "at::ScalarType",
}


@dataclass(frozen=True)
class Bridge:
    name: str
    function: Function
    for_npu: bool
    parameters: tuple[str, ...]
    # What the op's file passes to the bridge, and what the bridge passes on.
    passed: tuple[str, ...]
    passed_on: tuple[str, ...]
    # The op's, under `torch.ops`. It is empty until the bridge is printed.
    namespace: str = ""

    @property
    def signature(self) -> str:
        return f"OPGEN_BRIDGE({self.namespace}) void {self.name}({', '.join(self.parameters)})"

    @property
    def call(self) -> str:
        return (
            f"op::loaded(*this, opgen::bridges::{self.name}, {string(self.function.name)})({', '.join(self.passed)});"
        )


def cpu_bridge(op: Op) -> Bridge | None:
    return _bridge(op, f"{op.stem}_on_cpu", op.cpu, (), for_npu=False) if op.cpu else None


def npu_bridges(op: Op) -> dict[int, Bridge]:
    """By the number of the launch."""
    return {
        index: _bridge(op, f"{op.stem}_on_npu_{index}", launch.function, strided_tensors(launch), for_npu=True)
        for index, launch in enumerate(op.launches)
        if launch.function
    }


def bridges(op: Op) -> list[Bridge]:
    return [*filter(None, [cpu_bridge(op)]), *npu_bridges(op).values()]


def in_namespace(found: Sequence[Bridge], namespace: str) -> list[Bridge]:
    return [replace(bridge, namespace=namespace) for bridge in found]


@dataclass(frozen=True)
class KernelFile:
    """One hand-written source, under `csrc/kernels` in the package."""

    bridges: tuple[Bridge, ...]

    @property
    def path(self) -> str:
        return f"csrc/kernels/{self.bridges[0].name}.cpp"

    @property
    def for_npu(self) -> bool:
        return all(bridge.for_npu for bridge in self.bridges)

    def files(self, namespace: str, env: jinja2.Environment) -> dict[str, str]:
        first = self.bridges[0]
        # Deep enough that an include of `../x.h` stays inside.
        depth = max(path.parts.count("..") for path in first.function.files)
        folder = first.name + "/src" * depth
        copies = {posixpath.normpath(f"{folder}/{path}"): text for path, text in first.function.files.items()}
        bridge = env.get_template("cpp/bridge.cpp.j2").render(
            source=next(iter(copies)), bridges=in_namespace(self.bridges, namespace)
        )
        return {self.path: bridge} | {f"csrc/kernels/{path}": text for path, text in copies.items()}


def kernel_files(ops: Sequence[Op]) -> list[KernelFile]:
    by_source: dict[tuple[str, ...], list[Bridge]] = {}
    for bridge in (bridge for op in ops for bridge in bridges(op)):
        by_source.setdefault(tuple(bridge.function.files.values()), []).append(bridge)
    return [KernelFile(tuple(group)) for group in by_source.values()]


def _bridge(op: Op, name: str, function: Function, strided: Collection[str], *, for_npu: bool) -> Bridge:
    """The `strided` tensors are passed as they are, and the others contiguous."""
    rows = list(_parameters(op, strided))
    parameters, passed, passed_on = zip(*rows, strict=True) if rows else ((), (), ())
    return Bridge(name, function, for_npu, parameters, passed, passed_on)


def _parameters(op: Op, strided: Collection[str]) -> Iterator[tuple[str, str, str]]:
    for argument in op.arguments:
        if argument.name in op.inputs:
            yield _tensor(argument, argument.name in strided)
        elif not argument.type.is_tensor:
            yield _value(argument)
    for output in op.outputs:
        name = identifier(output.name)
        yield (
            f"{'std::vector<at::Tensor>' if is_list(output.type) else 'at::Tensor'}& {name}",
            name if output.name in strided and not is_list(output.type) else f"writable({name})",
            name,
        )
    for name in DRAWN if op.random else ():
        if not op.schema.argument(name):
            yield _value(Argument(name, SchemaType("int")))


def _tensor(argument: Argument, is_strided: bool) -> tuple[str, str, str]:
    name, type = identifier(argument.name), argument.type
    value = f"{name}.value()" if type.is_list and type.optional else name
    if not is_strided:
        staged = f"writable({value})" if type.mutable else f"dense({value})"
    elif type.mutable and not type.is_list:
        staged = f"const_cast<at::Tensor&>({value})"
    else:
        staged = value
    if not type.is_list:
        parameter = f"at::Tensor& {name}" if type.mutable else f"const at::Tensor& {name}"
        return parameter, staged, f"opgen::as_optional({name})" if type.optional else name
    if type.optional:
        list_or_none = f"{name} ? std::optional<at::TensorList>({staged}) : std::nullopt"
        return f"std::optional<at::TensorList> {name}", list_or_none, name
    return f"at::TensorList {name}", staged, f"opgen::as_optionals({name})" if type.optional_items else name


def _value(argument: Argument) -> tuple[str, str, str]:
    name, type = identifier(argument.name), argument.type
    if type.base not in _PLAIN:
        unboxed = f"{name}.{'toOptional' if type.optional else 'to'}<at::{type.base}>()"
        return f"const c10::IValue& {name}", name, unboxed
    plain = f"std::vector<{_PLAIN[type.base]}>" if type.is_list else _PLAIN[type.base]
    plain = f"std::optional<{plain}>" if type.optional else plain
    passed_on = name
    if type.is_list and type.base in ("int", "SymInt") and (type.optional or type.base == "SymInt"):
        passed_on = f"opgen::{'OptionalSizes' if type.optional else 'Sizes'}{{{name}}}"
    elif type.is_list and type.base == "bool":
        passed_on = f"opgen::as_array<{type.length}>({name})" if type.length else f"opgen::as_list({name})"
    is_small = not type.is_list and type.base != "Scalar"
    return f"{plain} {name}" if is_small else f"const {plain}& {name}", f"op::plain({name})", passed_on
