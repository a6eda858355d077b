"""A condition that a call must meet."""

from dataclasses import dataclass, field

from opgen.cases.solver.terms import Values
from opgen.expr.evaluate import FAILURES, Evaluator, evaluator
from opgen.expr.tree import Expr, names
from opgen.model.plan import Rule


@dataclass(eq=False, slots=True)
class Constraint:
    condition: Expr
    # What to tell a user if it stands in the way.
    text: str = ""
    rule: Rule | None = None
    # Whether it counts as met where it cannot be evaluated.
    lenient: bool = False
    reads: frozenset[str] = field(init=False)
    _evaluate: Evaluator = field(init=False)

    def __post_init__(self) -> None:
        self.reads = frozenset(names(self.condition, into_lets=True))
        self._evaluate = evaluator(self.condition)

    def holds(self, values: Values) -> bool:
        try:
            return bool(self._evaluate(values))
        except FAILURES:
            return self.lenient
