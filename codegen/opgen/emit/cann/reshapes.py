"""The type of a tensor as a kernel gets it, where the launch reshapes it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from opgen.emit.cann.passed import unwrapped, views_of
from opgen.expr.operators import is_spread
from opgen.expr.tree import Apply, Const, Expr, Name
from opgen.expr.types import INT, SHAPE
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType


def last_reshape(value: Expr) -> Apply | None:
    return next((view for view in views_of(value) if view.function == "reshape"), None)


def reshaped(tensor: Name, type: TensorType, reshape: Apply) -> TensorType:
    """Each of its entries has a value, in which a -1 is worked out."""
    if isinstance(type, Choice):
        return replace(
            type, then=reshaped(tensor, type.then, reshape), otherwise=reshaped(tensor, type.otherwise, reshape)
        )
    if type is None:
        return None
    shape = unwrapped(reshape.args[1])
    if isinstance(shape, Apply) and shape.function == "list":
        entries = [entry.children[0] if is_spread(entry) else entry for entry in shape.args]
    else:
        entries = [reshape.args[1]]
    if (inferred := Const(INT, -1)) in entries:
        others = [entry for entry in entries if entry != inferred]
        entries[entries.index(inferred)] = _quotient(_factors(tensor, type), others)
    return replace(type, dims=tuple(Dim("", value=entry, many=entry.type.is_list) for entry in entries), rest=None)


def _factors(tensor: Name, type: Shaped) -> list[Expr]:
    factors = []
    for dim in type.dims:
        value = Name(SHAPE if dim.many else INT, dim.name) if dim.name else dim.value
        if value is None or dim.broadcast:
            return [Apply(SHAPE, "shape", (tensor,))]
        factors.append(value)
    return factors


def _quotient(factors: Sequence[Expr], divisors: Sequence[Expr]) -> Expr:
    """Cancels what it can, so that `x.reshape(-1, H)` and `y.reshape(-1, H)` get the same expression for their rows."""
    above, below = list(factors), []
    for divisor in divisors:
        if divisor in above:
            above.remove(divisor)
        else:
            below.append(divisor)
    return Apply(INT, "floordiv", (_product(above), _product(below))) if below else _product(above)


def _product(factors: Sequence[Expr]) -> Expr:
    numbers = [Apply(INT, "prod", (factor,)) if factor.type.is_list else factor for factor in factors]
    return reduce(lambda left, right: Apply(INT, "mul", (left, right)), numbers) if numbers else Const(INT, 1)
