"""What an op's struct has for `random`, and for the numbers that it returns."""

from opgen.emit.cpp.expressions import Lowering, joined
from opgen.expr.tree import names, negate
from opgen.expr.types import INT
from opgen.model.op import Op
from opgen.model.randomness import DRAWN


def draw_statements(op: Op, lower: Lowering) -> list[str]:
    if not op.random:
        return []
    skipped = [f"if ({lower(negate(op.random.when.root))}) return std::nullopt;"] if op.random.when else []
    return [*skipped, f"return op::Draw{{{joined([*DRAWN, lower(op.random.advance.root)])}}};"]


def returned_numbers(op: Op, lower: Lowering) -> str:
    drawn = DRAWN if op.random else ()
    return joined([f"returned({name})" if name in drawn else lower(value.root) for name, value in op.numbers.items()])


def restoring_statements(op: Op) -> list[str]:
    """The backward pass computes every other name again."""
    read = {name for formula in op.backward.formulas for name in names(formula.expression.root)}
    ints = [name for name, number in op.numbers.items() if number.root.type == INT]
    kept = [name for name in ints if op.random and name in DRAWN and name in read]
    return [f"{name} = gradients.returned_int({ints.index(name)});" for name in kept]
