"""Decides whether what is known at a place implies a condition, such as that an optional is present."""

from collections.abc import Iterator, Sequence

from opgen.expr.tree import Apply, Const, Expr, Name, terms
from opgen.expr.types import BOOL

# A truth value, an atom's number, or a connective with its operands.
Formula = bool | int | tuple[str, tuple["Formula", ...]]
_MAX_STEPS = 2000


def implies(facts: Sequence[Expr], goal: Expr) -> bool:
    """Whether `goal` must hold where all `facts` do. False also means that no proof was found."""
    if goal in facts:
        return True
    atoms = _Atoms()
    denial: Formula = ("not", (atoms.formula(goal),))
    known = [atoms.formula(term) for fact in facts for term in terms(fact)] + list(atoms.exclusions())
    return not _satisfiable(("and", (denial, *_related(known, denial))))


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
            case Apply(function="and" | "or" | "not" as connective, args=args):
                return connective, tuple(map(self.formula, args))
            case Apply(function="if", args=(condition, then, otherwise)):
                return _choose(self.formula(condition), self.formula(then), self.formula(otherwise))
            case Apply(function="ne", args=args):
                return "not", (self.formula(Apply(BOOL, "eq", args)),)
            case Apply(function="eq", args=(left, right)) if left.type == right.type == BOOL:
                other = self.formula(right)
                return _choose(self.formula(left), other, ("not", (other,)))
            case Apply(function="eq", args=(value, Const() as constant) | (Const() as constant, value)):
                number = self._numbers.setdefault((value, constant.value), len(self._numbers))
                self._choices.setdefault(value, set()).add(number)
                return number
            case Apply(function="in", args=(value, Apply(function="list", args=options))):
                return "or", tuple(self.formula(Apply(BOOL, "eq", (value, option))) for option in options)
        return self._numbers.setdefault(expr, len(self._numbers))

    def exclusions(self) -> Iterator[Formula]:
        """A value equals one constant at most."""
        for numbers in self._choices.values():
            for number in numbers:
                yield "or", (("not", (number,)), ("not", (("or", tuple(numbers - {number})),)))


def _choose(condition: Formula, then: Formula, otherwise: Formula) -> Formula:
    return "or", (("and", (condition, then)), ("and", (("not", (condition,)), otherwise)))


def _atoms_of(formula: Formula) -> Iterator[int]:
    if isinstance(formula, tuple):
        for operand in formula[1]:
            yield from _atoms_of(operand)
    elif not isinstance(formula, bool):
        yield formula


def _related(known: list[Formula], goal: Formula) -> Iterator[Formula]:
    """The formulas that share an atom with `goal`, directly or through each other."""
    reached = set(_atoms_of(goal))
    waiting = [(formula, set(_atoms_of(formula))) for formula in known]
    while joined := [entry for entry in waiting if entry[1] & reached]:
        waiting = [entry for entry in waiting if not entry[1] & reached]
        for formula, atoms in joined:
            reached |= atoms
            yield formula


def _assign(formula: Formula, atom: int, value: bool) -> Formula:
    if isinstance(formula, bool):
        return formula
    if isinstance(formula, int):
        return value if formula == atom else formula
    connective, operands = formula[0], [_assign(operand, atom, value) for operand in formula[1]]
    if connective == "not":
        return not operands[0] if isinstance(operands[0], bool) else ("not", (operands[0],))
    decisive = connective == "or"
    if any(operand is decisive for operand in operands):
        return decisive
    undecided = tuple(operand for operand in operands if not isinstance(operand, bool))
    return (connective, undecided) if undecided else not decisive


def _satisfiable(formula: Formula) -> bool:
    pending = [_assign(formula, -1, True)]
    for _ in range(_MAX_STEPS):
        if not pending:
            return False
        formula = pending.pop()
        if formula is True:
            return True
        if formula is not False:
            atom = next(_atoms_of(formula))
            pending += [_assign(formula, atom, value) for value in (False, True)]
    return True
