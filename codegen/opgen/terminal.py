"""How messages look: colour, diagnostics with their carets, diffs and tables."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TextIO

from opgen.errors import Diagnostic

_CODES = {"bold": "1", "error": "1;31", "warning": "1;33", "note": "1;36", "red": "31", "green": "32", "cyan": "36"}
_DIFF_STYLES = {"-": "red", "+": "green", "@": "cyan"}
# How much of a very long source line is shown on either side of the caret.
_CONTEXT = 120


def paint(text: str, style: str, stream: TextIO) -> str:
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if coloured else text


def print_error(message: str) -> None:
    print(f"{paint('error:', 'error', sys.stderr)} {message}", file=sys.stderr)


def print_diagnostic(diagnostic: Diagnostic) -> None:
    place = paint(f"{diagnostic.place}:", "bold", sys.stderr)
    severity = paint(f"{diagnostic.severity}:", diagnostic.severity, sys.stderr)
    lines = [f"{place} {severity} {_printable(diagnostic.message)}"]
    if diagnostic.source_line:
        source, at = diagnostic.source_line.rstrip("\r\n"), diagnostic.column - 1
        before, after = source[:at].ljust(at), source[at:]
        before = _printable(before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:])
        after = _printable(after if len(after) <= _CONTEXT else after[:_CONTEXT] + "...")
        lines += [f"    {before}{after}".rstrip(), "    " + " " * width(before) + paint("^", "green", sys.stderr)]
    print("\n".join(lines), file=sys.stderr)


def print_diff(lines: Iterable[str]) -> None:
    for line in lines:
        style = _DIFF_STYLES.get(line[:1])
        print(paint(_printable(line), style, sys.stdout) if style else _printable(line))


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(width, column)) for column in zip(heading, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        return "  ".join(cell + " " * (room - width(cell)) for cell, room in zip(cells, widths, strict=True)).rstrip()

    print(paint(line(heading), "bold", sys.stdout), *map(line, rows), sep="\n")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def width(text: str) -> int:
    """How many terminal cells a text takes."""
    visible = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in visible)


def _printable(text: str) -> str:
    """A file's control characters must not steer the terminal."""
    return "".join("?" if unicodedata.category(c) == "Cc" and c != "\n" else c for c in text.replace("\t", "    "))
