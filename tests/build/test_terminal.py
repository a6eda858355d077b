import io

import pytest

from opgen import terminal
from opgen.errors import Diagnostic


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(monkeypatch, diagnostic, stream):
    monkeypatch.setattr("sys.stderr", stream)
    terminal.print_diagnostic(diagnostic)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("source", "column", "shown", "cells"),
    [
        ("x: T[B, Q]", 9, "x: T[B, Q]", 8),
        ("doc: 你好，x", 9, "doc: 你好，x", 11),
        ("e\u0301: x", 5, "e\u0301: x", 3),
        ("\tx: T", 2, "    x: T", 4),
        ("a\x1b[2Jb\r\n", 6, "a?[2Jb", 5),
        ("x:", 4, "x:", 3),
        ("a" * 500 + "X" + "b" * 500, 501, "..." + "a" * 120 + "X" + "b" * 119 + "...", 123),
    ],
    ids=["plain", "wide", "combining", "tab", "control", "past the end", "long"],
)
def test_the_caret_stands_under_its_column(monkeypatch, source, column, shown, cells):
    text = printed(monkeypatch, Diagnostic("specs/a.yaml", 3, column, "wrong", source), io.StringIO())
    assert text == f"specs/a.yaml:3:{column}: error: wrong\n    {shown}\n    {' ' * cells}^\n"


@pytest.mark.parametrize(
    ("stream", "variables", "coloured"),
    [
        (Terminal, {}, True),
        (Terminal, {"NO_COLOR": ""}, True),
        (Terminal, {"NO_COLOR": "1"}, False),
        (Terminal, {"TERM": "dumb"}, False),
        (io.StringIO, {}, False),
    ],
)
def test_colour_is_for_terminals_that_want_it(monkeypatch, stream, variables, coloured):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"TERM": "xterm", **variables}.items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in printed(monkeypatch, Diagnostic("a.yaml", 1, 1, "wrong", "x"), stream())) == coloured


def test_a_table_lines_up_under_wide_characters(capsys):
    terminal.print_table(["op", "n"], [["算子", "1"], ["abcde", "2"]])
    assert capsys.readouterr().out == "op     n\n算子   1\nabcde  2\n"
