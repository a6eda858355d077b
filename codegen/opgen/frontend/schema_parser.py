"""Reads a PyTorch schema, with the place of each mistake."""

import re
from dataclasses import dataclass, replace
from typing import Any

from opgen.ascend import DTYPE_BY_CODE, DTYPES, find_dtype
from opgen.errors import suggest
from opgen.expr.syntax import TextError, describe_lookalike
from opgen.expr.values import DTypeCode
from opgen.model.schema import BASE_TYPES, Argument, Default, Schema, SchemaType

# The dispatcher has these too. They parse, so that a message can say that opgen does not.
OTHER_TYPES = ("QScheme", "Storage", "Stream", "SymBool", "SymFloat", "complex")
MAX_LIST_LENGTH = 64

_TOKEN = re.compile(
    r"""\s*(?:
    (?P<name>[A-Za-z_][A-Za-z0-9_]*)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<mark>->|::|[-()\[\],.*=!?])
    | (?P<other>\S)
    | (?P<end>\Z))""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "t": "\t", "v": "\v", "\\": "\\", '"': '"', "'": "'"}
_CONSTANTS = {"True": True, "False": False, "true": True, "false": False, "None": None}
_NAMED_NUMBERS = {"Mean": 1, "strided": 0, "contiguous_format": 0}
_LISTS_WITH_DEFAULTS = ("int", "SymInt", "float", "bool")
_TYPED_FOR = {"double": "float", "int64_t": "int", "long": "int", "string": "str", "dtype": "ScalarType"}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    offset: int


def parse_schema(source: str) -> Schema:
    """Raises `TextError`."""
    return _Parser(source).schema()


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._matches = _TOKEN.finditer(source)
        self._next = _Token("start", "", 0)
        self._advance()

    def schema(self) -> Schema:
        name = self._name("the op's name")
        if self._next.text == "::":
            raise self._error(name, "write the schema without a namespace; `package` under [tool.opgen] gives it")
        overload = self._name("an overload's name").text if self._take(".") else ""
        arguments = self._arguments()
        self._expect("->", "`->` and what the op returns")
        returns = self._returns()
        if self._next.kind != "end":
            raise self._unexpected("the end of the schema; several results go in brackets")
        return Schema(name.text, overload, arguments, returns)

    def _arguments(self) -> tuple[Argument, ...]:
        self._expect("(", "`(`")
        arguments: list[Argument] = []
        keyword_only = False
        while self._next.text != ")" or arguments or keyword_only:
            if not keyword_only and self._take("*"):
                keyword_only = True
            else:
                type = self._type()
                name = self._name("the argument's name")
                default = self._default(type) if self._take("=") else None
                if not (default or keyword_only) and any(argument.default for argument in arguments):
                    raise self._error(name, f"`{name.text}` needs a default, as an argument before it has one")
                arguments.append(Argument(name.text, type, default, keyword_only, name.offset))
            if not self._take(","):
                break
        self._expect(")", "`,` or `)`")
        return tuple(arguments)

    def _returns(self) -> tuple[Argument, ...]:
        if not self._take("("):
            return (self._return(),)
        returns = [] if self._next.text == ")" else [self._return()]
        while self._take(","):
            returns.append(self._return())
        self._expect(")", "`,` or `)`")
        return tuple(returns)

    def _return(self) -> Argument:
        offset, type = self._next.offset, self._type()
        return Argument(self._advance().text if self._next.kind == "name" else "", type, offset=offset)

    def _type(self) -> SchemaType:
        base = self._name("a type")
        if base.text not in BASE_TYPES and base.text not in OTHER_TYPES:
            hint = suggest(_TYPED_FOR.get(base.text, base.text), BASE_TYPES)
            raise self._error(base, f"unknown type `{base.text}`{hint or '; each argument is a type and then a name'}")
        type = self._annotated(SchemaType(base.text))
        optional = self._take("?")
        if not self._take("["):
            return replace(type, optional=optional)
        length = None
        if self._next.kind == "number":
            token = self._advance()
            if not re.fullmatch(r"\d{1,2}", token.text) or not 0 < (length := int(token.text)) <= MAX_LIST_LENGTH:
                raise self._error(token, f"a list's fixed length is a whole number from 1 to {MAX_LIST_LENGTH}")
        self._expect("]", "`]`")
        type = self._annotated(replace(type, is_list=True, length=length, optional_items=optional))
        return replace(type, optional=self._take("?"))

    def _annotated(self, type: SchemaType) -> SchemaType:
        if self._take("("):
            type = replace(type, alias=self._name("an alias set, as in `Tensor(a!)`").text, mutable=self._take("!"))
            self._expect(")", "`)`")
            return type
        return replace(type, mutable=True) if self._take("!") else type

    def _default(self, type: SchemaType) -> Default:
        start = self._next
        if type.is_list and self._take("["):
            if type.optional or type.base not in _LISTS_WITH_DEFAULTS:
                raise self._error(start, f"torch takes no list as the default of `{type}`")
            items = [] if self._next.text == "]" else [self._constant(type)]
            while self._take(","):
                items.append(self._constant(type))
            self._expect("]", "`,` or `]`")
            if any(item.value is None for item in items):
                raise self._error(start, "a default list cannot hold None")
            return Default([item.value for item in items], f"[{', '.join(item.text for item in items)}]")
        default = self._constant(type)
        if default.value is None and not type.optional:
            raise self._error(start, f"only an optional can be None; write `{type}?`")
        if default.value is None or not type.is_list:
            return default
        if type.optional:
            raise self._error(start, f"the default of `{type}` can only be None")
        if not type.length or BASE_TYPES.get(type.base) != BASE_TYPES["int"]:
            raise self._error(start, f"the default of `{type}` is a list, as in `[{default.text}]`")
        return Default([default.value] * type.length, default.text)

    def _constant(self, type: SchemaType) -> Default:
        start = self._next
        if type.base == "str" and start.kind == "name" and start.text != "None":
            raise self._error(start, f'a string needs quotes: write `"{start.text}"`')
        value = self._literal()
        match type.base, value:
            case (_, None) | ("bool" | "SymBool" | "Scalar", bool()):
                return Default(value, str(value))
            case ("str", str()) | ("Device", "cpu" | "meta"):
                return Default(value, _quote(value))
            case _, bool():
                pass
            case "ScalarType", int() if value in DTYPE_BY_CODE:
                return Default(DTYPE_BY_CODE[value], DTYPE_BY_CODE[value])
            case "int", DTypeCode():
                return Default(value, str(int(value)))
            case ("int" | "SymInt" | "DeviceIndex" | "Scalar" | "Layout" | "MemoryFormat", int()) | ("Scalar", float()):
                return Default(value, repr(value))
            case "float" | "SymFloat", int() | float():
                return Default(float(value), repr(float(value)))
        raise self._error(start, f"this default does not fit the type `{type}`")

    def _literal(self) -> Any:
        sign = "-" if self._take("-") else ""
        token = self._next
        if token.kind == "number":
            self._advance()
            if token.text.isdigit() and len(token.text) < 40 and -(2**63) <= int(sign + token.text) < 2**63:
                return int(sign + token.text)
            # torch reads a float with `std::stod`, which refuses what is not a normal double.
            number = float(sign + token.text)
            if token.text.isdigit() or not (number == 0 or 2.3e-308 < abs(number) < float("inf")):
                raise self._error(token, "this number is out of range")
            return number
        if sign:
            raise self._unexpected("a number")
        if token.kind == "string":
            return self._string(self._advance())
        name = self._name("a default value").text
        if name == "torch" and self._take("."):
            name = self._name("a dtype").text
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _NAMED_NUMBERS:
            return _NAMED_NUMBERS[name]
        if dtype := find_dtype(name):
            return DTypeCode(DTYPES[dtype].code)
        raise self._error(token, f"unknown value `{name}`{suggest(name, _CONSTANTS)}")

    def _string(self, token: _Token) -> str:
        def unescape(match: re.Match[str]) -> str:
            if match[1] in _ESCAPES:
                return _ESCAPES[match[1]]
            if len(match[1]) == 3:
                return chr(int(match[1], 8))
            message = f"unknown escape `{match[0]}`; a backslash is written `\\\\`"
            raise TextError(message, self._source, token.offset + 1 + match.start())

        text = re.sub(r"\\([01][0-7]{2}|.)", unescape, token.text[1:-1], flags=re.DOTALL)
        if "\0" in text:
            raise self._error(token, "a string cannot hold NUL")
        return text

    def _advance(self) -> _Token:
        token = self._next
        if token.kind != "end":
            match = next(self._matches)
            kind = str(match.lastgroup)
            self._next = _Token(kind, match[kind], match.start(kind))
        return token

    def _take(self, mark: str) -> bool:
        return self._next.text == mark and bool(self._advance())

    def _expect(self, mark: str, what: str) -> None:
        if not self._take(mark):
            raise self._unexpected(what)

    def _name(self, what: str) -> _Token:
        if self._next.kind != "name":
            raise self._unexpected(what)
        return self._advance()

    def _unexpected(self, what: str) -> TextError:
        token = self._next
        if token.kind == "other" and (advice := describe_lookalike(token.text)):
            return self._error(token, advice)
        if token.text in ("'", '"'):
            return self._error(token, "this string is never closed")
        return self._error(
            token, f"expected {what}, " + (f"not `{token.text}`" if token.text else "but the schema ends")
        )

    def _error(self, token: _Token, message: str) -> TextError:
        return TextError(message, self._source, token.offset)


def _quote(text: str) -> str:
    """A string as torch's schema parser reads it, which knows no `\\x` or `\\r`."""
    letters = {char: f"\\{letter}" for letter, char in _ESCAPES.items() if letter != "'"}
    escaped = (letters.get(char, f"\\{ord(char):03o}" if char < " " or char == "\x7f" else char) for char in text)
    return f'"{"".join(escaped)}"'
