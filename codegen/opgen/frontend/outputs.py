"""The `outputs` key, and the types of other new tensors."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from opgen.expr.check import Checker
from opgen.expr.scope import Binding, Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Apply, Name, all_of, any_of, negate, present
from opgen.expr.types import BOOL, TENSOR, list_of, optional
from opgen.frontend import type_syntax
from opgen.frontend.document import Text
from opgen.frontend.names import claim, hide
from opgen.frontend.numbers import number_result
from opgen.frontend.report import Report, mistake
from opgen.model.op import Output, Result
from opgen.model.schema import Argument, Schema
from opgen.model.tensor_types import TensorType, branches, is_list, may_be_absent


def read_new_tensors(written: Mapping[Text, Text], scope: Scope, report: Report) -> tuple[dict[str, TensorType], Scope]:
    """Outputs or scratch tensors, and the scope that has them too."""
    types: dict[str, TensorType] = {}
    extended = scope
    for name, text in written.items():
        with report.catching():
            parsed = type_syntax.parse_type(text)
            type = _type(parsed, parsed.root, scope)
            if len({shaped.is_list for shaped, _ in branches(type) if shaped}) > 1:
                raise mistake(text, "this is a list in one branch and a tensor in another")
            extended = _with_tensor(extended, claim(name, extended), type)
            types[str(name)] = type
        extended = hide(extended, {name: ""})
    return types, extended


def _type(parsed: Parsed, node: ast.expr, scope: Scope) -> TensorType:
    if isinstance(node, ast.IfExp):
        condition = Checker(parsed, scope).expression(node.test, BOOL)
        then = _type(parsed, node.body, scope.given(condition.root))
        return type_syntax.choice(condition, then, _type(parsed, node.orelse, scope.given(negate(condition.root))))
    if type_syntax.is_none(node):
        return None
    shape = type_syntax.split_shape(parsed, node)
    checker = type_syntax.checker_for(parsed, scope, shape)
    for dim in shape.dims:
        if dim.broadcast or dim.name == "_":
            raise parsed.error(dim.node, "a new tensor has exact sizes, so its type takes no `~` or `_`")
    dtype = type_syntax.read_dtype_of(checker, shape)
    type = type_syntax.shaped(shape, dtype, [type_syntax.read_value(checker, dim) for dim in shape.dims])
    if type.is_list and not type.lengths:
        raise parsed.error(
            node, "nothing gives this list its length; use a name that ends in `_i`, or list its members"
        )
    return type


def _with_tensor(scope: Scope, name: str, type: TensorType) -> Scope:
    """A list whose type is None is empty."""
    if is_list(type) or not may_be_absent(type):
        return scope.extended({name: Binding(list_of(TENSOR) if is_list(type) else TENSOR)})
    exists = any_of(*(all_of(*facts) for shaped, facts in branches(type) if shaped))
    is_present = present(Name(optional(TENSOR), name))
    return scope.extended({name: Binding(optional(TENSOR))}).given(Apply(BOOL, "eq", (is_present, exists)))


def out_arguments(schema: Schema, inputs: Mapping[str, object], outputs: Mapping[Text, Text]) -> list[Argument]:
    """The arguments that stand for the outputs, if this is an `.out` overload."""
    if not outputs or any(result.type.is_tensor and not result.type.mutable for result in schema.returns):
        return []
    return [a for a in schema.arguments if a.keyword_only and a.type.mutable and a.name not in inputs]


def stand_for(arguments: Sequence[Argument], outputs: Sequence[Output], text: Text) -> list[Output]:
    if len(arguments) != len(outputs):
        message = f"{len(arguments)} keyword-only mutable arguments cannot stand for {len(outputs)} outputs"
        raise mistake(text, message, arguments[0].offset)
    for argument, output in zip(arguments, outputs, strict=True):
        if argument.type.is_list != is_list(output.type) or argument.type.optional_items:
            raise mistake(text, f"`{argument}` cannot stand for the output `{output.name}`", argument.offset)
    return [replace(output, argument=argument.name) for argument, output in zip(arguments, outputs, strict=True)]


def match_results(
    schema: Schema, outputs: Sequence[Output], text: Text, written: Mapping[Text, Text]
) -> tuple[Result, ...]:
    """Which entries of `outputs`, or which argument, each of the schema's returns is."""
    types = {output.name: output.type for output in outputs}
    in_arguments = [output.name for output in outputs if output.argument]
    waiting = [name for name in written if name not in in_arguments]
    spare = len(waiting) - len([result for result in schema.returns if not result.type.mutable])
    results = []
    for result in schema.returns:
        if result.type.mutable:
            name = next(argument.name for argument in schema.arguments if argument.type == result.type)
            results.append(Result((name,), "argument"))
        elif not waiting:
            advice = "if it is an argument that the op writes to, mark both as `Tensor(a!)`"
            hint = f"; {advice}" if result.type.is_tensor else ""
            raise mistake(text, f"this result has no entry under `outputs`{hint}", result.offset)
        elif not result.type.is_tensor or waiting[0] not in types:
            entry = waiting.pop(0)
            results.append(number_result(result, entry, written[entry], types))
        elif result.type.is_list and not is_list(types[waiting[0]]):
            count = max(spare, 0) + 1
            members, waiting, spare = waiting[:count], waiting[count:], 0
            if any(member not in types or is_list(types[member]) for member in members):
                raise mistake(text, "this is one list under `outputs`, or its members, but not both", result.offset)
            results.append(Result(tuple(map(str, members)), "members"))
        elif is_list(types[waiting[0]]) and not result.type.is_list:
            raise mistake(text, f"the output `{waiting[0]}` is a list, so this is `Tensor[]`", result.offset)
        else:
            results.append(Result((str(waiting.pop(0)),), "output"))
    if waiting:
        what = "no tensor" if waiting[0] in types else "no number"
        raise mistake(waiting[0], f"the schema of `{schema.full_name}` returns {what} for the output `{waiting[0]}`")
    return tuple(results)
