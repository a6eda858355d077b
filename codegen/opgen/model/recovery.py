"""Which names a kernel's stand-in needs, and which of them can be read back from what its launch passed."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from opgen.errors import Diagnostic
from opgen.expr.builtins import names_where
from opgen.expr.tree import MEMBER, Apply, Const, Expr, Name, names, terms, walk
from opgen.model.launch import Kernel, Launch
from opgen.model.op import Op
from opgen.model.source import Code
from opgen.model.tensor_types import Choice, Dim, TensorType

CONVERSIONS = names_where(lambda builtin: builtin.role == "conversion")
VIEWS = names_where(lambda builtin: builtin.role == "view")
_SHOW_THE_SECOND = names_where(lambda builtin: builtin.shows_second_argument)


def unrecovered(op: Op) -> Iterator[Diagnostic]:
    """A warning for each kernel that the simulator cannot stand in for."""
    for launch in op.launches:
        for kernel in launch.kernels:
            if missing := missing_names(op, launch, kernel):
                yield kernel.place.warning(explain(op, kernel, missing))


def explain(op: Op, kernel: Kernel, missing: list[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in missing)
    # A kernel that is not passed an optional tensor would drop it on a chip too.
    optional = [a.name for a in op.arguments if a.name in missing and a.name in op.inputs and a.type.optional]
    guard = f"if the kernel cannot take it, add `when: {optional[0]} is None`, or else " if optional else ""
    return (
        f"the golden depends on {listed}, which the simulator cannot read back from `{kernel.name}`; "
        f"{guard}add {'an entry' if len(missing) == 1 else 'entries'} under `recover`"
    )


def golden_for(op: Op, kernel: Kernel) -> Code | None:
    """What stands in for a kernel. There is nothing to run for one that writes only scratch and has no golden."""
    results = {*op.mutated, *(output.name for output in op.outputs)}
    return kernel.golden or (op.golden if results & set(kernel.outputs) else None)


def tensor_types(op: Op, launch: Launch) -> dict[str, TensorType]:
    return {**op.inputs, **{output.name: output.type for output in op.outputs}, **launch.scratch}


def implied(op: Op, launch: Launch, kernel: Kernel) -> dict[str, Any]:
    """The arguments and `let` names that have the same value whenever this kernel runs, with that value."""
    values: dict[str, Any] = {name: None for name, type in op.inputs.items() if type is None}
    for term in (term for guard in (launch.when, kernel.when) if guard for term in terms(guard.root)):
        match term:
            case Apply(function="not", args=(Apply(function="present", args=(Name(name=name),)),)):
                values[name] = None
            case Apply(function="not", args=(Name(name=name),)):
                values[name] = False
            case Name(name=name):
                values[name] = True
            case Apply(function="eq", args=(Name(name=name), Const(value=value))):
                values[name] = value
    wanted = {*(argument.name for argument in op.arguments), *op.lets} - kernel.recover.keys()
    return {name: value for name, value in values.items() if name in wanted}


def copies(launch: Launch, kernel: Kernel) -> dict[str, Expr]:
    """The tensors that `fill` made copies of others and that no earlier step has written, each with its source."""
    written = {name for step in takewhile(lambda step: step is not kernel, launch.steps) for name in step.outputs}
    return {
        name: fill.root for name, fill in launch.fill.items() if fill.root.type.holds_tensors and name not in written
    }


def kernel_names(kernel: Kernel) -> list[Name]:
    """Each `kernel[i]` and `kernel.ATTR` that `recover` reads."""
    read = (node for entry in kernel.recover.values() for node in walk(entry.root) if isinstance(node, Name))
    return list(dict.fromkeys(node for node in read if node.name.startswith(("kernel.", "kernel["))))


def missing_names(op: Op, launch: Launch, kernel: Kernel) -> list[str]:
    if not (golden := golden_for(op, kernel)):
        return []
    types = tensor_types(op, launch)
    known = {name for argument in kernel.passed for name in _carried(argument.root)}
    known |= {*kernel.outputs, *op.row_variables, *implied(op, launch, kernel)}
    known |= {name for copy, source in copies(launch, kernel).items() if copy in known for name in _carried(source)}
    known |= {name.name for name in kernel_names(kernel)}

    def lacking(name: str) -> list[str]:
        if name in known or name not in op.lets:
            return [] if name in known else [name]
        return [root for part in names(op.lets[name].root) for root in lacking(part)]

    def can_compute(expr: Expr) -> bool:
        return not any(map(lacking, names(expr)))

    def shown_by(type: TensorType) -> set[str]:
        if isinstance(type, Choice):
            sides = [shown_by(side) for side in (type.then, type.otherwise) if side]
            return set().union(*sides) if can_compute(type.condition.root) or not sides else set.intersection(*sides)
        return {*_carried(type.dtype.root), *filter(None, map(name_of, type.dims))} if type else set()

    size = 0
    while size < len(known):
        size = len(known)
        known.update(*[shown_by(type) for name, type in types.items() if name in known])
        known.update([name for name, entry in kernel.recover.items() if can_compute(entry.root)])
    return list(dict.fromkeys(root for name in golden.reads for root in lacking(name)))


def name_of(dim: Dim) -> str | None:
    """The name whose value is this entry's size: a dim, an argument or a `let` name."""
    match dim.value:
        case Name(name=name) | Apply(function="unwrap", args=(Name(name=name),)):
            return name
        case Apply(function="index", args=(Name(name=name), index)) if index == MEMBER:
            return name
    return dim.name


def _carried(expr: Expr) -> Iterator[str]:
    """The names whose values an argument may be, converted or viewed."""
    match expr:
        case Name(name=name, definition=definition):
            yield name
            if definition and expr.type.holds_tensors:
                yield from _carried(definition)
        case Apply(function="if", args=(_, *parts)) | Apply(function="list" | "spread", args=[*parts]):
            for part in parts:
                yield from _carried(part)
        case Apply(function=function, args=args) if function in CONVERSIONS | VIEWS | _SHOW_THE_SECOND:
            for part in args[: 2 if function in _SHOW_THE_SECOND else 1]:
                yield from _carried(part)
