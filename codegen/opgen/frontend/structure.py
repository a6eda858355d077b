"""Holds a document to the shapes in `keys.py`, so that the readers of its keys need not."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from opgen.errors import suggest
from opgen.expr.syntax import describe_lookalike
from opgen.frontend.document import QUOTE_IT, Entries, Items, Node, Text, start_of
from opgen.frontend.keys import EXPRESSION, SPEC, ListOf, MapOf, OneOf, Record, Shape, Value
from opgen.frontend.report import Report, unknown

# A checked document: each key holds what `keys.py` says, as `Text`, `list` and `dict` with `Text` keys.
Tree = dict[str, Any]

_NODE_FOR = {Value: Text, ListOf: Items, MapOf: Entries, Record: Entries}
_CALLED = {Text: "text", Items: "a list", Entries: "a mapping"}


def conform(document: Node, report: Report) -> Tree:
    """The document, with something harmless in place of each part that has the wrong shape."""
    tree: Tree = _conform(document, SPEC, report)
    return tree


def as_list(value: Any) -> list[Any]:
    """What a key holds that takes one item or several."""
    return value if isinstance(value, list) else [value]


def key_of(mapping: Iterable[str], name: str) -> Text:
    """The key itself, which knows its place."""
    return next(key for key in mapping if key == name and isinstance(key, Text))


def _conform(node: Node, shape: Shape, report: Report) -> Any:
    options = shape.options if isinstance(shape, OneOf) else (shape,)
    word = shape.word if isinstance(shape, OneOf) else None
    if word and isinstance(node, Text) and node.strip() == word:
        return Text.at(node.file, node.event, word)
    if isinstance(node, Text) and re.match(r"TODO\b", node):
        report.error(node, f"this is still to be written: {node.strip().splitlines()[0]}")
        return _stand_in(node, options[0])
    if node == "" and not any(isinstance(option, Value) for option in options):
        return _stand_in(node, next((option for option in options if isinstance(option, ListOf)), options[0]))
    match next((option for option in options if isinstance(node, _NODE_FOR[type(option)])), None), node:
        case Value(), _:
            return node
        case ListOf(item=item), Items():
            items = Items(_conform(member, item, report) for member in node)
            items.start = node.start
            return items
        case MapOf() | Record() as mapping, Entries():
            return _entries(node, mapping, report)
    _refuse_shape(node, options, word, report)
    return _stand_in(node, options[0])


def _entries(node: Entries, shape: MapOf | Record, report: Report) -> Entries:
    entries = Entries()
    entries.start = node.start
    for key in node.repeated:
        report.error(key, f"the key `{key}` is repeated; it first stands on line {key_of(node, key).place().line}")
    for key, value in node.items():
        if key == "<<":
            report.error(key, "a spec has no `<<` merges; use `like`, or an alias for a whole value")
        elif isinstance(shape, MapOf):
            entries[key] = _conform(value, shape.value, report)
        elif key in shape.keys:
            entries[key] = _conform(value, shape.keys[key].shape, report)
        else:
            report.add(unknown("key", key, list(shape.keys)))
            # Going on as if the nearest key had been written finds the mistakes below it too.
            for meant in difflib.get_close_matches(key.lower(), shape.keys.keys() - node.keys(), n=1, cutoff=0.75):
                entries[Text.at(key.file, key.event, meant)] = _conform(value, shape.keys[meant].shape, report)
    if isinstance(shape, Record):
        for name, wanted in shape.keys.items():
            if wanted.required and name not in entries and (name == "op" or "like" not in entries):
                report.error(node, f"the key `{name}` is missing: {wanted.holds}")
                entries[Text.at(node.start.file, node.start.event, name)] = _stand_in(node, wanted.shape)
    return entries


def _refuse_shape(node: Node, options: tuple[Shape, ...], word: str | None, report: Report) -> None:
    if isinstance(node, Text):
        for offset, char in enumerate(node):
            if advice := describe_lookalike(char):
                return report.error(node, advice, offset)
    wanted = " or ".join(
        option.what if isinstance(option, Value) else _CALLED[_NODE_FOR[type(option)]] for option in options
    )
    hint = ""
    if isinstance(node, Items) and EXPRESSION in options:
        hint = f"; {QUOTE_IT}"
    elif isinstance(node, Entries) and isinstance(options[0], Value):
        hint = "; quote text that holds `: `, or write it under `|`"
    elif isinstance(node, Text) and isinstance(options[0], ListOf):
        hint = "; start each item on a line of its own, with `- `"
    elif isinstance(node, Text) and re.match(r"[\w.]+:\S", node):
        hint = "; put a space after the `:`"
    elif isinstance(node, Text) and word:
        hint = suggest(node, [word])
    return report.error(node, f"expected {wanted}, not {_CALLED[type(node)]}{hint}")


def _stand_in(node: Node, shape: Shape) -> Node:
    start = Text.at(start_of(node).file, start_of(node).event)
    start.broken = node != "" or isinstance(shape, Value)
    if isinstance(shape, Value | OneOf):
        return start
    empty = Items() if isinstance(shape, ListOf) else Entries()
    empty.start = start
    return empty
