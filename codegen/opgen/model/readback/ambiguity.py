"""Finding two names that can stand in each other's place, in launches that look the same."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, pairwise, product

from opgen.ascend import DTYPES
from opgen.expr.logic import implies
from opgen.expr.tree import Apply, Const, Expr, Name, all_of, any_of, names, negate, present, walk
from opgen.expr.types import BOOL, INT
from opgen.model import plan
from opgen.model.launch import Kernel, Launch
from opgen.model.op import Op
from opgen.model.readback.reads import Read, root_of
from opgen.model.readback.slots import Option, Slot, Slots, tensor_types
from opgen.model.readback.steps import guards_of, lacking
from opgen.model.tensor_types import Shaped, branches

Pair = tuple[str, str]


class AmbiguityFinder:
    def __init__(self, op: Op, launch: Launch, kernel: Kernel, slots: Slots, known: Collection[str]) -> None:
        self._op, self._slots, self._known = op, slots, set(known)
        self._types = tensor_types(op, launch)
        self._facts = [*guards_of(launch, kernel), *(rule.condition.root for rule in plan.rules(op.plan))]
        self._always_passed = {
            read.name
            for slot in slots
            if slot.count == "one" and len(slot.options) == 1
            for read in slot.options[0].reads
        }

    def among(self, wanted: Collection[str]) -> Iterator[Pair]:
        every_slot = [member for slot in self._slots for member in slot.with_members()]
        for slot in every_slot:
            yield from self._in_one_slot(slot, wanted)
        lists = [option.members for slot in every_slot for option in slot.options if option.members]
        for sequence in (self._slots.arguments, self._slots.outputs, *lists):
            yield from self._by_shifting(sequence, wanted)

    def _in_one_slot(self, slot: Slot, wanted: Collection[str]) -> Iterator[Pair]:
        """`a if condition else b`."""
        for first, second in combinations(slot.options, 2):
            for pair in self._alike(_whole_values(first), _whole_values(second)):
                parting = next(one for one, other in zip(first.outcomes, second.outcomes, strict=False) if one != other)
                if pair[0] != pair[1] and set(pair) <= set(wanted) and not self._is_decided([parting[0]], pair):
                    yield pair

    def _by_shifting(self, sequence: Sequence[Slot], wanted: Collection[str]) -> Iterator[Pair]:
        """Two slots of varying length: a value more in one and a value less in the other give the same count."""
        varying = [index for index, slot in enumerate(sequence) if slot.count != "one"]
        for start, stop in combinations(varying, 2):
            first, second = sequence[start], sequence[stop]
            chain = [first, *(slot for slot in sequence[start:stop] if slot.count == "one"), second]
            if not all(any(self._alike(_tensors(a), _tensors(b))) for a, b in pairwise(chain)):
                continue
            for a, b in product(_tensors(first), _tensors(second)):
                pair = a.name, b.name
                if a.name != b.name and set(pair) <= set(wanted) and self._can_trade_values(first, second, pair):
                    yield pair

    def _can_trade_values(self, first: Slot, second: Slot, pair: Pair) -> bool:
        if any(self._is_decided(self._what_sets_length(slot), pair) for slot in (first, second)):
            return False
        lengths = [_possible_lengths(first), _possible_lengths(second)]
        if lengths[0] is None or lengths[1] is None:
            return not self._have_one_length(first, second, pair)
        if not _differences(lengths[0]) & _differences(lengths[1]):
            return False
        if 0 not in lengths[0] & lengths[1]:
            return True
        # No trade is possible if one is there only together with the other.
        one, other = _is_filled(first), _is_filled(second)
        return not (implies([*self._facts, one], other) or implies([*self._facts, other], one))

    def _have_one_length(self, first: Slot, second: Slot, pair: Pair) -> bool:
        """Whether an `_i` dim or a rule ties the lengths of two lists together."""
        per_member = {dim.name for dim in self._op.dims if dim.per_member}
        dims = [{dim.binds for shaped in self._branches(name) for dim in shaped.dims} for name in pair]
        if per_member & dims[0] & dims[1]:
            return True
        one, other = _length_of(first.expr), _length_of(second.expr)
        return implies(self._facts, any_of(Apply(BOOL, "eq", (one, other)), Apply(BOOL, "eq", (other, one))))

    def _what_sets_length(self, slot: Slot) -> list[Expr]:
        if len(slot.options) > 1:
            return [condition for option in slot.options for condition, _ in option.outcomes]
        root = root_of(slot.expr)
        if isinstance(root, Name) and root.name in self._types and root.name not in self._op.inputs:
            # An output's type says whether it is there, and how long a list is.
            return [
                expr
                for shaped, conditions in branches(self._types[root.name])
                for expr in (*conditions, *(shaped.lengths if shaped else ()))
            ]
        return [_length_of(slot.expr) if slot.count == "any" else present(root)]

    def _is_decided(self, exprs: Sequence[Expr], pair: Pair) -> bool:
        """Whether the rest of the launch gives these, or passes a number that is computed from them."""
        known = self._known - (set(pair) - self._always_passed)
        computed = [slot.expr for slot in self._slots if not any(slot.all_reads()) and not slot.expr.type.holds_tensors]
        in_numbers = [node for expr in computed for node in walk(expr, into_lets=True)]
        return all(
            part in in_numbers or not lacking(self._op, names(part), known) for expr in exprs for part in _parts(expr)
        )

    def _alike(self, these: Sequence[Read], those: Sequence[Read]) -> Iterator[Pair]:
        """The pairs that can have the same rank and dtype."""
        for a, b in product(these, those):
            shows_types = not a.views and not b.views and a.name in self._types and b.name in self._types
            types = product(self._branches(a.name), self._branches(b.name))
            if not shows_types or any(self._overlap(*pair) for pair in types):
                yield a.name, b.name

    def _branches(self, name: str) -> list[Shaped]:
        return [shaped for shaped, _ in branches(self._types.get(name)) if shaped]

    def _overlap(self, first: Shaped, second: Shaped) -> bool:
        if not self._dtypes(first) & self._dtypes(second):
            return False
        if any(dim.many for dim in (*first.dims, *second.dims)):
            return True
        return len(first.dims) == len(second.dims) and all(
            a.value == b.value or a.broadcast or b.broadcast
            for a, b in zip(first.dims, second.dims, strict=True)
            if isinstance(a.value, Const) and isinstance(b.value, Const)
        )

    def _dtypes(self, type: Shaped) -> set[str]:
        if isinstance(type.dtype.root, Const):
            return {type.dtype.root.value}
        return {dtype for row in self._op.dtype_rows for dtype in row.dtypes.get(type.dtype.text, ())} or set(DTYPES)


def _whole_values(option: Option) -> list[Read]:
    """The names that are an option's whole value, or a member of it."""
    in_members = [read for member in option.members or () for read in member.all_reads()]
    return [read for read in (*option.reads, *in_members) if not read.path]


def _tensors(slot: Slot) -> list[Read]:
    return [read for read in slot.all_reads() if read.is_tensor]


def _length_of(items: Expr) -> Expr:
    return Apply(INT, "len", (items,))


def _length(option: Option) -> int | None:
    """None unless the list is written out."""
    root = root_of(option.expr)
    if isinstance(root, Apply) and root.function == "list" and all(m.count == "one" for m in option.members or ()):
        return len(root.args)
    return None


def _possible_lengths(slot: Slot) -> set[int] | None:
    """None for any."""
    if slot.count == "one or none":
        return {0, 1}
    lengths = list(map(_length, slot.options))
    return None if None in lengths else {length for length in lengths if length is not None}


def _differences(lengths: set[int]) -> set[int]:
    return {abs(a - b) for a, b in combinations(lengths, 2)}


def _is_filled(slot: Slot) -> Expr:
    if slot.count == "one or none":
        return present(slot.expr)
    filled = (option.outcomes for option in slot.options if _length(option))
    return any_of(*(all_of(*(test if holds else negate(test) for test, holds in outcomes)) for outcomes in filled))


def _parts(expr: Expr) -> Iterator[Expr]:
    """A condition without its `and`, `or` and `not`."""
    if isinstance(expr, Apply) and expr.function in ("and", "or", "not"):
        for operand in expr.args:
            yield from _parts(operand)
    else:
        yield expr
