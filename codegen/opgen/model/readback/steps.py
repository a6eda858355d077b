"""What follows from the values in the slots, as steps in order. What is certain comes before what is assumed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opgen.expr.tree import MEMBER, Apply, Const, Expr, Name, names, terms
from opgen.model.launch import Kernel, Launch
from opgen.model.op import Op
from opgen.model.readback.reads import TRANSPOSITIONS, Read, reads_of
from opgen.model.readback.slots import Slots, tensor_types
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches


@dataclass(frozen=True)
class FromGuard:
    """The name has this value whenever the kernel runs."""

    name: str
    value: Any


@dataclass(frozen=True)
class UndoViews:
    """Get a tensor back from the view that was passed."""

    tensor: str
    # Whether to guess a shape or a dtype that the view hides. The kernel cannot tell the guess from the truth.
    guesses: bool


@dataclass(frozen=True)
class MatchType:
    """Take these names from the shape and the dtype of a tensor."""

    tensor: str
    names: frozenset[str]


@dataclass(frozen=True)
class Recover:
    name: str
    entry: Expr


@dataclass(frozen=True)
class AssumeNoBroadcast:
    """These dims are only in `~` entries, and take the largest size that those have."""

    names: frozenset[str]


@dataclass(frozen=True)
class AssumeFirstRow:
    """These type variables take their dtypes from the first row of `dtypes` that fits."""

    names: frozenset[str]


Step = FromGuard | UndoViews | MatchType | Recover | AssumeNoBroadcast | AssumeFirstRow


def guards_of(launch: Launch, kernel: Kernel) -> list[Expr]:
    return [guard.root for guard in (launch.when, kernel.when) if guard]


def name_in(dim: Dim) -> str | None:
    """The name that an entry of a type shows: a dim, an argument or a `let` name."""
    match dim.value:
        case Name(name=name) | Apply(function="unwrap", args=(Name(name=name),)):
            return name
        case Apply(function="index", args=(Name(name=name), index)) if index == MEMBER:
            return name
    return dim.binds


def lacking(op: Op, wanted: Iterable[str], known: Iterable[str]) -> list[str]:
    """Those of `wanted` that are not known. A `let` name counts as the names that it is computed from."""
    found, seen, pending = [], set(known), list(wanted)[::-1]
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        if name in op.lets:
            pending += reversed(names(op.lets[name].root))
        else:
            found.append(name)
    return found


class StepPlanner:
    """Fills `steps`, and `known` with the names that have a value after them.

    A tensor may be absent from one launch, and its step then finds nothing. So every tensor has a step, also for names
    that an earlier one shows.
    """

    def __init__(self, op: Op, launch: Launch, kernel: Kernel, slots: Slots) -> None:
        self.steps: list[Step] = []
        self.known: set[str] = set()
        self._op, self._types = op, tensor_types(op, launch)
        self._entries = {name: entry.root for name, entry in kernel.recover.items()}
        # Each way in which a tensor is passed.
        self._passed: dict[str, list[Read]] = defaultdict(list)
        # The tensors whose shape and dtype no view hides any more.
        self._settled: set[str] = set()
        self._matched: dict[str, frozenset[str]] = {}
        self._broadcast: set[str] = set()
        for read in (read for slot in slots for read in slot.all_reads()):
            if read.is_tensor:
                self._passed[read.name].append(read)
            else:
                self.known.add(read.name)
        for name, value in _values_in_guards(op, launch, kernel).items():
            self._add(FromGuard(name, value), name)
        self._waiting = list(self._passed)
        while self._add_certain_steps() or self._assume_no_broadcast() or self._guess_a_tensor() or self._assume_row():
            pass

    def _add(self, step: Step, *found: str) -> None:
        self.steps.append(step)
        self.known.update(found)

    def _can_compute(self, expr: Expr) -> bool:
        return not lacking(self._op, names(expr), self.known)

    def _can_undo_transpositions(self, tensor: str) -> bool:
        views = (view for read in self._passed[tensor] for view in read.views if view.function in TRANSPOSITIONS)
        return all(self._can_compute(axis) for view in views for axis in view.args[1:])

    def _add_certain_steps(self) -> bool:
        before = len(self.steps)
        for tensor in filter(self._can_undo_transpositions, list(self._waiting)):
            plain = [read for read in self._passed[tensor] if not read.hides_shape and not read.hides_dtype]
            if plain and UndoViews(tensor, guesses=False) not in self.steps:
                self._add(UndoViews(tensor, guesses=False), tensor)
            if plain == self._passed[tensor]:
                self._waiting.remove(tensor)
                self._settle(tensor)
        for tensor in self._types:
            self._match(tensor)
        for name, entry in list(self._entries.items()):
            if self._can_compute(entry):
                del self._entries[name]
                self._add(Recover(name, entry), name)
                self._settle(name)
        return len(self.steps) > before

    def _settle(self, tensor: str) -> None:
        self._settled.add(tensor)
        self._matched.pop(tensor, None)

    def _match(self, tensor: str) -> None:
        if tensor in self._settled:
            sees_shape = sees_dtype = True
        elif tensor in self._passed and self._can_undo_transpositions(tensor):
            sees_shape = not all(read.hides_shape for read in self._passed[tensor])
            sees_dtype = not all(read.hides_dtype for read in self._passed[tensor])
        else:
            return
        type = self._types[tensor]
        shown = frozenset(self._shown_by(type, sees_shape, sees_dtype))
        if not shown <= self._matched.get(tensor, frozenset()):
            self._matched[tensor] = shown
            broadcast = shown & {name_in(dim) or "" for dim in _entries_of(type) if dim.broadcast}
            self._broadcast |= broadcast
            self._add(MatchType(tensor, shown), *shown - broadcast)

    def _shown_by(self, type: TensorType, sees_shape: bool, sees_dtype: bool) -> set[str]:
        if type is None:
            return set()
        if isinstance(type, Choice):
            sides = [self._shown_by(side, sees_shape, sees_dtype) for side in (type.then, type.otherwise) if side]
            if self._can_compute(type.condition.root) or not sides:
                return set().union(*sides)
            return set.intersection(*sides)
        shown = {read.name for read in reads_of(type.dtype.root)} if sees_dtype else set()
        if sees_shape and self._can_split(type):
            shown.update(filter(None, map(name_in, type.dims)))
        return shown

    def _is_open(self, dim: Dim) -> bool:
        return not (self._can_compute(dim.value) if dim.value else dim.name in self.known)

    def _can_split(self, type: Shaped) -> bool:
        """A shape can be shared out among the entries if one at most is of unknown length."""
        return len([dim for dim in type.dims if dim.many and (dim.broadcast or self._is_open(dim))]) <= 1

    def _assume_no_broadcast(self) -> bool:
        if not self._broadcast:
            return False
        self._add(AssumeNoBroadcast(frozenset(self._broadcast)), *self._broadcast)
        self._broadcast.clear()
        return True

    def _guess_a_tensor(self) -> bool:
        """That with the fewest open dims."""
        candidates = list(filter(self._can_undo_transpositions, self._waiting))
        if not candidates:
            return False
        tensor = min(candidates, key=lambda name: len(list(filter(self._is_open, _entries_of(self._types.get(name))))))
        self._waiting.remove(tensor)
        self._add(UndoViews(tensor, guesses=True), tensor)
        self._settle(tensor)
        return True

    def _assume_row(self) -> bool:
        step = AssumeFirstRow(frozenset(self._op.row_variables))
        if not step.names or step in self.steps:
            return False
        self._add(step, *step.names)
        return True


def _entries_of(type: TensorType) -> Iterator[Dim]:
    return (dim for shaped, _ in branches(type) if shaped for dim in shaped.dims)


def _values_in_guards(op: Op, launch: Launch, kernel: Kernel) -> Mapping[str, Any]:
    """The arguments and `let` names that have the same value whenever this kernel runs, with that value."""
    values: dict[str, Any] = {name: None for name, type in op.inputs.items() if type is None}
    for term in (term for guard in guards_of(launch, kernel) for term in terms(guard)):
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
