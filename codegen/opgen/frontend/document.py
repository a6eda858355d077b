"""A YAML file as nested text that knows where it stood. No scalar is ever given a meaning here."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from opgen.errors import SpecError
from opgen.expr.syntax import describe_lookalike
from opgen.model.source import Place

MAX_BYTES = 1 << 20
MAX_NESTING = 32
# Both count what aliases stand for.
MAX_NODES = 20_000
MAX_CHARACTERS = 1 << 20

QUOTE_IT = "an expression that starts with `*`, `[` or a quote must be quoted as a whole for YAML"
_TOO_DEEP = f"a spec may nest {MAX_NESTING} levels deep at most"
_VALUE_START = re.compile(r"\s*(?:- +)*(?:[\w., ]+: +)?")


@dataclass(frozen=True)
class SpecFile:
    path: Path
    name: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return re.split("[\n\x85\u2028\u2029]", self.text)

    def line(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def place(self, line: int, column: int) -> Place:
        """Lines and columns count from 0 here, as in PyYAML."""
        return Place(self.name, line + 1, column + 1, self.line(line))

    def refusal(self, line: int, column: int, message: str) -> SpecError:
        return SpecError([self.place(line, column).error(message)])


class Text(str):
    """A scalar."""

    file: SpecFile
    event: Any
    # A mistake in it has been reported, so any more would only repeat that.
    broken = False

    @classmethod
    def at(cls, file: SpecFile, event: Any, value: str = "") -> "Text":
        text = cls(value)
        text.file, text.event = file, event
        return text

    def place(self, offset: int = 0) -> Place:
        """Where the character at `offset` stands, found by pairing the text with its source, folds and quotes aside."""
        start, end = self.event.start_mark, self.event.end_mark
        line, column = start.line, start.column
        style = getattr(self.event, "style", None)
        if self and style in ("|", ">"):
            line, column = line + 1, 0
        elif self:
            properties = re.match(r"(?:[&!]\S*\s*)*", self.file.line(line)[column:])
            column += properties.end() if properties else 0
            if style:
                column += 1  # the opening quote
        source = (
            (number, index, char)
            for number in range(line, end.line + 1)
            for index, char in enumerate(self.file.line(number))
            if (number, index) >= (line, column)
        )
        found = line, column
        for wanted in re.sub(r"[ \t\n]", "", self[:offset]) + self[offset:].lstrip(" \t\n")[:1]:
            found = next(((number, index) for number, index, char in source if char == wanted), found)
        return self.file.place(*found)


class Items(list["Node"]):
    """A sequence."""

    start: Text


class Entries(dict[Text, "Node"]):
    """A mapping."""

    start: Text
    repeated: list[Text]


Node = Text | Items | Entries


def start_of(node: Node) -> Text:
    return node if isinstance(node, Text) else node.start


def read_file(path: Path, name: str) -> SpecFile:
    """Raises `SpecError`."""
    empty = SpecFile(path, name, "")
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise empty.refusal(0, 0, f"a spec may have {MAX_BYTES >> 20} MiB at most")
        return SpecFile(path, name, re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data))))
    except OSError as error:
        raise empty.refusal(0, 0, f"cannot read this file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        *before, line = error.object[: error.start].decode(error.encoding, "replace").split("\n")
        raise empty.refusal(len(before), len(line), "this is neither UTF-8 nor UTF-16; save it as UTF-8") from None


def parse(file: SpecFile) -> Node:
    """Raises `SpecError`."""
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(file.text):
        *before, line = file.text[: unprintable.start()].split("\n")
        raise file.refusal(len(before), len(line), f"YAML does not allow the character U+{ord(unprintable[0]):04X}")
    try:
        documents = list(_Composer(file, yaml.parse(file.text, yaml.CSafeLoader)).documents())
    except yaml.MarkedYAMLError as error:
        raise _explain(file, error) from None
    if not documents:
        raise file.refusal(0, 0, "this spec is empty; it needs `op`, `inputs` and `golden`")
    if len(documents) > 1:
        raise SpecError([start_of(documents[1]).place().error("a file holds one op; move this one to its own")])
    return documents[0]


@dataclass
class _Composer:
    """PyYAML's own composer has no limits."""

    file: SpecFile
    events: Iterator[Any]
    anchors: dict[str, tuple[Node, int, int]] = field(default_factory=dict)
    nodes: int = 0
    characters: int = 0

    def documents(self) -> Iterator[Node]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (document := self._node(event, 0)) != "":
                yield document

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refusal(event, f"there is no anchor `&{event.anchor}` above; {QUOTE_IT}")
            node, nodes, characters = self.anchors[event.anchor]
            self._count(event, nodes, characters)
            return node
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise self._refusal(event, "`!` starts a YAML tag, which a spec does not use; for a condition write `not`")
        if depth > MAX_NESTING:
            raise self._refusal(event, _TOO_DEEP)
        before = self.nodes, self.characters
        text = Text.at(self.file, event, getattr(event, "value", ""))
        self._count(event, 1, len(text))
        node = text if isinstance(event, yaml.ScalarEvent) else self._collection(event, text, depth)
        if event.anchor:
            self.anchors[event.anchor] = node, self.nodes - before[0], self.characters - before[1]
        return node

    def _collection(self, event: Any, start: Text, depth: int) -> Items | Entries:
        items = Items()
        items.start = start
        while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
            items.append(self._node(inner, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return items
        entries = Entries()
        entries.start, entries.repeated = start, []
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, Text):
                raise self._refusal(key.start.event, "a key must be plain text")
            if key in entries:
                entries.repeated.append(key)
            entries.setdefault(key, value)
        return entries

    def _count(self, event: Any, nodes: int, characters: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if self.nodes > MAX_NODES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_NODES} values" if self.nodes > MAX_NODES else f"{MAX_CHARACTERS} characters"
            raise self._refusal(event, f"a spec may have {limit} at most, with its aliases expanded")

    def _refusal(self, event: Any, message: str) -> SpecError:
        return self.file.refusal(event.start_mark.line, event.start_mark.column, message)


def _explain(file: SpecFile, error: yaml.MarkedYAMLError) -> SpecError:
    """YAML's complaint, in terms of what was probably typed."""
    assert error.problem_mark
    line, column = error.problem_mark.line, error.problem_mark.column
    text = file.line(line)
    if "nesting depth" in str(error.problem):
        return file.refusal(line, column, _TOO_DEEP)
    if tab := re.match(r"( *)\t", text):
        return file.refusal(line, len(tab[1]), "YAML does not indent with tabs; use spaces")
    if text.startswith("```"):
        return file.refusal(line, 0, "this is a Markdown fence, not YAML; remove the line")
    # A line with a full-width colon or space is no mapping entry, which YAML notices only on a later line.
    opened = error.context_mark.line if error.context_mark else line
    for number in (line, opened, *range(line - 1, max(line - 4, -1), -1)):
        key = re.match(r"[ -]*[\w.]*:?([^\w\x00-\x7f])", file.line(number), re.ASCII)
        if key and (advice := describe_lookalike(key[1])):
            return file.refusal(number, key.start(1), advice)
    if error.context and "flow" in error.context:
        for index, char in enumerate(file.line(opened).partition(" #")[0]):
            if advice := describe_lookalike(char):
                return file.refusal(opened, index, advice)
        if bracket := re.search(r"\w(\[)", text[: column + 1]):
            return file.refusal(line, bracket.start(1), "inside `{ }` or `[ ]`, quote a value that holds brackets")
    value = _VALUE_START.match(text)
    assert value
    if text[value.end() : value.end() + 1] in ("*", "[", "'", '"') and column >= value.end():
        return file.refusal(line, value.end(), f"this is not valid YAML: {QUOTE_IT}")
    if "mapping values are not allowed" in str(error.problem):
        advice = "check the indentation, and quote text that holds `: `, or write it under `|`"
        return file.refusal(line, column, f"YAML takes this `:` for the start of a mapping; {advice}")
    context = f" {error.context} that starts on line {opened + 1}" if error.context else ""
    return file.refusal(line, column, f"this is not valid YAML: {error.problem}{context}")
