"""Makes a spec that still has `TODO` marks loadable, so that its launches can be checked. It is never built."""

import re
from contextlib import suppress

from opgen.expr.syntax import TextError
from opgen.frontend.document import Entries, Node, Text
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import Schema

# A `let`, which gives a list among the outputs its length.
_SIZES = "unfinished_i"


def is_mark(node: Node) -> bool:
    return isinstance(node, Text) and bool(re.match(r"TODO\b", node))


def fill_marks(document: Node) -> frozenset[str] | None:
    """Put placeholders into a draft, and return the tensors whose types are now made up. None if it is no draft."""
    if isinstance(document, Entries) and _has_mark(document):
        op = next((value for key, value in document.items() if key == "op"), None)
        if isinstance(op, Text):
            with suppress(TextError):
                return _Filler(document, parse_schema(op)).fill()
    return None


def _has_mark(node: Node) -> bool:
    if isinstance(node, Text):
        return is_mark(node)
    return any(map(_has_mark, node.values() if isinstance(node, Entries) else node))


class _Filler:
    def __init__(self, document: Entries, schema: Schema) -> None:
        self._document, self._schema = document, schema

    def fill(self) -> frozenset[str]:
        document = self._document
        marked = {str(key) for key, value in document.items() if _has_mark(value)}
        dropped = {"backward", *marked} - {"inputs", "outputs"}
        if marked & {"dtypes", "let"}:
            dropped |= {"dtypes", "requires", "tolerance", "formats", "tests"}
        if "let" in marked:
            dropped |= {"npu", "golden", "baseline"}
        for key in dropped:
            document.pop(self._text(key), None)
        if "golden" in dropped:
            document[self._text("golden")] = self._text("return None")

        all_types = bool(marked & {"dtypes", "let"})
        inputs, outputs = self._section("inputs"), self._section("outputs")
        made_up = [name for types in (inputs, outputs) for name, type in types.items() if all_types or is_mark(type)]
        lists = {argument.name for argument in self._schema.arguments if argument.type.is_list}
        new = [result for result in self._schema.returns if not result.type.mutable]
        numbers: set[str] = set()
        if len(new) == len(outputs):
            numbers |= {name for name, result in zip(outputs, new, strict=True) if not result.type.is_tensor}
            lists |= {name for name, result in zip(outputs, new, strict=True) if result.type.is_list}
        for name in made_up:
            if name in inputs:
                inputs[name] = self._text("list[float32[*_]]" if name in lists else "float32[*_]")
            elif name in lists:
                outputs[name] = self._text(f"list[float32[{_SIZES}]]")
                document[self._text("let")] = lets = self._section("let")
                lets[self._text(_SIZES)] = self._text("[2]")
            else:
                outputs[name] = self._text("float32[()]" if name in numbers else "float32[2]")
        return frozenset(map(str, made_up))

    def _section(self, key: str) -> Entries:
        section = self._document.get(self._text(key))
        if not isinstance(section, Entries):
            section = Entries()
            section.start, section.repeated = self._document.start, []
        return section

    def _text(self, value: str) -> Text:
        return Text.at(self._document.start.file, self._document.start.event, value)
