"""`implies` proves exactly what a truth table shows."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from opgen.expr.evaluate import evaluate
from opgen.expr.logic import implies
from opgen.expr.tree import Apply, Const, Name, all_of, any_of, negate
from opgen.expr.types import BOOL, INT

ATOMS = [Name(BOOL, "a"), Name(BOOL, "b"), *(Apply(BOOL, "eq", (Name(INT, "n"), Const(INT, n))) for n in range(3))]
TABLE = [{"a": a, "b": b, "n": n} for a, b, n in product([False, True], [False, True], range(4))]


def compounds(parts):
    return st.one_of(
        st.builds(negate, parts),
        st.builds(all_of, parts, parts),
        st.builds(any_of, parts, parts, parts),
        st.builds(lambda *args: Apply(BOOL, "if", args), parts, parts, parts),
        st.builds(lambda *args: Apply(BOOL, "ne", args), parts, parts),
    )


CONDITIONS = st.recursive(st.sampled_from([*ATOMS, Const(BOOL, True), Const(BOOL, False)]), compounds, max_leaves=8)


@given(st.lists(CONDITIONS, max_size=3), CONDITIONS)
def test_a_goal_is_implied_if_it_holds_wherever_the_facts_do(facts, goal):
    rows = [values for values in TABLE if all(evaluate(fact, values) for fact in facts)]
    # Facts that contradict each other prove only the goals that they share an atom with.
    if rows:
        assert implies(facts, goal) == all(evaluate(goal, values) for values in rows)
