"""The `op` key: a schema that opgen can generate code for."""

import keyword
from collections.abc import Iterator

from opgen.expr.syntax import TextError
from opgen.frontend.document import Text
from opgen.frontend.report import Report, mistake
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import BASE_TYPES, NUMBER_RESULTS, Argument, Schema

MAX_NAME_LENGTH = 120
# The dispatcher keeps one bit for each argument.
MAX_ARGUMENTS = 64

# Attributes of `torch.ops.PACKAGE`, of an op there, and of the generated package.
_TAKEN_OP_NAMES = (
    "name",
    "torch",
    "overload",
    "annotations",
    "csrc",
    "README",
    "_dir",
    "_goldens",
    "_parallel",
    "_ops",
    "_runtime",
    "_op",
)
_TAKEN_OVERLOAD_NAMES = ("default", "op", "overloads", "op_overloads", "_dir", "_op", "_overload_names", "_schemas")
# torch's schema parser has these besides Python's.
_KEYWORDS = frozenset([*keyword.kwlist, "NoneType", "Ellipsis"])
_LISTS_OF = ("Tensor", "int", "SymInt", "float", "bool", "str", "Scalar")


def read_signature(text: Text, report: Report) -> Schema | None:
    failures = report.failures
    with report.catching():
        schema = parse_schema(text)
        for error in _mistakes(schema, text):
            report.add(error)
        return schema if report.failures == failures else None
    return None


def name_problem(name: str) -> str | None:
    """Why an argument, dim, output or the like cannot have this name."""
    if keyword.iskeyword(name):
        return f"`{name}` is a Python keyword, so no binding or golden could name it; write `{name}_`"
    if not (name.isascii() and name.isidentifier()):
        return f"`{name}` is not a name: use ASCII letters, digits and `_`"
    if name.startswith("_"):
        return f"`{name}` starts with `_`, which is kept for generated code"
    if len(name) > MAX_NAME_LENGTH:
        return f"a name may have {MAX_NAME_LENGTH} characters at most"
    return None


def _mistakes(schema: Schema, text: Text) -> Iterator[TextError]:
    for name, taken, offset in (
        (schema.name, _TAKEN_OP_NAMES, 0),
        (schema.overload, _TAKEN_OVERLOAD_NAMES, text.find(".") + 1),
    ):
        if name in _KEYWORDS or name in taken or name.startswith("__"):
            yield mistake(
                text, f"Python, torch or the generated package has its own `{name}`; choose another name", offset
            )
    if len(schema.full_name) > MAX_NAME_LENGTH:
        yield mistake(text, f"an op's name may have {MAX_NAME_LENGTH} characters at most")
    if len(schema.arguments) > MAX_ARGUMENTS:
        offset = schema.arguments[MAX_ARGUMENTS].offset
        yield mistake(text, f"PyTorch's dispatcher takes {MAX_ARGUMENTS} arguments at most", offset)
        return
    for part in (*schema.arguments, *schema.returns):
        for word in {part.name, part.type.alias} & _KEYWORDS:
            if not (word == part.name and part in schema.arguments and name_problem(word)):
                yield mistake(text, f"`{word}` is a keyword in a schema; choose another name", part.offset)
    for index, argument in enumerate(schema.arguments):
        if problem := name_problem(argument.name) or _argument_problem(argument, schema.arguments[:index]):
            yield mistake(text, problem, argument.offset)
    for result in schema.returns:
        if problem := _return_problem(result, schema):
            yield mistake(text, problem, result.offset)


def _argument_problem(argument: Argument, earlier: tuple[Argument, ...]) -> str | None:
    name, type = argument.name, argument.type
    if any(other.name == name for other in earlier):
        return f"there are two arguments named `{name}`"
    if type.base not in BASE_TYPES or (type.is_list and type.base not in _LISTS_OF):
        return f"opgen has no arguments of type `{type}`"
    if type.optional_items and (type.optional or not type.is_tensor):
        return f"opgen has no arguments of type `{type}`; for an optional list write `{type.base}[]?`"
    if (type.alias or type.mutable) and not type.is_tensor:
        return f"only a tensor can be mutable, and `{name}` is `{type.base}`"
    if type.alias and not type.mutable:
        return f"an op's outputs never alias its inputs; if it writes to `{name}`, write `Tensor({type.alias}!)`"
    if type.alias and any(other.type.alias == type.alias for other in earlier):
        return f"two arguments are in the alias set `{type.alias}`; give each a letter of its own"
    default = argument.default and argument.default.value
    if type.length and isinstance(default, list) and len(default) not in (0, 1, type.length):
        return f"the default of `{name}` has {len(default)} items, but `{type}` takes {type.length}"
    return None


def _return_problem(result: Argument, schema: Schema) -> str | None:
    type = result.type
    if str(type) in NUMBER_RESULTS:
        return None
    if not type.is_tensor or type.optional_items or type.length or (type.optional and type.is_list):
        return f"an op returns `Tensor`, `Tensor?`, `Tensor[]`, `int`, `SymInt`, `float` or `bool`, not `{type}`"
    if not (type.alias or type.mutable):
        return None
    if not any(argument.type == type and type.alias for argument in schema.arguments):
        return f"a returned `{type}` must be one of the arguments, with the same type and a letter, as in `Tensor(a!)`"
    return None
