"""How a generated test file's table spells an argument. `testing/table.py` reads it back."""

from typing import Any

from opgen.ascend import DTYPES, PLAIN
from opgen.cases.suite import Layout
from opgen.expr.values import DTypeCode, TensorInfo


def write_value(value: Any, layout: Layout | None = None) -> Any:
    """An argument as a row holds it, from the form that `bind` takes."""
    if isinstance(value, list | tuple):
        return [write_value(item, layout) for item in value]
    if isinstance(value, TensorInfo):
        words = [f"{value.dtype}{list(value.shape)}"]
        if value.format != PLAIN:
            words.append(value.format)
        if layout:
            words.append(layout)
        if value.requires_grad:
            words.append("requires_grad")
        return " ".join(words)
    if isinstance(value, DTypeCode) and DTYPES[value.name].code == value:
        return value.name
    return value
