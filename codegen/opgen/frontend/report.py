"""Collects the mistakes in a spec, so that one run shows them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from opgen.errors import Diagnostic, suggest
from opgen.expr.syntax import TextError, describe_lookalike
from opgen.frontend.document import Node, Text, start_of


def mistake(node: Node, message: str, offset: int = 0) -> TextError:
    return TextError(message, start_of(node), offset)


def unknown(what: str, name: Text, known: list[str], offset: int = 0, spelling: str | None = None) -> TextError:
    """`name`, or the `spelling` at `offset` in it, is not one of `known`."""
    spelling = name if spelling is None else spelling
    for index, char in enumerate(spelling):
        if advice := describe_lookalike(char):
            return mistake(name, advice, offset + index)
    choices = ""
    if len(known) == 1:
        choices = f"; expected {known[0]}"
    elif 1 < len(known) <= 10:
        choices = f"; expected one of {', '.join(known)}"
    return mistake(name, f"unknown {what} `{spelling}`{suggest(spelling, known) or choices}", offset)


class Report:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.failures = 0

    def add(self, error: TextError) -> None:
        """An error without a message, or in a broken text, follows from one that is here already."""
        assert isinstance(error.source, Text)
        self.failures += 1
        if error.message and not error.source.broken:
            self.diagnostics.append(error.source.place(error.offset).error(error.message))

    def error(self, node: Node, message: str, offset: int = 0) -> None:
        self.add(mistake(node, message, offset))

    def warn(self, node: Node, message: str) -> None:
        self.diagnostics.append(start_of(node).place().warning(message))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note the block's mistake, and go on after it."""
        try:
            yield
        except TextError as error:
            self.add(error)
