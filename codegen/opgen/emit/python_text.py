"""How types and a spec's text are spelled in generated Python."""

from collections.abc import Sequence

from opgen.emit.formatting import LINE_LENGTH
from opgen.expr.types import Type

_NAMES = {"Scalar": "int | float", "dtype": "torch.dtype", "format": "int", "object": "object", "nothing": "int"}


def annotation(type: Type, sequence: str = "list") -> str:
    """Expects `Tensor` and `torch` to be imported."""
    if type.is_optional:
        return f"{annotation(type.item, sequence)} | None"
    if type.is_list:
        return f"{sequence}[{annotation(type.item, sequence)}]"
    return _NAMES.get(type.kind, type.kind)


def bracketed(items: Sequence[str], opening: str, closing: str, indent: str = "") -> str:
    """A call or a `def`, laid out as by black, which goes twice over a file in which it changes anything."""
    joined, inner = ", ".join(items), f"{indent}    "
    if len(indent + opening + joined + closing) <= LINE_LENGTH or len(items) < 2:
        return opening + joined + closing
    lines = [joined] if len(inner + joined) <= LINE_LENGTH else [f"{item}," for item in items]
    return "\n".join([opening, *(inner + line for line in lines), indent + closing])


def docstring_text(text: str) -> str:
    """`text`, for between triple double quotes."""
    chars = (char if char == "\n" or (char.isprintable() and char != "\\") else ascii(char)[1:-1] for char in text)
    escaped = "".join(chars).replace('"""', '\\"\\"\\"')
    return escaped + " " * escaped.endswith('"')


def string_literal(text: str) -> str:
    """In the quotes that need fewer escapes, as black has it."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    # `repr` of a single character never escapes a quote.
    escaped = "".join(repr(char)[1:-1] for char in text).replace(quote, f"\\{quote}")
    return f"{quote}{escaped}{quote}"
