"""As much of C++ as CANN's headers and op definitions need: tokens, macros and brackets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

MAX_TOKENS = 2_000_000
MAX_NESTING = 64

_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<directive> ^[ \t]*\# (?: \\\r?\n | /\*.*?\*/ | [^\n] )* )
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
    | \.?\d(?:[eE][+-]|[\w.])* | [A-Za-z_]\w*(?:::[A-Za-z_]\w*)* | -> | \#\# | [^\s\\]
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)", re.DOTALL)
_DEFINE = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


class UnreadableError(Exception):
    """A file says something in a way that only a compiler could follow."""

    def __init__(self, message: str, line: int, file: str = "") -> None:
        super().__init__(message)
        self.line, self.file = line, file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Gives the block's `UnreadableError` its file."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(str(error), error.line, str(path)) from None


@dataclass(frozen=True)
class Node:
    """A token, or an opening bracket with all up to its closing one. `ge::DT_FLOAT` is one token."""

    text: str
    line: int
    items: tuple["Node", ...] = ()

    @property
    def name(self) -> str:
        """Without its namespaces."""
        return self.text.rpartition("::")[2]

    @property
    def is_name(self) -> bool:
        return self.name.isidentifier()


def read_text(path: Path) -> str:
    # Only comments are not ASCII, and some of those are GBK.
    return path.read_text(encoding="utf-8-sig", errors="replace")


def parse(path: Path, *, follow_includes: bool) -> tuple[Node, ...]:
    """Of each `#if`, the first branch counts, but for `#if 0`. Raises `UnreadableError`."""
    return _nest(_Preprocessor(follow_includes).tokens(path))


def split(nodes: Sequence[Node], separator: str) -> list[list[Node]]:
    """The parts between separators, without empty ones."""
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node.text == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def flatten(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield Node(node.text, node.line)
        if node.text in _CLOSING:
            yield from flatten(node.items)
            yield Node(_CLOSING[node.text], node.line)


def _lex(text: str) -> Iterator[Node]:
    line, position = 1, 0
    for match in _TOKEN.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if not match["comment"]:
            yield Node(match[0], line)


def _nest(tokens: Iterator[Node]) -> tuple[Node, ...]:
    opened: list[tuple[Node, list[Node]]] = []
    items: list[Node] = []
    for token in tokens:
        if token.text in _CLOSING:
            if len(opened) == MAX_NESTING:
                raise UnreadableError(f"brackets may nest {MAX_NESTING} levels deep at most", token.line)
            opened.append((token, items))
            items = []
        elif token.text in _CLOSING.values():
            if not opened or _CLOSING[opened[-1][0].text] != token.text:
                raise UnreadableError(f"this `{token.text}` closes no bracket", token.line)
            bracket, outer = opened.pop()
            outer.append(replace(bracket, items=tuple(items)))
            items = outer
        else:
            items.append(token)
    if opened:
        raise UnreadableError(f"this `{opened[-1][0].text}` is never closed", opened[-1][0].line)
    return tuple(items)


@dataclass(frozen=True)
class _Macro:
    # None if it takes no parentheses.
    parameters: list[str] | None
    body: list[Node]


class _Preprocessor:
    def __init__(self, follow_includes: bool) -> None:
        self._follow_includes = follow_includes
        self._macros: dict[str, _Macro] = {}
        self._included: set[Path] = set()
        self._count = 0

    def tokens(self, path: Path) -> Iterator[Node]:
        self._included.add(path.resolve())
        return self._expanded(self._without_directives(path), ())

    def _without_directives(self, path: Path) -> Iterator[Node]:
        # For each open `#if`: whether this branch counts, and whether one has.
        branches: list[tuple[bool, bool]] = []
        for token in _lex(read_text(path)):
            directive = _DIRECTIVE.match(token.text)
            word, rest = directive.groups() if directive else ("", "")
            if word in ("if", "ifdef", "ifndef"):
                counts = not re.match(r"0\b", rest)
                branches.append((counts, counts))
            elif word in ("else", "elif") and branches:
                branches[-1] = (not branches[-1][1], True)
            elif word == "endif":
                del branches[-1:]
            elif not all(counts for counts, _ in branches):
                continue
            elif not directive:
                yield token
            elif word == "define" and (define := _DEFINE.match(rest)):
                name, parameters, body = define.groups()
                names = None if parameters is None else re.findall(r"\w+", parameters)
                self._macros[name] = _Macro(names, list(_lex(f"; {body}"))[1:])  # a first `#` is no directive
            elif word == "include" and self._follow_includes and (quoted := re.match(r'"([^"\0]+)"', rest)):
                yield from self._include((path.parent / quoted[1]).resolve(), token.line)

    def _include(self, path: Path, line: int) -> Iterator[Node]:
        if path.is_file() and path not in self._included:
            self._included.add(path)
            yield from (Node(token.text, line) for token in self._without_directives(path))

    def _expanded(self, tokens: Iterator[Node], inside: tuple[str, ...]) -> Iterator[Node]:
        for token in tokens:
            self._count += 1
            if self._count > MAX_TOKENS or len(inside) > MAX_NESTING:
                raise UnreadableError("with its macros expanded, this file is too large", token.line)
            macro = self._macros.get(token.text)
            if macro is None or token.text in inside:
                yield token
                continue
            arguments = {}
            if macro.parameters is not None:
                following = next(tokens, Node("", token.line))
                if following.text != "(":
                    yield from (token, following)
                    continue
                arguments = dict(zip(macro.parameters, _macro_arguments(tokens), strict=False))
            body = (Node(text, token.line) for text in _substituted(macro.body, arguments))
            yield from self._expanded(body, (*inside, token.text))


def _macro_arguments(tokens: Iterator[Node]) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    depth = 1
    for token in tokens:
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if depth == 0:
            break
        if depth == 1 and token.text == ",":
            arguments.append([])
        else:
            arguments[-1].append(token.text)
    return arguments


def _substituted(body: Sequence[Node], arguments: dict[str, list[str]]) -> list[str]:
    texts: list[str] = []
    for token in body:
        value = arguments.get(token.text, [token.text])
        if texts[-1:] == ["#"]:
            texts[-1] = f'"{"".join(value)}"'
        elif texts[-1:] == ["##"]:
            texts[-2:] = ["".join([*texts[-2:-1], *value])]
        else:
            texts += value
    return texts
