"""The `random` key, and who may read the seed and the offset that it takes from the generator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from opgen.expr.check import check
from opgen.expr.scope import Binding, Scope
from opgen.expr.tree import Name, OpCall, names, walk
from opgen.expr.types import BOOL, INT
from opgen.frontend.report import Report, mistake
from opgen.frontend.structure import Tree, key_of
from opgen.model.op import Op, Random
from opgen.model.randomness import DRAWN
from opgen.model.schema import Argument, Schema


def read_random(tree: Tree, schema: Schema, with_outputs: Scope, scope: Scope, report: Report) -> Random | None:
    if not tree.get("random"):
        return None
    for name in DRAWN:
        argument = schema.argument(name)
        if name in with_outputs.names and not (argument and argument.type.value_type == INT):
            report.error(key_of(tree, "random"), f"this defines `{name}`, so only an int argument may have that name")
    with report.catching():
        entry = tree["random"]
        if "advance" not in entry:
            raise mistake(
                key_of(tree, "random"),
                "`random` needs `advance`, such as 10: how far a call moves the generator's offset",
            )
        when = check(entry["when"], scope, BOOL) if "when" in entry else None
        return Random(check(entry["advance"], scope.given(when.root) if when else scope, INT), when)
    return None


def with_drawn(tree: Tree, scope: Scope) -> Scope:
    return scope.extended(dict.fromkeys(DRAWN, Binding(INT))) if tree.get("random") else scope


def for_formulas(tree: Tree, scope: Scope, returned: Collection[str]) -> Scope:
    """A backward pass has only what the forward pass returned of its draw."""
    lost = [name for name in DRAWN if tree.get("random") and name not in returned]
    reasons = {name: f"a formula can read `{name}` only if the op returns it, as `{name}: SymInt`" for name in lost}
    kept = {name: binding for name, binding in with_drawn(tree, scope).names.items() if name not in lost}
    return replace(scope, names=kept, hidden={**scope.hidden, **reasons})


def check_drawn(op: Op, tree: Tree, callees: Mapping[str, Sequence[Schema]], report: Report) -> None:
    if not op.random:
        return
    for let, value in op.lets.items():
        for name in (name for name in names(value.root) if name in DRAWN):
            report.error(tree["let"][let], f"a `let` cannot read `{name}`, which changes when the op draws")
    if fixed := _plain_ints(op, callees):
        report.warn(
            key_of(tree, "random"),
            f"torch.compile does not know the seed, so it fails on a call that draws; make {fixed[0]} a `SymInt`",
        )


def _plain_ints(op: Op, callees: Mapping[str, Sequence[Schema]]) -> list[str]:
    """Each `int` of a schema that the seed or the offset goes through."""
    returned = zip(op.results, op.schema.returns, strict=True)
    found = [f"the result `{result.names[0]}`" for result, to in returned if result.names[0] in DRAWN and _is_int(to)]
    nodes = (node for formula in op.backward.formulas for node in walk(formula.expression.root))
    for call in (node for node in nodes if isinstance(node, OpCall) and not node.aten):
        callee = next(schema for schema in callees[call.op.partition(".")[0]] if schema.full_name == call.op)
        for value, parameter in zip(call.args, callee.arguments, strict=True):
            if isinstance(value, Name) and value.name in DRAWN and _is_int(parameter):
                found.append(f"the argument `{parameter.name}` of `{call.op}`")
    return found


def _is_int(part: Argument) -> bool:
    return part.type.base == "int"
