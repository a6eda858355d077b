"""What a spec has on the host: the tensors under the `host` key, and the values that a launch reads."""

from collections.abc import Collection, Iterator, Mapping

from opgen.ascend import PLAIN, is_floating
from opgen.expr.builtins import VALUE_READS
from opgen.expr.calls import value_reads
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Expression, Local, Name, OpCall
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import Tree, as_list, key_of
from opgen.model.launch import AclnnStep, AtenStep, Launch, LaunchStep
from opgen.model.op import Op
from opgen.model.schema import Schema
from opgen.model.tensor_types import branches


def read_host(tree: Tree, schema: Schema, inputs: Collection[str], report: Report) -> tuple[str, ...]:
    """In the order of the schema."""
    named = set()
    for name in as_list(tree.get("host", [])):
        with report.catching():
            argument = schema.argument(name)
            if argument and argument.type.mutable:
                raise mistake(name, f"the op writes to `{name}`, and a tensor on the host can only be read")
            if name not in inputs:
                raise unknown("input", name, list(inputs))
            named.add(str(name))
    return tuple(argument.name for argument in schema.arguments if argument.name in named)


def check_host(op: Op, tree: Tree, report: Report) -> None:
    for problem in _declaration_problems(op):
        report.error(key_of(tree, "host"), problem)
    if any(map(value_reads, _outside_calls(op))):
        report.error(
            key_of(tree, "npu" if "npu" in tree else "formats"),
            "only a step may read a tensor's values, in its arguments or its own `when`; put the kernels under `steps`",
        )
    for launch in op.launches:
        for index, step in enumerate(launch.steps):
            for problem in dict.fromkeys([*_step_problems(op, step), *_order_problems(op, launch, index)]):
                report.failures += 1
                report.diagnostics.append(step.place.error(problem))


def _declaration_problems(op: Op) -> Iterator[str]:
    others = [argument.type for argument in op.arguments if argument.name not in op.host]
    if op.host and not any(type.is_tensor and not type.optional for type in others):
        yield "a call runs where its other tensors are, so the op must require one that is not on the host"
    with_formula = {name for formula in op.backward.formulas for name in formula.inputs}
    for name in op.host:
        if op.formats[name] != (PLAIN,):
            yield f"`{name}` stays on the host, where a tensor has no storage format; take it out of `formats`"
        is_differentiated = op.backward.from_golden or name in with_formula
        if is_differentiated and name not in op.backward.non_differentiable and _may_be_floating(op, name):
            yield f"`{name}` stays on the host, so it gets no gradient; list it under `non_differentiable`"


def _outside_calls(op: Op) -> Iterator[Expr]:
    """What decides a launch and its tensors. Tests work these out without the tensors' values."""
    written = [output.format for output in op.outputs]
    for launch in op.launches:
        written += [launch.when, *launch.fill.values(), *launch.formats.values()]
        for shaped, conditions in (branch for type in launch.scratch.values() for branch in branches(type)):
            yield from conditions
            yield from (dim.value for dim in (shaped.dims if shaped else ()) if dim.value)
    yield from (expression.root for expression in written if expression)


def _step_problems(op: Op, step: LaunchStep) -> Iterator[str]:
    if step.when:
        yield from _method_problems(op, step.when.root, {})
    for value in step.passed:
        yield from _method_problems(op, value.root, {})
        if isinstance(step, AclnnStep):
            for name in sorted(_sources(value.root, {}).intersection(op.host)):
                yield (
                    f"`{name}` stays on the host, and an aclnn kernel's tensors are on the NPU; pass `{name}.tolist()` "
                    f"for an aclIntArray of its values, or `{name}.npu()` for a copy"
                )
        if isinstance(step, AtenStep):
            for name in sorted(_sources(value.root, {}).intersection(op.host)):
                yield f"`{name}` stays on the host, and a step runs on the NPU; write `{name}.npu()`"


def _order_problems(op: Op, launch: Launch, index: int) -> Iterator[str]:
    step = launch.steps[index]
    unwritten = {*launch.scratch, *(output.name for output in op.outputs)} - launch.fill.keys()
    unwritten -= {name for earlier in launch.steps[:index] for name in earlier.outputs}
    # An `aten` step checks the order of its own lines.
    for name in _read_on_host(step.when, *(() if isinstance(step, AtenStep) else step.passed)):
        if name in unwritten:
            yield f"this step reads the values of `{name}`, which no earlier step writes"
    # Two steps with one `when` are taken to run in the same calls.
    for name in _read_on_host(step.when):
        if any(name in later.outputs for later in launch.steps[index:]):
            yield f"`when` reads the values of `{name}`, so no step from here on may write it; read a `scratch` copy"


def _read_on_host(*expressions: Expression | None) -> list[str]:
    reads = [read for expression in expressions if expression for read in value_reads(expression.root)]
    return sorted({name for read in reads for name in _sources(read.args[0], {})})


def _method_problems(op: Op, expr: Expr, locals: Mapping[str, set[str]]) -> Iterator[str]:
    if isinstance(expr, Comprehension):
        locals = {**locals, expr.variable: _sources(expr.source, locals)}
    if isinstance(expr, Apply) and expr.function == "npu":
        sources = _sources(expr.args[0], locals)
        if not sources or not sources.issubset(op.host):
            yield "`.npu()` is for an input that is listed under `host`"
    if isinstance(expr, Apply) and expr.function in VALUE_READS:
        # The dtype of any other tensor is checked in the call.
        for name in sorted(_sources(expr.args[0], locals) & op.inputs.keys()):
            if _is_as_passed(expr.args[0]) and _may_be_floating(op, name):
                yield f"`.{expr.function}()` gives ints, and `{name}` may be floating; write `.to(float32)` before it"
    for child in expr.children:
        yield from _method_problems(op, child, locals)


def _sources(expr: Expr, locals: Mapping[str, set[str]]) -> set[str]:
    """The tensors that `expr` may be made of, without a change of device."""
    if not expr.type.holds_tensors:
        return set()
    match expr:
        case Apply(function="npu") | OpCall(aten=False):
            return set()
        case Name(name=name, definition=definition):
            return _sources(definition, {}) if definition else {name}
        case Local(name=name):
            return locals.get(name, set())
        case Comprehension():
            return _sources(expr.element, {**locals, expr.variable: _sources(expr.source, locals)})
    return set().union(*(_sources(child, locals) for child in expr.children))


def _is_as_passed(tensor: Expr) -> bool:
    return isinstance(tensor, Name | Local) or (isinstance(tensor, Apply) and tensor.function == "unwrap")


def _may_be_floating(op: Op, name: str) -> bool:
    dtypes = [shaped.dtype for shaped, _ in branches(op.inputs[name]) if shaped]
    possible = [dtype.root.value for dtype in dtypes if isinstance(dtype.root, Const)]
    possible += [one for dtype in dtypes for row in op.dtype_rows for one in row.dtypes.get(dtype.text, ())]
    return not possible or any(is_floating(dtype) or dtype.startswith("complex") for dtype in possible)
