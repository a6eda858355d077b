"""The `host` key, and what the rest of a spec may do with a tensor that stays on the host."""

from collections.abc import Collection

from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import Tree, as_list, key_of
from opgen.model.op import Op
from opgen.model.schema import Schema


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
    others = [argument.type for argument in op.arguments if argument.name not in op.host]
    if op.host and not any(type.is_tensor and not type.optional for type in others):
        report.error(key_of(tree, "host"), "a call runs where its other tensors are, so the op must require one")
