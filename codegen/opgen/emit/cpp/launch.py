"""The statements of an op's `npu`: its formats, the allocation of its outputs, and its launches in order."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import assert_never

from opgen.ascend import PLAIN, SOCS
from opgen.emit.cpp import handwritten, spelling
from opgen.emit.cpp.aten_steps import aten_statements, result_declarations
from opgen.emit.cpp.checks import branch, declaration, lowering_for
from opgen.emit.cpp.expressions import Binds, Cpp, Lowering, joined
from opgen.emit.cpp.spelling import identifier, string
from opgen.expr.builtins import NUMBER_CONVERSIONS, VALUE_READS, names_where
from opgen.expr.operators import is_spread
from opgen.expr.settings import SWITCHES, setting_name
from opgen.expr.tree import Apply, Const, Expr, Name, negate, walk
from opgen.expr.types import DTYPE, FLOAT, NONE, SCALAR, TENSOR, list_of
from opgen.model.launch import AclnnStep, AclopStep, AtenStep, FunctionStep, GoldenStep, Launch, LaunchStep, PythonStep
from opgen.model.op import Op
from opgen.model.strides import strided_tensors, tensors_behind
from opgen.model.tensor_types import is_list

_OF_THE_LAUNCHER = {"soc", *names_where(lambda builtin: builtin.only_on_npu) - NUMBER_CONVERSIONS}
# An absent tensor, where the spec writes `None`.
_ABSENT = Const(TENSOR, None)


class _LaunchLowering(Lowering):
    # A constant tensor is on the device for an aclnn kernel, and on the host for an aclop.
    constants = "host"
    # The tensors whose strides the launch reads.
    strided: frozenset[str] = frozenset()

    def is_strided(self, tensor: Expr) -> bool:
        return not self.strided.isdisjoint(tensors_behind(tensor))

    def add_scratch(self, names: Iterable[str]) -> None:
        self._inexact = {*self._inexact, *names}

    def apply(self, expr: Apply) -> Cpp:
        if expr.function == "tensor":
            values, dtype = expr.args
            if values.type == list_of(SCALAR):
                values = Apply(list_of(FLOAT), "widen", (values,))
            return Cpp(f"launcher.{self.constants}_tensor({self(values)}, {self(dtype)})")
        if expr.function in VALUE_READS:
            number = "<op::Float>" if expr.type in (FLOAT, list_of(FLOAT)) else ""
            return Cpp(f"op::{expr.function}{number}({self(expr.args[0])})")
        if expr.function == "needs_grad" and isinstance(tensor := expr.args[0], Name):
            return Cpp(f"launcher.needs_grad({string(tensor.name)})")
        if expr.function == "npu":
            return Cpp(f"op::device_copy(*this, {self(expr.args[0])})")
        if name := setting_name(expr):
            call = f"{name.replace('.', '_')}()" if name in SWITCHES else f"cann_at_least({string(name)})"
            return Cpp(f"launcher.{call}", exact=False)
        if expr.function in _OF_THE_LAUNCHER:
            method = "view" if expr.function == "reshape" and self.is_strided(expr) else expr.function
            return Cpp(f"launcher.{method}({joined(list(map(self, expr.args)))})")
        return super().apply(expr)


class AdapterWriter:
    def __init__(self, op: Op, package: str) -> None:
        lower = lowering_for(op, package, _LaunchLowering)
        assert isinstance(lower, _LaunchLowering)
        lower.add_scratch(name for launch in op.launches for name in launch.scratch)
        self._op, self._lower = op, lower
        self._bridges = handwritten.npu_bridges(op)
        self._strided = {name for launch in op.launches for name in strided_tensors(launch)}
        # By the member that holds each.
        self._written_arguments = {name: name for name in op.mutated}
        self._written_arguments |= {output.name: output.argument for output in op.outputs if output.argument}

    def paragraphs(self) -> list[list[str]]:
        """The statements, in groups that a blank line sets apart. An op without a launch has none."""
        return [self._preparation(), self._launches()] if self._op.launches else []

    def _preparation(self) -> list[str]:
        op = self._op
        chips = [] if op.socs == SOCS else [spelling.chips(op.socs)]
        read = [self._tensor_argument(name, name) for name in op.inputs if name not in (*op.mutated, *op.host)]
        lines = [f"op::Launcher launcher({joined(['*this', *chips])});"]
        lines += [f"launcher.reads({{{joined(read)}}});"] if read else []
        if op.workspace:
            lines.append(f"launcher.use_workspace({string(op.workspace)}, {identifier(op.workspace)});")
        for output in op.outputs:
            lines += self._allocation(
                output.name, output.format.root if output.format and not output.argument else None
            )
        copied = self._written_arguments.keys() - self._strided
        return lines + self._writes("writes", copied) + self._writes("writes_in_place", self._strided)

    def _writes(self, method: str, members: Collection[str]) -> list[str]:
        written = [
            self._tensor_argument(argument, m) for m, argument in self._written_arguments.items() if m in members
        ]
        return [f"launcher.{method}({{{joined(written)}}});"] if written else []

    def _tensor_argument(self, argument: str, member: str) -> str:
        formats = self._op.formats[argument]
        accepted = [] if formats == (PLAIN,) else [f"{{{joined([f'op::Format::{name}' for name in formats])}}}"]
        return f"{{{joined([string(argument), identifier(member), *accepted])}}}"

    def _allocation(self, name: str, format: Expr | None) -> list[str]:
        """A constant format is forced, and one that is copied from an input is not."""
        if format is None or (isinstance(format, Const) and format.value == PLAIN):
            return [f"launcher.allocate({identifier(name)});"]
        if _copies_format(format) and isinstance(format, Apply) and format.function == "if":
            condition, then, otherwise = format.args
            return branch(condition, self._allocation(name, then), self._allocation(name, otherwise), self._lower)
        method = "allocate_if_allowed" if _copies_format(format) else "allocate"
        return [f"launcher.{method}({identifier(name)}, {self._lower(format)});"]

    def _launches(self) -> list[str]:
        lines: list[str] = []
        for index, launch in enumerate(self._op.launches):
            self._lower.strided = strided_tensors(launch)
            when = (
                [f"launcher.when({self._lower(launch.when.root)}, {string(launch.when.text)})"] if launch.when else []
            )
            installed = list(dict.fromkeys(filter(None, map(self._is_installed, launch.steps))))
            scratch, run = self._scratch(launch), self._run(index, launch)
            if not when and (not installed or (launch is self._op.launches[-1] and len(installed) == 1)):
                # Nothing else is left to try, and a kernel that is missing refuses the call by itself.
                return lines + scratch + run
            run = [f"return {run[0]}"] if len(run) == 1 and run[0].startswith("launcher.") else [*run, "return;"]
            if scratch and any(step.guard for step in launch.steps):  # such a condition may read a scratch tensor
                lines += _block(when, scratch + _block(installed, run))
            else:
                lines += _block(when + installed, scratch + run)
        return [*lines, "launcher.refuse();"]

    def _is_installed(self, step: LaunchStep) -> str | None:
        """None for a step that every chip and every CANN can run."""
        match step:
            case AclnnStep():
                has = f"launcher.has<{string(step.name)}>()"
            case AclopStep():
                has = f"launcher.has_aclop({string(step.name)})"
            case FunctionStep() | PythonStep() | GoldenStep() | AtenStep():
                return None
            case _:
                assert_never(step)
        return f"({self._lower(negate(step.guard)).within(Binds.COMPARISON)} || {has})" if step.guard else has

    def _scratch(self, launch: Launch) -> list[str]:
        lines = []
        for name, type in launch.scratch.items():
            lines.append(f"op::{'OutputList' if is_list(type) else 'Output'} {identifier(name)}{{{string(name)}}};")
            lines += [*declaration(name, type, self._lower), *self._allocation(name, launch.scratch_format(name))]
        return lines

    def _run(self, index: int, launch: Launch) -> list[str]:
        # Only another launch reads the strides of these.
        lines = self._writes("writes", self._strided - self._lower.strided)
        lines += [
            f"launcher.fill({identifier(name)}, {self._lower(value.root)});" for name, value in launch.fill.items()
        ]
        for name, condition in launch.guarded_outputs.items():
            parts = [identifier(name), str(self._lower(condition.root)), string(condition.text)]
            lines.append(f"launcher.require_written({joined(parts)});")
        if launch.function:
            lines.insert(0, "launcher.require_whole_storages();")
        lines += result_declarations(launch)
        for step in launch.steps:
            call = self._statements(index, step)
            lines += branch(step.when.root, call, [], self._lower) if step.when else call
        return lines

    def _statements(self, launch_index: int, step: LaunchStep) -> list[str]:
        match step:
            case AclnnStep():
                return [self._aclnn(step)]
            case AclopStep():
                return [self._aclop(step)]
            case FunctionStep():
                return [self._bridges[launch_index].call]
            case PythonStep():
                return [self._python(step)]
            case AtenStep():
                self._lower.constants = "device"
                return list(aten_statements(self._op, step, self._lower))
            case GoldenStep():
                return ["launcher.golden();"]
            case _:
                assert_never(step)

    def _aclnn(self, kernel: AclnnStep) -> str:
        self._lower.constants = "device"
        arguments = [self._aclnn_argument(argument.root) for argument in kernel.arguments]
        if kernel.sizes_workspace:
            workspace = identifier(self._op.outputs[0].name)
            return f"launcher.size_workspace<{string(kernel.name)}>({joined([workspace, *arguments])});"
        return f"launcher.aclnn<{string(kernel.name)}>({joined(arguments)});"

    def _aclnn_argument(self, value: Expr) -> str:
        width = value.type.width
        if not width:
            return self._passed(value)
        if isinstance(value, Apply) and value.function == width and value.args[0].type.kind == value.type.kind:
            value = value.args[0]
        return f"op::{width}({self._lower(value)})"

    def _aclop(self, kernel: AclopStep) -> str:
        self._lower.constants = "host"
        inputs = map(self._aclop_input, kernel.input_names, (value.root for value in kernel.arguments))
        parts = [
            string(kernel.name),
            f"{{{joined(list(inputs))}}}",
            _concatenated([self._written(name, kernel) for name in kernel.outputs]),
        ]
        attributes = [f"{{{string(name)}, {self._passed(value.root)}}}" for name, value in kernel.attributes.items()]
        return f"launcher.aclop({joined(parts + ([f'{{{joined(attributes)}}}'] if attributes else []))});"

    def _aclop_input(self, name: str, value: Expr) -> str:
        if value.type == NONE:
            value = _ABSENT
        text = self._lower(value.children[0] if is_spread(value) else value)
        return f"{{{string(name)}, {text}}}" if name else str(text)

    def _python(self, step: PythonStep) -> str:
        self._lower.constants = "device"
        arguments = [self._for_python(value.root, step) for value in step.arguments]
        keywords = [f"{{{string(name)}, {self._for_python(v.root, step)}}}" for name, v in step.attributes.items()]
        parts = [string(step.module.name), string(step.name), f"{{{joined(arguments)}}}"]
        if keywords or step.returns:
            parts.append(f"{{{joined(keywords)}}}")
        if step.returns:
            parts.append(f"/*returns=*/{{{joined(list(map(identifier, step.returns)))}}}")
        return f"launcher.in_python({joined(parts)});"

    def _for_python(self, value: Expr, step: PythonStep) -> str:
        is_written = isinstance(value, Name) and value.name in step.outputs
        if not value.type.holds_tensors or is_written or self._lower.is_strided(value):
            return self._passed(value)
        if value.type.is_optional and value.type.item.is_list:
            return f"py::map({self._lower(value)}, [&](const op::Tensors& tensors) {{ return dense(tensors); }})"
        return f"dense({self._lower(value)})"

    def _written(self, name: str, kernel: LaunchStep) -> tuple[bool, Cpp]:
        """Whether it is a list, and its text."""
        if name in self._op.mutated:
            type = next(argument.type for argument in self._op.arguments if argument.name == name)
            if type.is_list and type.optional:
                return True, Cpp(f"{identifier(name)}.value_or(op::Tensors())")
            return type.is_list, Cpp(identifier(name))
        launch = next(launch for launch in self._op.launches if any(step is kernel for step in launch.steps))
        types = {output.name: output.type for output in self._op.outputs} | dict(launch.scratch)
        return is_list(types[name]), Cpp(identifier(name))

    def _passed(self, value: Expr) -> str:
        if value.type == NONE:
            return "nullptr"
        return str(
            self._lower.exactly(value) if value.type == DTYPE and not isinstance(value, Const) else self._lower(value)
        )


def _copies_format(format: Expr) -> bool:
    if isinstance(format, Apply) and format.function == "if":
        return any(map(_copies_format, format.args[1:]))
    return any(isinstance(node, Apply) and node.function == "format" for node in walk(format))


def _block(conditions: Sequence[str], statements: list[str]) -> list[str]:
    return [f"if ({' && '.join(conditions)}) {{" if conditions else "{", *statements, "}"]


def _concatenated(items: Sequence[tuple[bool, Cpp]]) -> str:
    """One list of tensors, from single ones and, where the flag is set, lists."""
    if not any(is_many for is_many, _ in items):
        return f"{{{joined([item for _, item in items])}}}"
    parts: list[str] = []
    for is_many, group in groupby(items, lambda item: item[0]):
        texts = [text for _, text in group]
        parts += [text.within(Binds.SUM) for text in texts] if is_many else [f"op::Tensors{{{joined(texts)}}}"]
    return " + ".join(parts)
