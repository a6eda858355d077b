"""Decides whether what is known at a place implies a condition, such as that an optional is present."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opgen.expr.tree import Apply, Const, Expr, Name, terms
from opgen.expr.types import BOOL

_MAX_STEPS = 2000


class _Compound(NamedTuple):
    # `and`, `or`, `not`, or `atom`, which has no operands.
    connective: str
    operands: tuple["_Compound", ...]
    # A bit for each atom in it, so that assigning one leaves most of a formula alone.
    atoms: int


Formula = bool | _Compound


def implies(facts: Sequence[Expr], goal: Expr) -> bool:
    """Whether `goal` must hold where all `facts` do. False also means that no proof was found."""
    if goal in facts:
        return True
    atoms = _Atoms()
    denial = _not(atoms.formula(goal))
    known = [atoms.formula(term) for fact in facts for term in terms(fact)] + list(atoms.exclusions())
    return not _satisfiable(_join("and", [denial, *_related(known, denial)]))


class _Atoms:
    """Numbers the parts of conditions that logic cannot look into."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._choices: dict[Expr, set[int]] = {}

    def formula(self, expr: Expr) -> Formula:
        match expr:
            case Const(value=bool(value)):
                return value
            case Name(definition=Expr() as definition):
                return self.formula(definition)
            case Apply(function="and" | "or" as connective, args=args):
                return _join(connective, [self.formula(arg) for arg in args])
            case Apply(function="not", args=(operand,)):
                return _not(self.formula(operand))
            case Apply(function="if", args=(condition, then, otherwise)):
                return _choose(self.formula(condition), self.formula(then), self.formula(otherwise))
            case Apply(function="ne", args=args):
                return _not(self.formula(Apply(BOOL, "eq", args)))
            case Apply(function="eq", args=(left, right)) if left.type == right.type == BOOL:
                other = self.formula(right)
                return _choose(self.formula(left), other, _not(other))
            case Apply(function="eq", args=(value, Const() as constant) | (Const() as constant, value)):
                number = self._numbers.setdefault((value, constant.value), len(self._numbers))
                self._choices.setdefault(value, set()).add(number)
                return _atom(number)
            case Apply(function="in", args=(value, Apply(function="list", args=options))):
                return _join("or", [self.formula(Apply(BOOL, "eq", (value, option))) for option in options])
        return _atom(self._numbers.setdefault(expr, len(self._numbers)))

    def exclusions(self) -> Iterator[Formula]:
        """A value equals one constant at most."""
        for numbers in self._choices.values():
            for number in numbers:
                others = _join("or", [_atom(other) for other in numbers - {number}])
                yield _join("or", [_not(_atom(number)), _not(others)])


def _atom(number: int) -> _Compound:
    return _Compound("atom", (), 1 << number)


def _not(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else _Compound("not", (formula,), formula.atoms)


def _join(connective: str, operands: list[Formula]) -> Formula:
    decisive = connective == "or"
    undecided, atoms = [], 0
    for operand in operands:
        if not isinstance(operand, bool):
            undecided.append(operand)
            atoms |= operand.atoms
        elif operand is decisive:
            return decisive
    if len(undecided) > 1:
        return _Compound(connective, tuple(undecided), atoms)
    return undecided[0] if undecided else not decisive


def _choose(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return _join("or", [_join("and", [condition, then]), _join("and", [_not(condition), otherwise])])


def _related(known: list[Formula], goal: Formula) -> Iterator[Formula]:
    """The formulas that share an atom with `goal`, directly or through each other."""
    reached = 0 if isinstance(goal, bool) else goal.atoms
    waiting = [formula for formula in known if not isinstance(formula, bool)]
    while joined := [formula for formula in waiting if formula.atoms & reached]:
        waiting = [formula for formula in waiting if not formula.atoms & reached]
        for formula in joined:
            reached |= formula.atoms
            yield formula


def _assign(formula: _Compound, atom: int, value: bool) -> Formula:
    """`atom` is the bit of one that `formula` has."""
    connective, operands, _ = formula
    if connective == "atom":
        return value
    if connective == "not":
        return _not(_assign(operands[0], atom, value))
    return _join(connective, [_assign(each, atom, value) if each.atoms & atom else each for each in operands])


def _satisfiable(formula: Formula) -> bool:
    pending = [formula]
    for _ in range(_MAX_STEPS):
        if not pending:
            return False
        formula = pending.pop()
        if formula is True:
            return True
        if formula is not False:
            first = formula
            while first.operands:
                first = first.operands[0]
            pending += [_assign(formula, first.atoms, value) for value in (False, True)]
    return True
