"""The entries of `outputs` that an op returns as ints, floats and bools."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from opgen.expr.check import check
from opgen.expr.scope import Scope
from opgen.expr.tree import Const, Expression
from opgen.expr.types import INT
from opgen.frontend.document import Text
from opgen.frontend.report import Report, mistake
from opgen.model.op import Backward, Result
from opgen.model.schema import BASE_TYPES, NUMBER_RESULTS, Argument
from opgen.model.tensor_types import TensorType, branches


def tensor_entries(outputs: Mapping[Text, Text]) -> dict[Text, Text]:
    return {name: text for name, text in outputs.items() if text.strip() not in NUMBER_RESULTS}


def read_numbers(outputs: Mapping[Text, Text], scope: Scope, report: Report) -> dict[str, Expression]:
    """The entries that return the value of a name, such as `rows: int`."""
    numbers = {}
    for name, text in outputs.items():
        if (word := text.strip()) not in NUMBER_RESULTS:
            continue
        with report.catching():
            if name not in scope.names and name not in scope.hidden:
                raise mistake(
                    name,
                    f"no dim, argument or `let` is called `{name}`; define it, or if the golden computes it from the "
                    f"tensors' values, give it the type `{NUMBER_RESULTS[word]}[()]`",
                )
            numbers[str(name)] = check(name, scope, BASE_TYPES[word])
    return numbers


def number_result(returned: Argument, name: Text, entry: Text, tensors: Mapping[str, TensorType]) -> Result:
    """The result, where it or its entry is a number."""
    if name not in tensors and BASE_TYPES[entry.strip()] == returned.type.value_type:
        return Result((str(name),), "number")
    if name in tensors and _has_one_element(tensors[name]):
        return Result((str(name),), "item")
    expected = "a tensor type" if returned.type.is_tensor else f"`{returned.type}`, or a tensor type with one element"
    raise mistake(entry, f"the schema returns `{returned.type}` here, so expected {expected}")


def without_items(backward: Backward, results: Sequence[Result]) -> Backward:
    """No gradient arrives for a tensor that the caller gets as a number."""
    items = [result.names[0] for result in results if result.kind == "item"]
    return replace(backward, non_differentiable=tuple(dict.fromkeys([*backward.non_differentiable, *items])))


def _has_one_element(type: TensorType) -> bool:
    return all(
        shaped and not shaped.is_list and all(dim.value == Const(INT, 1) for dim in shaped.dims)
        for shaped, _ in branches(type)
    )
