"""A condition that a call must meet."""

from dataclasses import dataclass, field

from opgen.cases.solver.terms import Values
from opgen.expr.evaluate import FAILURES, Evaluator, evaluator
from opgen.expr.tree import Expr, Name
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
        self.reads = _reads(self.condition)
        self._evaluate = evaluator(self.condition)

    def holds(self, values: Values) -> bool:
        try:
            return bool(self._evaluate(values))
        except FAILURES:
            return self.lenient


def _reads(expr: Expr) -> frozenset[str]:
    """The names that `expr` reads, through its `let` names too. Conditions share parts, so each part keeps them."""
    known: frozenset[str] | None = expr.__dict__.get("_reads")
    if known is None:
        if isinstance(expr, Name):
            known = frozenset([expr.name, *(_reads(expr.definition) if expr.definition else ())])
        else:
            known = frozenset().union(*map(_reads, expr.children))
        expr.__dict__["_reads"] = known
    return known
