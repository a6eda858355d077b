"""Finds the overload that a formula's call means, among the catalogue's ops or ATen's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from opgen.expr.operators import OperandError, as_plain_number, gather, is_spread, widen
from opgen.expr.tree import Apply, Const, Expr, OpCall
from opgen.expr.types import DTYPE, FLOAT, INT, NONE, TENSOR, Type, optional, tuple_of, unify
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import Argument, Schema

# `opgen build` has no torch to ask. `tests/frontend/aten_table.py` writes this file from torch's registry.
ATEN_TABLE = Path(__file__).with_name("aten_signatures.txt")
# What Python calls a parameter, where ATen's schema has another name.
_ATEN_KEYWORDS = {"input": "self", "axis": "dim", "keepdims": "keepdim"}


@cache
def aten_signatures() -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for line in ATEN_TABLE.read_text(encoding="utf-8").splitlines():
        by_name.setdefault(line.partition("(")[0].partition(".")[0], []).append(line)
    return by_name


@cache
def aten_overloads(name: str) -> list[Schema]:
    return [parse_schema(line) for line in aten_signatures().get(name, [])]


def resolve(
    schemas: Sequence[Schema], arguments: Sequence[Expr], keywords: Mapping[str, Expr], *, aten: bool
) -> OpCall:
    """The first overload that takes these arguments. Raises `Mismatch`."""
    problems = []
    for schema in schemas:
        try:
            return _call(schema, arguments, keywords, aten)
        except OperandError as mismatch:
            problems.append(str(mismatch))
    if len(problems) == 1:
        raise OperandError(problems[0])
    given = ", ".join([*(str(a.type) for a in arguments), *(f"{key}={a.type}" for key, a in keywords.items())])
    choices = "; ".join(str(schema).partition(" -> ")[0] for schema in schemas)
    raise OperandError(f"no overload of `{schemas[0].name}` takes ({given}); there are {choices}")


def _call(schema: Schema, arguments: Sequence[Expr], keywords: Mapping[str, Expr], aten: bool) -> OpCall:
    positional = [parameter for parameter in schema.arguments if not parameter.keyword_only]
    if aten and 0 < len(positional) <= 2:
        arguments = _with_list_spelled_out(arguments, positional)
    if any(map(is_spread, arguments)):
        raise OperandError(f"`{schema.name}` takes no `*` here")
    if len(arguments) > len(positional):
        raise OperandError(f"`{schema.name}` takes {len(positional)} arguments by position, not {len(arguments)}")
    if any(parameter.type.mutable for parameter in schema.arguments):
        raise OperandError(f"`{schema.name}` writes to an argument, which a formula must not do")

    given = {parameter.name: argument for parameter, argument in zip(positional, arguments, strict=False)}
    for key, argument in keywords.items():
        name = key if schema.argument(key) or not aten else _ATEN_KEYWORDS.get(key, key)
        if not schema.argument(name) or name in given:
            raise OperandError(
                f"`{key}` is given twice" if name in given else f"`{schema.name}` has no argument `{key}`"
            )
        given[name] = argument
    values = []
    for parameter in schema.arguments:
        if parameter.name not in given and not parameter.default and not (aten and parameter.type.optional):
            raise OperandError(f"`{schema.name}` needs its argument `{parameter.name}`")
        absent = None if parameter.default else Const(NONE, None)
        values.append(_converted(given[parameter.name], parameter, schema) if parameter.name in given else absent)

    results = tuple(result.type.value_type for result in schema.returns)
    return OpCall(results[0] if len(results) == 1 else tuple_of(results), schema.full_name, tuple(values), aten)


def _with_list_spelled_out(arguments: Sequence[Expr], positional: Sequence[Argument]) -> Sequence[Expr]:
    """`x.view(2, 3)` means `x.view([2, 3])`, and `einsum` takes its tensors in the same way."""
    first, type = len(positional) - 1, positional[-1].type.value_type
    items = list(arguments[first:])
    if type.is_list and items and all(item.type == (type if is_spread(item) else type.item) for item in items):
        return [*arguments[:first], gather(items)]
    return arguments


def _converted(value: Expr, parameter: Argument, schema: Schema) -> Expr:
    wanted = parameter.type.value_type
    if wanted == optional(TENSOR) and isinstance(value, Apply) and value.function == "grad":
        return Apply(wanted, "grad_or_none", value.args)
    if parameter.type.length and value.type == INT:
        value = gather([value] * parameter.type.length)
    if wanted.required == FLOAT:
        value = as_plain_number(value)
    if wanted.required == INT and value.type.required == DTYPE:
        return value
    if not _fits(value.type, wanted):
        problem = "may be None here" if _fits(value.type.required, wanted) else f"is {value.type}"
        raise OperandError(f"`{schema.name}` takes `{parameter.type} {parameter.name}`, but the argument {problem}")
    return value if value.type == NONE or value.type == wanted.required else widen(value, wanted)


def _fits(given: Type, wanted: Type) -> bool:
    # torch takes no bool for an int, and that tells `std(x, True)` from `std(x, 1)`.
    is_bool_for_int = given.kind == "bool" and wanted.required == INT
    return not is_bool_for_int and unify(replace(given, width=""), wanted) == wanted
