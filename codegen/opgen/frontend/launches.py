"""The `npu` key."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opgen.errors import suggest
from opgen.expr.check import Checker, check
from opgen.expr.scope import Binding, Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import FALSE, Expr, Expression, Name, names
from opgen.expr.types import BOOL, SCALAR, TENSOR
from opgen.frontend.aten_steps import AtenReader
from opgen.frontend.document import Text
from opgen.frontend.functions import read_function
from opgen.frontend.kernel_calls import KernelCall, passed_tensors, read_aclnn, read_aclop
from opgen.frontend.keys import GOLDEN
from opgen.frontend.op_host import read_op_host
from opgen.frontend.outputs import read_new_tensors
from opgen.frontend.python_calls import read_python_call, read_python_module
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.step_goldens import read_step_golden
from opgen.frontend.step_writes import check_written
from opgen.frontend.strides import stride_errors
from opgen.frontend.structure import Tree, as_list, key_of
from opgen.model.launch import (
    AclnnStep,
    AclopStep,
    AtenStep,
    FunctionStep,
    GoldenStep,
    Kernel,
    Launch,
    LaunchStep,
    PythonStep,
)
from opgen.model.schema import Schema

_STEP_KINDS = ("aclnn", "aclop", "python", "aten")
_LAUNCH_KINDS = (*_STEP_KINDS, "function", "steps")


@dataclass(frozen=True)
class _Position:
    """Where a step stands in its launch."""

    scratch: Sequence[str]
    filled: Sequence[str]
    earlier: Sequence[LaunchStep]
    is_last: bool

    def written_by(self, writable: Sequence[str], passed: set[str]) -> list[str]:
        """A step writes what it is passed, but only reads the scratch tensors that an earlier step has written."""
        read = {name for step in self.earlier for name in step.outputs if name in self.scratch}
        return [name for name in writable if name in passed - read]

    @property
    def results(self) -> list[str]:
        """The new names of the earlier `aten` steps."""
        return [name for step in self.earlier if isinstance(step, AtenStep) for name in step.results]

    def may_have(self, name: str) -> bool:
        return name in self.filled or any(name in step.outputs for step in self.earlier)

    def has(self, name: str) -> bool:
        """Whether a tensor has its values by now, in every call."""
        return name in self.filled or any(name in step.outputs and not step.when for step in self.earlier)


@dataclass(frozen=True)
class LaunchReader:
    # Has the outputs too.
    scope: Scope
    outputs: Sequence[str]
    mutated: Sequence[str]
    # Outputs whose values the spec leaves open, so that no kernel has to write them.
    unspecified: Sequence[str]
    # Of the outputs and scratch tensors that name one.
    formats: Mapping[str, Expression]
    callees: Mapping[str, Sequence[Schema]]
    sources: set[Path]
    report: Report

    def launches(self, written: Text | Tree | list[Text | Tree]) -> tuple[Launch, ...]:
        launches: list[Launch] = []
        for entry in as_list(written):
            if launches and _takes_every_call(launches[-1]):
                self.report.warn(entry, f"this launch is never used: `{launches[-1].label}` takes every call before it")
            with self.report.catching():
                if entry == GOLDEN:
                    launches.append(Launch(None, {}, {}, (self._golden(entry),)))
                else:
                    launches.append(self._launch(entry))
        return tuple(launches)

    def _launch(self, entry: Tree) -> Launch:
        kind = _kind(entry, _LAUNCH_KINDS)
        when, scope = _guard(entry, replace(self.scope, on_npu=True))
        if kind == "function":
            _refuse_keys(entry, ("scratch", "outputs", "recover", "module", "op_host"), "a hand-written function")
            return Launch(when, {}, self._fill(entry, [], scope), (self._function(entry),))

        failures = self.report.failures
        scratch, scope = read_new_tensors(entry.get("scratch", {}), scope, self.report)
        fill = self._fill(entry, list(scratch), scope)
        steps: list[LaunchStep] = []
        if kind == "steps":
            own_keys = ("source", "module", "outputs", "recover", "op_host")
            _refuse_keys(entry, own_keys, "a launch with `steps`; it belongs to one step")
            for step in entry["steps"]:
                with self.report.catching():
                    if step == GOLDEN:
                        steps.append(self._golden(step))
                        continue
                    position = _Position(list(scratch), list(fill), tuple(steps), is_last=step is entry["steps"][-1])
                    read, scope = self._step(step, _step_guard(step, scope, position), scope, position)
                    steps.append(read)
                if self.report.failures > failures and "aten" in step:
                    break  # later steps would lack its names
        else:
            steps.append(self._step(entry, None, scope, _Position(list(scratch), list(fill), (), is_last=True))[0])

        formats = {name: self.formats[name] for name in scratch if name in self.formats}
        launch = Launch(when, scratch, fill, tuple(steps), formats=formats)
        if self.report.failures > failures:
            return launch
        for problem in stride_errors(launch, [*self.outputs, *scratch]):
            self.report.error(entry[kind], problem)
        unfilled = [name for name in self.outputs if name not in fill and name not in self.unspecified]
        if steps:
            mutated = [name for name in self.mutated if name not in self.unspecified]
            guarded = check_written(entry[kind], steps, unfilled, mutated, scope, self.report)
            return replace(launch, guarded_outputs=guarded)
        if unfilled and not when:
            self.report.warn(
                key_of(entry, kind), f"this launch has no kernel and no `when`, so `{unfilled[0]}` stays unwritten"
            )
        # Without a step, the launch can serve only the calls whose outputs are empty.
        return replace(launch, guarded_outputs={name: Expression(f"{name}.numel() == 0", FALSE) for name in unfilled})

    def _step(
        self, entry: Tree, when: Expression | None, scope: Scope, position: _Position
    ) -> tuple[LaunchStep, Scope]:
        """The step, and the scope of the next one."""
        kind = _kind(entry, _STEP_KINDS)
        if kind != "aclnn" and "op_host" in entry:
            raise mistake(key_of(entry, "op_host"), f"`op_host` is for an `aclnn` launch, and this one is `{kind}`")
        if kind == "aten":
            _refuse_keys(entry, ("recover", "golden"), "an `aten` step, which the simulator runs as it is")
            _refuse_keys(entry, ("source", "module", "outputs"), "an `aten` step")
            unwritten = {name for name in (*self.outputs, *position.scratch) if not position.may_have(name)}
            reader = AtenReader(scope, when, self._writable(position), unwritten, position.results, self.callees)
            return reader.step(entry["aten"]), reader.scope
        guarded = scope.given(when.root) if when else scope
        if kind == "python":
            _refuse_keys(entry, ("recover", "golden"), "a `python` launch, which the simulator runs as it is")
            return self._python(entry, when, guarded, position), scope
        _refuse_keys(entry, ("source", "module"), f"an `{kind}` launch")
        return self._kernel(entry, kind, when, guarded, position), scope

    def _writable(self, position: _Position) -> list[str]:
        return [*self.outputs, *position.scratch, *self.mutated]

    def _named_outputs(self, entry: Tree, scope: Scope, position: _Position) -> list[str]:
        for name in as_list(entry["outputs"]):
            if name in position.results:
                raise mistake(name, f"a kernel can only read `{name}`; to write to it, give it a type under `scratch`")
        return [self._resolve(name, self._writable(position), scope) for name in as_list(entry["outputs"])]

    def _golden(self, word: Text) -> GoldenStep:
        return GoldenStep(name=GOLDEN, text=GOLDEN, outputs=(*self.outputs, *self.mutated), place=word.place())

    def _python(self, entry: Tree, when: Expression | None, scope: Scope, position: _Position) -> PythonStep:
        writable = self._writable(position)
        call = read_python_call(entry["python"], scope, writable)
        module = read_python_module(entry, call, self.sources)
        passed = _passed(call)
        if "outputs" in entry:
            outputs = self._named_outputs(entry, scope, position)
            for name in outputs:
                if outputs.count(name) > 1:
                    raise mistake(entry["outputs"], f"`{name}` is named twice")
                if name in self.mutated and name not in passed:
                    raise mistake(entry["outputs"], f"`{call.name}` is not passed `{name}`, so it cannot write it")
        else:
            outputs = position.written_by(writable, passed)
            # A step that fills a tensor for later ones leaves the other outputs to them.
            if position.is_last or not outputs:
                outputs += [name for name in self.outputs if name not in passed and not position.has(name)]
        returns = tuple(name for name in outputs if name not in passed)
        return PythonStep(**_step_fields(call, entry["python"], outputs, when), module=module, returns=returns)

    def _function(self, entry: Tree) -> FunctionStep:
        function = read_function(entry, self.sources)
        return FunctionStep(
            name=function.name,
            text=function.name,
            outputs=(*self.outputs, *self.mutated),
            place=entry["function"].place(),
            function=function,
        )

    def _fill(self, entry: Tree, scratch: list[str], scope: Scope) -> dict[str, Expression]:
        fill = {}
        for name, text in entry.get("fill", {}).items():
            with self.report.catching():
                type = TENSOR if check(text, scope).root.type.required == TENSOR else SCALAR
                fill[self._resolve(name, [*self.outputs, *scratch], scope)] = check(text, scope, type)
        return fill

    def _resolve(self, name: Text, writable: list[str], scope: Scope) -> str:
        meant = (scope.names[name].same_as if name in scope.names else None) or str(name)
        if meant not in writable:
            raise mistake(name, "") if scope.hidden.get(name) == "" else unknown("output", name, writable)
        return meant

    def _kernel(self, entry: Tree, kind: str, when: Expression | None, scope: Scope, position: _Position) -> Kernel:
        call = (read_aclnn if kind == "aclnn" else read_aclop)(entry[kind], scope)
        passed = _passed(call)
        if "outputs" in entry:
            outputs = self._named_outputs(entry, scope, position)
            for name in outputs:
                if kind == "aclnn" and name not in passed:
                    raise mistake(entry["outputs"], f"`{call.name}` is not passed `{name}`, so it cannot write it")
        elif kind == "aclop":
            outputs = list(self.outputs or self.mutated)
        else:
            outputs = position.written_by(self._writable(position), passed)

        golden = None
        if "golden" in entry:
            of_the_op = [
                name for name, bound in self.scope.names.items() if name not in self.outputs and not bound.same_as
            ]
            golden = read_step_golden(entry["golden"], scope, of_the_op, self.report)
        recover = dict(self._recover(entry.get("recover", {}), call, scope))
        fields = _step_fields(call, entry[kind], outputs, when)
        if kind == "aclop":
            return AclopStep(**fields, golden=golden, recover=recover, input_names=call.input_names)
        op_host = read_op_host(entry)
        for name in (name for value in call.arguments for name in names(value.root)):
            if op_host and name in position.results:
                raise mistake(
                    entry[kind], f"a def needs the dtype and the shape of `{name}`; give it a type under `scratch`"
                )
        return AclnnStep(**fields, golden=golden, recover=recover, signature=call.signature, op_host=op_host)

    def _recover(
        self, written: Mapping[Text, Text], call: KernelCall, scope: Scope
    ) -> Iterator[tuple[str, Expression]]:
        for name, text in written.items():
            with self.report.catching():
                if name not in scope.names:
                    raise (
                        mistake(name, "") if scope.hidden.get(name) == "" else unknown("name", name, list(scope.names))
                    )
                parsed = Parsed(text)
                yield str(name), _RecoverChecker(parsed, scope, call).recovered(scope.names[name])


class _RecoverChecker(Checker):
    """Knows `kernel.ATTR` and `kernel[i]` too."""

    def __init__(self, parsed: Parsed, scope: Scope, call: KernelCall) -> None:
        super().__init__(parsed, scope)
        self._call = call

    def recovered(self, binding: Binding) -> Expression:
        return self.expression(self.parsed.root, binding.type)

    def visit_Attribute(self, node: ast.Attribute) -> Expr:
        if not self._is_kernel(node.value, node.attr in self._call.attributes):
            return super().visit_Attribute(node)
        if node.attr not in self._call.attributes:
            hint = suggest(node.attr, self._call.attributes) or "; an argument by position is `kernel[i]`"
            raise self.parsed.error(node, f"`{self._call.name}` is not passed an attribute `{node.attr}`{hint}")
        return self._passed(f"kernel.{node.attr}", self._call.attributes[node.attr])

    def visit_Subscript(self, node: ast.Subscript) -> Expr:
        if not self._is_kernel(
            node.value, "kernel" in self.scope.names and not self.scope.names["kernel"].type.is_list
        ):
            return super().visit_Subscript(node)
        count = len(self._call.arguments)
        if not (isinstance(node.slice, ast.Constant) and type(node.slice.value) is int and node.slice.value < count):
            raise self.parsed.error(node.slice, f"expected the number of an argument, from 0 to {count - 1}")
        return self._passed(f"kernel[{node.slice.value}]", self._call.arguments[node.slice.value])

    def _is_kernel(self, node: ast.expr, over_an_argument: bool) -> bool:
        return isinstance(node, ast.Name) and node.id == "kernel" and (over_an_argument or not self.is_bound("kernel"))

    def _passed(self, name: str, value: Expression) -> Expr:
        return Name(replace(value.root.type, width=""), name)


def scratch_names(written: Text | Tree | list[Text | Tree]) -> list[str]:
    return [str(name) for entry in as_list(written) if entry != GOLDEN for name in entry.get("scratch", {})]


def _takes_every_call(launch: Launch) -> bool:
    """A CANN kernel may be missing, but Python is always there."""
    return not launch.when and not launch.kernels and not launch.function and bool(launch.steps)


def _step_fields(call: KernelCall, text: Text, outputs: Sequence[str], when: Expression | None) -> dict[str, Any]:
    """What every step has that is one call."""
    of_call = {"name": call.name, "text": call.text, "arguments": call.arguments, "attributes": call.attributes}
    return of_call | {"outputs": tuple(outputs), "when": when, "place": text.place()}


def _passed(call: KernelCall) -> set[str]:
    return {name for value in (*call.arguments, *call.attributes.values()) for name in passed_tensors(value.root)}


def _kind(entry: Tree, kinds: tuple[str, ...]) -> str:
    given = [key for key in entry if key in kinds]
    choices = ", ".join(f"`{kind}`" for kind in kinds)
    if len(given) > 1:
        raise mistake(key_of(entry, given[1]), f"a launch has only one of {choices}; several launches go in a list")
    if not given:
        raise mistake(entry, f"a launch needs one of {choices}")  # type: ignore[arg-type]
    return given[0]


def _guard(entry: Tree, scope: Scope) -> tuple[Expression | None, Scope]:
    if "when" not in entry:
        return None, scope
    when = check(entry["when"], scope, BOOL)
    return when, scope.given(when.root)


def _step_guard(entry: Tree, scope: Scope, position: _Position) -> Expression | None:
    """Which steps run is known before the first does."""
    when, _ = _guard(entry, scope)
    for name in names(when.root) if when else ():
        if name in position.results:
            raise mistake(
                entry["when"], f"`when` cannot read `{name}`, which a step computes; give it a type under `scratch`"
            )
    return when


def _refuse_keys(entry: Tree, keys: tuple[str, ...], what: str) -> None:
    for key in keys:
        if key in entry:
            raise mistake(key_of(entry, key), f"`{key}` has no meaning in {what}")
