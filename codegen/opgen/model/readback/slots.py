"""A launch line as slots: the places that a launch fills with values, and what each value may be."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from opgen.expr.operators import is_spread
from opgen.expr.tree import Apply, Expr, Name, walk
from opgen.expr.types import TENSOR, list_of, optional
from opgen.model.launch import AclopStep, Kernel, Launch
from opgen.model.op import Op
from opgen.model.readback.copies import copies
from opgen.model.readback.reads import CONVERSIONS, VIEWS, Read, reads_of, root_of
from opgen.model.tensor_types import TensorType, is_list, may_be_absent

# `let` names that choose between each other can double the options of a slot many times.
_MOST_OPTIONS = 256

# The condition of a choice, and how it came out.
Outcome = tuple[Expr, bool]


@dataclass(frozen=True)
class Option:
    """One thing that a slot may hold."""

    # It has no choice left in it.
    expr: Expr
    outcomes: tuple[Outcome, ...]
    reads: tuple[Read, ...] = ()
    # For a list of tensors that is written out. Its members are read, and not the list.
    members: tuple["Slot", ...] | None = None


@dataclass(frozen=True)
class Slot:
    expr: Expr
    # How many of the launch's values it takes. An aclop has no place for an absent output.
    count: Literal["one", "one or none", "any"]
    options: tuple[Option, ...]
    # What its value is with every option: a `let` name, `kernel[i]` or `kernel.ATTR`.
    reads: tuple[Read, ...]

    def with_members(self) -> Iterator["Slot"]:
        yield self
        for option in self.options:
            for member in option.members or ():
                yield from member.with_members()

    def all_reads(self) -> Iterator[Read]:
        for slot in self.with_members():
            yield from slot.reads
            for option in slot.options:
                yield from option.reads


@dataclass(frozen=True)
class Slots:
    arguments: tuple[Slot, ...]
    attributes: Mapping[str, Slot]
    # An aclnn kernel has its outputs among its arguments.
    outputs: tuple[Slot, ...]

    def __iter__(self) -> Iterator[Slot]:
        return iter((*self.arguments, *self.attributes.values(), *self.outputs))


def tensor_types(op: Op, launch: Launch) -> dict[str, TensorType]:
    return {**op.inputs, **{output.name: output.type for output in op.outputs}, **launch.scratch}


def slots_of(op: Op, launch: Launch, kernel: Kernel) -> Slots:
    maker = _SlotMaker(launch, kernel)
    arguments = (maker.slot(value.root, f"kernel[{index}]") for index, value in enumerate(kernel.arguments))
    attributes = {name: maker.slot(value.root, f"kernel.{name}") for name, value in kernel.attributes.items()}
    outputs = [_output_slot(op, launch, name, maker) for name in kernel.outputs if isinstance(kernel, AclopStep)]
    return Slots(tuple(arguments), attributes, tuple(outputs))


def _output_slot(op: Op, launch: Launch, name: str, maker: "_SlotMaker") -> Slot:
    type = tensor_types(op, launch)[name]
    argument = op.schema.argument(name)
    if is_list(type):
        return replace(maker.slot(Name(list_of(TENSOR), name)), count="any")
    if may_be_absent(type) or (argument and argument.type.optional):
        return replace(maker.slot(Name(optional(TENSOR), name)), count="one or none")
    return maker.slot(Name(TENSOR, name))


class _SlotMaker:
    def __init__(self, launch: Launch, kernel: Kernel) -> None:
        self._copies = copies(launch, kernel)
        in_recover = (node for entry in kernel.recover.values() for node in walk(entry.root))
        self._names_in_recover = {node.name: node for node in in_recover if isinstance(node, Name)}

    def slot(self, expr: Expr, name_in_recover: str = "") -> Slot:
        if is_spread(expr):
            return replace(self.slot(expr.children[0], name_in_recover), count="any")
        options = tuple(self._option(*choice) for choice in islice(_choices(expr), _MOST_OPTIONS))
        reads = [read for read in reads_of(expr) if read.is_tensor and read.target.definition and not read.path]
        if name_in_recover in self._names_in_recover:
            reads.append(Read(self._names_in_recover[name_in_recover]))
        return Slot(expr, "one", options, tuple(reads))

    def _option(self, expr: Expr, outcomes: tuple[Outcome, ...]) -> Option:
        root = root_of(expr)
        if isinstance(root, Apply) and root.function == "list" and root.args and root.type.holds_tensors:
            return Option(expr, outcomes, members=tuple(map(self.slot, root.args)))
        return Option(expr, outcomes, tuple(self._with_sources(reads_of(expr))))

    def _with_sources(self, reads: Iterable[Read]) -> Iterator[Read]:
        """A copy shows what it was made of."""
        for read in reads:
            yield read
            if read.name in self._copies and not read.target.type.required.is_list:
                for source in reads_of(self._copies[read.name]):
                    yield Read(source.target, (*read.path, *source.path), (*read.views, *source.views))


def _choices(expr: Expr) -> Iterator[tuple[Expr, tuple[Outcome, ...]]]:
    """Each thing that `expr` may be, with how its conditions must then come out."""
    match expr:
        case Apply(function="if", args=(condition, then, otherwise)):
            for side, outcome in ((then, True), (otherwise, False)):
                yield from ((chosen, ((condition, outcome), *inner)) for chosen, inner in _choices(side))
        case Apply(function=function, args=(first, *others)) if function in CONVERSIONS | VIEWS:
            yield from ((replace(expr, args=(chosen, *others)), inner) for chosen, inner in _choices(first))
        case Name(definition=Expr() as definition) if expr.type.holds_tensors:
            yield from _choices(definition)
        case _:
            yield expr, ()
