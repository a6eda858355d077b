"""What a call of the default suite may cost. A larger one runs only with `--large`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opgen.cases.suite import Call, RefusedCall, Suite
from opgen.errors import Diagnostic
from opgen.expr.values import TensorInfo
from opgen.model.bind import members
from opgen.model.op import Op

# In all the inputs and outputs of a call. It counts elements and not bytes, since a golden widens narrow dtypes.
BUDGET = 1 << 25
# Where the rules allow less, opgen makes up no call with a larger tensor than this, not even a large one.
MAX_LARGE = 1 << 32


def elements_of(values: Mapping[str, Any]) -> int:
    return sum(item.numel() for value in values.values() for item in members(value) if isinstance(item, TensorInfo))


def within_budget(op: Op, suite: Suite, elements: Mapping[str, int]) -> Suite:
    """`suite` with the calls that are over the budget made large. `elements` has each valid call's count, by its id."""
    elements = {**elements, **{call.id: elements_of(call.arguments) for call in suite.refused}}
    over = {id for id, count in elements.items() if count > BUDGET}
    default: list[Call | RefusedCall] = [*suite.calls, *suite.refused]
    moved = [call for call in default if call.id in over]
    if not moved:
        return suite
    calls = tuple(call for call in suite.calls if call.id not in over)
    return replace(
        suite,
        calls=calls,
        large=(*suite.large, *(call for call in suite.calls if call.id in over)),
        refused=tuple(replace(call, is_large=call.id in over) for call in suite.refused),
        warnings=(_warning(op, moved, elements[moved[0].id], is_any_left=bool(calls)),),
    )


def _warning(op: Op, moved: Sequence[Call | RefusedCall], elements: int, *, is_any_left: bool) -> Diagnostic:
    first = moved[0]
    message = f"the case `{first.id}` of {op.name} has {elements:,} elements, over the budget of {BUDGET:,}, so "
    message += "it runs" if len(moved) == 1 else f"it and {len(moved) - 1} more run"
    message += " only with `--large`"
    if not is_any_left:
        message += "; without that option, no test checks a result of this op"
    written = next((case for case in op.tests.cases if case.name == first.case), None)
    return (written or op).place.warning(message)
