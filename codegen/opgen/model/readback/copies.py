"""The tensors that a kernel is passed in place of others, which the simulator can read back through them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile

from opgen.expr.tree import Apply, Expr, Name, walk
from opgen.model.launch import AtenStep, Kernel, Launch, LaunchStep


def steps_before(launch: Launch, kernel: Kernel) -> Iterator[LaunchStep]:
    return takewhile(lambda step: step is not kernel, launch.steps)


def copies(launch: Launch, kernel: Kernel) -> dict[str, Expr]:
    """What `fill` or an `aten` step made of tensors as the caller gave them, and no step has written since."""
    found = {name: fill.root for name, fill in launch.fill.items() if fill.root.type.holds_tensors}
    written = set(launch.fill)
    for step in steps_before(launch, kernel):
        if not isinstance(step, AtenStep) or step.when:
            changed = {*step.outputs, *(step.assigned if isinstance(step, AtenStep) else ())}
            found = {name: source for name, source in found.items() if name not in changed}
            written |= changed
            continue
        for assignment in step.assignments:
            source = _expanded(assignment.value.root, found)
            is_as_given = not any(isinstance(node, Name) and node.name in written for node in walk(source))
            for target in filter(None, assignment.targets):
                written.add(target.name)
                found.pop(target.name, None)
                if is_as_given and not assignment.unpacks and not any(map(_hides_a_choice, walk(source))):
                    found[target.name] = source
    return found


def _hides_a_choice(expr: Expr) -> bool:
    """Only a default for an absent tensor does not: the kernel gets the same from a caller who passes the default."""
    if not (isinstance(expr, Apply) and expr.function == "if" and expr.type.holds_tensors):
        return False
    return not all(node.function in ("not", "present") for node in walk(expr.args[0]) if isinstance(node, Apply))


def _expanded(expr: Expr, sources: Mapping[str, Expr]) -> Expr:
    """Only as far as a tensor can be read back: through the first argument of views and conversions."""
    match expr:
        case Name(name=name):
            return sources.get(name, expr)
        case Apply(args=(first, *others)):
            return replace(expr, args=(_expanded(first, sources), *others))
    return expr
