"""The statements of an `aten` step."""

from collections.abc import Iterator

from opgen.emit.cpp.expressions import Lowering
from opgen.emit.cpp.spelling import identifier, string, type_name
from opgen.expr.tree import Name, present
from opgen.model.launch import Assignment, AtenStep, Launch
from opgen.model.op import Op


def result_declarations(launch: Launch) -> list[str]:
    return [f"{type_name(type)} {identifier(name)};" for name, type in launch.results.items()]


def aten_statements(op: Op, step: AtenStep, lower: Lowering) -> Iterator[str]:
    for assignment in step.assignments:
        body = " ".join(_body(op, step, assignment, lower))
        yield f"launcher.aten({string(assignment.text)}, [&] {{ {body} }});"


def _body(op: Op, step: AtenStep, assignment: Assignment, lower: Lowering) -> Iterator[str]:
    value, targets = lower(assignment.value.root), assignment.targets
    if assignment.unpacks:
        yield f"op::Tuple _results = op::unpack({value}, {len(targets)});"
        for index, target in enumerate(targets):
            if target:
                taken = f"op::take<{type_name(assignment.value.root.type.parts[index])}>(_results[{index}])"
                yield _assignment(op, step, target, taken)
    elif (target := targets[0]) is None:
        yield f"(void)({value});"
    elif target.name in step.outputs and target.type.is_optional:
        yield f"if ({lower(present(target))}) {_assignment(op, step, target, str(value))}"
    else:
        yield _assignment(op, step, target, str(value))


def _assignment(op: Op, step: AtenStep, target: Name, value: str) -> str:
    name = identifier(target.name)
    if target.name in op.mutated:
        return f"op::assign({string(target.name)}, {name}, {value});"
    return f"op::assign({name}, {value});" if target.name in step.outputs else f"{name} = {value};"
