"""An op's pytest file: its tables of cases, and the tests that hand them to `opgen.testing`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from opgen.cases import Call, RefusedCall, choose_suite
from opgen.emit.formatting import LINE_LENGTH
from opgen.spec.model import Op
from opgen.testing.table import write_value

_INDENT = " " * 4


def test_files(op: Op, package: str, env: jinja2.Environment) -> dict[str, str]:
    suite = choose_suite(op)
    text = env.get_template("tests/test_op.py.j2").render(
        op=op,
        name=_literal(op.name),
        cases=[_case("Case", call) for call in suite.calls] + [_case("Large", call) for call in suite.large],
        refused=[_refused(op, call) for call in suite.refused],
        chips=_literal(op.socs) if any(call.socs == op.socs for call in suite.refused) else None,
        has_large=bool(suite.large),
        has_new_outputs=any(not output.argument for output in op.outputs),
    )
    return {f"tests/test_{op.stem}.py": text}


def shared_test_files(ops: Sequence[Op], package: str, env: jinja2.Environment) -> dict[str, str]:
    return {"tests/conftest.py": env.get_template("tests/conftest.py.j2").render(package=package)}


@dataclass(frozen=True)
class _Brackets:
    """Python that black may split: a call or a list. The tables are laid out here, since black is slow."""

    opening: str
    items: Sequence["_Brackets | str"]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"

    def lines(self, indent: str) -> str:
        if _fits(line := f"{indent}{self},") or not self.items:
            return line
        inner = indent + _INDENT
        body = inner + ", ".join(map(str, self.items))
        if self.closing != ")" or not _fits(body):
            body = "\n".join(f"{inner}{item}," if isinstance(item, str) else item.lines(inner) for item in self.items)
        return f"{indent}{self.opening}\n{body}\n{indent}{self.closing},"


def _fits(line: str) -> bool:
    # Any other character may be two columns wide, and black keeps a row that is split more than it need be.
    return 2 * len(line) - len(line.encode("ascii", "ignore")) <= LINE_LENGTH


def _case(kind: str, call: Call) -> str:
    return _Brackets(f"{kind}(", [_literal(call.id), *_arguments(call.arguments, call.layouts)], ")").lines(_INDENT)


def _refused(op: Op, call: RefusedCall) -> str:
    chips = [] if call.socs is None else ["CHIPS" if call.socs == op.socs else _literal(call.socs)]
    items = [_literal(call.id), _literal(call.mentions), *chips, *_arguments(call.arguments, {})]
    return _Brackets("Refused(", items, ")").lines(_INDENT)


def _arguments(arguments: Mapping[str, Any], layouts: Mapping[str, Any]) -> list[_Brackets | str]:
    return [_literal(write_value(value, layouts.get(name)), f"{name}=") for name, value in arguments.items()]


def _literal(value: Any, prefix: str = "") -> _Brackets | str:
    if isinstance(value, list | tuple):
        return _Brackets(f"{prefix}[", [_literal(item) for item in value], "]")
    if isinstance(value, str):
        return prefix + _string(value)
    if isinstance(value, float):
        return prefix + (repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")')
    return f"{prefix}{value}"


def _string(text: str) -> str:
    """In the quotes that need fewer escapes, as black has it."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = (f"\\{char}" if char == quote else char if char in "'\"" else repr(char)[1:-1] for char in text)
    return f"{quote}{''.join(escaped)}{quote}"
