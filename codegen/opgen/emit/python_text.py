"""How types and a spec's text are spelled in generated Python."""

from opgen.expr.types import Type

_NAMES = {"Scalar": "int | float", "dtype": "torch.dtype", "format": "int", "object": "object", "nothing": "int"}


def annotation(type: Type, sequence: str = "list") -> str:
    """Expects `Tensor` and `torch` to be imported."""
    if type.is_optional:
        return f"{annotation(type.item, sequence)} | None"
    if type.is_list:
        return f"{sequence}[{annotation(type.item, sequence)}]"
    return _NAMES.get(type.kind, type.kind)


def docstring_text(text: str) -> str:
    """`text`, for between triple double quotes."""
    chars = (char if char == "\n" or (char.isprintable() and char != "\\") else ascii(char)[1:-1] for char in text)
    escaped = "".join(chars).replace('"""', '\\"\\"\\"')
    return escaped + " " * escaped.endswith('"')
