"""The `parallel` key."""

from dataclasses import replace

from opgen.frontend.report import Report, unknown
from opgen.frontend.structure import Tree, as_list
from opgen.model.op import Op
from opgen.model.parallel import computes_with, is_whole, may_carry
from opgen.model.tensor_types import branches


def with_parallel(op: Op, tree: Tree, report: Report) -> Op:
    """It is read last, since whether a dim can be parallel depends on every type."""
    dims = [dim.name for dim in op.dims]
    others = {
        **{argument.name: "an argument" for argument in op.arguments},
        **{output.name: "an output" for output in op.outputs},
        **dict.fromkeys(op.type_variables, "a type variable"),
        **dict.fromkeys(op.lets, "a `let` name"),
    }
    names: list[str] = []
    for text in as_list(tree.get("parallel", [])):
        name = text.strip().lstrip("*~")
        if name in names:
            report.error(text, f"`{name}` is listed twice")
        elif name in dims:
            names.append(name)
            if problem := _problem(op, name):
                report.error(text, f"`{name}` cannot be parallel: {problem}")
        elif name in others:
            report.error(text, f"`{name}` is {others[name]}, and only a dim of the inputs can be parallel")
        else:
            report.add(unknown("dim", text, dims, spelling=name))
    return replace(op, parallel=tuple(names))


def _problem(op: Op, name: str) -> str | None:
    if op.is_random:
        return "the op is random, so its slices would not draw what the whole does"
    if any(dim.name == name and dim.per_member for dim in op.dims):
        return "it has a size for each member of a list"
    for tensor, type in {**op.inputs, **{output.name: output.type for output in op.outputs}}.items():
        for shaped, _ in branches(type):
            if shaped is None:
                continue
            if sum(is_whole(entry, name) for entry in shaped.dims) > 1:
                return f"`{tensor}` has it twice"
            for entry in shaped.dims:
                if computes_with(entry, name):
                    return f"`{tensor}` has the size `{entry.text}`, which is computed from it"
            if tensor in op.mutated and not any(may_carry(entry, name) for entry in shaped.dims):
                return f"`{tensor}` lacks it, so every slice would write to the whole of `{tensor}`"
    return None
