"""Which tensors each step of a launch writes, and whether the steps leave an output unwritten."""

from collections.abc import Mapping, Sequence

from opgen.expr.logic import implies
from opgen.expr.scope import Scope
from opgen.expr.tree import Apply, Expression, Name, any_of, negate, present, walk
from opgen.frontend.document import Text
from opgen.frontend.names import name_in
from opgen.frontend.report import Report
from opgen.model.launch import LaunchStep


def check_written(
    place: Text,
    steps: Sequence[LaunchStep],
    outputs: Sequence[str],
    mutated: Sequence[str],
    scope: Scope,
    report: Report,
) -> Mapping[str, Expression]:
    """Reports what no step writes. Gives the outputs that only guarded steps write, each with the condition for it."""
    guarded = {}
    for name in (*outputs, *mutated):
        tensor = name_in(scope, name)
        is_absent = [negate(present(tensor))] if tensor.type.is_optional else []
        writers = [step for step in steps if name in step.outputs]
        guards = [step.when for step in writers if step.when]
        if len(guards) < len(writers) or implies(scope.facts, any_of(*is_absent, *(g.root for g in guards))):
            continue
        if not writers:
            what = "output" if name in outputs else "mutable argument"
            report.error(place, f"the {what} `{name}` is never launched: no kernel here writes it")
        elif name in outputs and any(step.guard is None for step in writers):
            report.error(place, f"whether a step writes `{name}` depends on a tensor's values; give it a `fill`")
        elif name in outputs:  # a mutable argument that no step writes keeps its values
            guarded[name] = Expression(" or ".join(map(str, guards)), any_of(*(guard.root for guard in guards)))
            if _is_about_flags(guarded[name]):
                report.warn(
                    place,
                    f"a step writes `{name}` only if `{guarded[name]}`, so other calls will fail; "
                    "add a step for them, a `fill`, or a `when` for the whole launch",
                )
    return guarded


def _is_about_flags(condition: Expression) -> bool:
    """Guards that compare values may cover every call in a way that `implies` cannot see."""
    return all(
        node.function in ("and", "or", "not", "present") if isinstance(node, Apply) else isinstance(node, Name)
        for node in walk(condition.root, into_lets=True)
    )
