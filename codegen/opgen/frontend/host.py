"""The `host` key, and what the rest of a spec may do with a tensor that stays on the host."""

from collections.abc import Collection, Iterator, Mapping

from opgen.ascend import PLAIN, is_floating
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, OpCall, walk
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import Tree, as_list, key_of
from opgen.model.launch import AclnnStep, AtenStep, LaunchStep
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
    if any(_is_tolist(node) for part in _outside_calls(op) for node in walk(part)):
        where = "npu" if "npu" in tree else "formats"
        report.error(key_of(tree, where), "`.tolist()` reads a tensor's values, so only a kernel's argument may use it")
    for step in op.launch_steps:
        for problem in dict.fromkeys(_step_problems(op, step)):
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
        written += [launch.when, *launch.fill.values(), *(step.when for step in launch.steps)]
        for shaped, conditions in (branch for type in launch.scratch.values() for branch in branches(type)):
            yield from conditions
            yield from (dim.value for dim in (shaped.dims if shaped else ()) if dim.value)
    yield from (expression.root for expression in written if expression)


def _step_problems(op: Op, step: LaunchStep) -> Iterator[str]:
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


def _method_problems(op: Op, expr: Expr, locals: Mapping[str, set[str]]) -> Iterator[str]:
    if isinstance(expr, Comprehension):
        locals = {**locals, expr.variable: _sources(expr.source, locals)}
    if isinstance(expr, Apply) and expr.function in ("tolist", "npu"):
        sources = _sources(expr.args[0], locals)
        if not sources or not sources.issubset(op.host):
            yield f"`.{expr.function}()` is for an input that is listed under `host`"
        elif _is_tolist(expr):
            for name in sorted(sources):
                if _may_be_floating(op, name):
                    yield f"`.tolist()` gives ints, and `{name}` may be floating; pass `{name}.npu()`"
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


def _is_tolist(expr: Expr) -> bool:
    return isinstance(expr, Apply) and expr.function == "tolist"


def _may_be_floating(op: Op, name: str) -> bool:
    dtypes = [shaped.dtype for shaped, _ in branches(op.inputs[name]) if shaped]
    possible = [dtype.root.value for dtype in dtypes if isinstance(dtype.root, Const)]
    possible += [one for dtype in dtypes for row in op.dtype_rows for one in row.dtypes.get(dtype.text, ())]
    return not possible or any(is_floating(dtype) or dtype.startswith("complex") for dtype in possible)
