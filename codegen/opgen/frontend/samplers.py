"""What a build knows of the samplers of `tests.data`: their names, and the sizes for which they can draw."""

import ast

from opgen.expr.check import check
from opgen.expr.scope import Scope
from opgen.expr.syntax import TextError
from opgen.expr.tree import Expression
from opgen.expr.types import BOOL
from opgen.model.schema import Argument
from opgen.model.source import Code

SAMPLERS = ("uniform", "normal", "randint", "bernoulli", "permutation", "distinct", "partition", "offsets")
_PARAMETERS = {"distinct": ("lo", "hi"), "partition": ("total", "least"), "offsets": ("total", "least")}


def sampler_condition(tensor: Argument, data: Code, scope: Scope) -> Expression | None:
    """What a call must meet so that `data` can be drawn, if that is a sampler whose arguments are expressions."""
    node = ast.parse(f"({data.text})", mode="eval").body
    # In `distinct(0, N).sort().values`, the sampler comes first.
    while isinstance(node, ast.Attribute) or (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        node = node.value if isinstance(node, ast.Attribute) else node.func
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _PARAMETERS):
        return None
    given = dict(zip(_PARAMETERS[node.func.id], node.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
    text = _condition(node.func.id, f"{tensor.name}.numel()", {key: f"({ast.unparse(v)})" for key, v in given.items()})
    if text is None:
        return None
    try:
        return check(f"{tensor.name} is None or ({text})" if tensor.type.optional else text, scope, BOOL)
    except TextError:
        # The arguments are Python that only a test can run.
        return None


def _condition(sampler: str, count: str, given: dict[str, str]) -> str | None:
    match sampler, given:
        case "distinct", {"lo": "(0)", "hi": hi}:
            return f"{hi} >= {count}"
        case "distinct", {"lo": lo, "hi": hi}:
            return f"{hi} - {lo} >= {count}"
        case "partition", {"total": total, "least": least}:
            return f"{total} >= {count} * {least}"
        case "offsets", {"total": total, "least": least}:
            return f"({count} > 1 or {total} == 0) and {total} >= ({count} - 1) * {least}"
        case "offsets", {"total": total}:
            return f"{count} > 1 or {total} == 0"
    return None
