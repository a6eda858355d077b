"""An op's pytest file: its tables of cases, and the tests that hand them to `opgen.testing`."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import jinja2

from opgen.cases import Call, RefusedCall, Suite, choose_suite
from opgen.cases.table import write_value
from opgen.emit.formatting import LINE_LENGTH
from opgen.emit.python_text import string_literal
from opgen.expr.values import TensorInfo
from opgen.model.op import Op

# A longer string is written in several pieces, so that a row can break inside it.
_STRING_WRAPPER = textwrap.TextWrapper(100, drop_whitespace=False, replace_whitespace=False, expand_tabs=False)


@lru_cache(maxsize=8)
def suite_of(op: Op) -> Suite:
    """A build asks twice: for the table, and for the suite's warnings."""
    return choose_suite(op)


def test_source(op: Op, package: str, env: jinja2.Environment) -> str:
    suite = suite_of(op)
    chips = _usual_chips(op, suite.refused)
    return env.get_template("tests/test_op.py.j2").render(
        op=op,
        name=string_literal(op.name),
        gaps=[textwrap.wrap(gap, LINE_LENGTH - len("#   ")) for gap in suite.gaps],
        cases=[_case("Case", call) for call in suite.calls] + [_case("Large", call) for call in suite.large],
        refused=[_refused(call, chips) for call in suite.refused],
        chips=" ".join(_words(chips)) if chips else None,
        has_large=bool(suite.large),
        has_new_outputs=any(not output.argument for output in op.outputs),
    )


def conftest_source(ops: Sequence[Op], package: str, env: jinja2.Environment) -> str:
    return env.get_template("tests/conftest.py.j2").render(package=package)


def _case(kind: str, call: Call) -> str:
    return _row(kind, [_words(call.id), *_arguments(call.arguments, call.layouts)])


def _usual_chips(op: Op, refused: Iterable[RefusedCall]) -> tuple[str, ...] | None:
    """The chips that most refusals are for, among those that have the op. The table calls them `CHIPS`."""
    counts = Counter(call.socs for call in refused if call.socs and set(call.socs) <= set(op.socs))
    return max(counts, key=counts.__getitem__, default=None)


def _refused(call: RefusedCall, usual_chips: tuple[str, ...] | None) -> str:
    chips = []
    if call.socs is not None:
        chips.append(["CHIPS"] if call.socs == usual_chips else _words(call.socs))
    kind = "Refused.large" if call.is_large else "Refused"
    return _row(kind, [_words(call.id), _words(call.mentions), *chips, *_arguments(call.arguments, {})])


def _row(kind: str, items: Iterable[list[str]]) -> str:
    """A call that fills its lines. black would give each argument one, and the table could no longer be read."""
    start = f"    {kind}("
    room = LINE_LENGTH - len(start) - len("),")
    whole = ([" ".join(words)] if len(" ".join(words)) < room else words for words in items)
    first, *rest = _enclosed("", whole, "),")
    lines = [start + first]
    for word in rest:
        if len(lines[-1]) + len(word) < LINE_LENGTH:
            lines[-1] += f" {word}"
        else:
            lines.append(" " * len(start) + word)
    return "\n".join(lines)


def _arguments(arguments: Mapping[str, Any], layouts: Mapping[str, Any]) -> Iterator[list[str]]:
    for name, value in arguments.items():
        written = write_value(value, layouts.get(name))
        is_tensor_list = isinstance(value, list) and any(isinstance(item, TensorInfo) for item in value)
        yield _enclosed(f"{name}=", [_tensor_list(written) if is_tensor_list else _words(written)], "")


def _tensor_list(tensors: Sequence[str | None]) -> list[str]:
    """A tensor that repeats is written once, with its count: `["int8[4]"] * 50 + ["int8[2]"]`."""
    runs = [(tensor, len(list(same))) for tensor, same in groupby(tensors)]
    parts = []
    for is_single, group in groupby(runs, key=lambda run: run[1] == 1):
        if is_single:
            parts.append(_words([tensor for tensor, _ in group]))
        else:
            parts += [[f"{' '.join(_words([tensor]))} * {count}"] for tensor, count in group]
    words = parts[0]
    for first, *rest in parts[1:]:
        words += [f"+ {first}", *rest]
    return words


def _words(value: Any) -> list[str]:
    """A Python literal, in the pieces between which a line may break."""
    if isinstance(value, list | tuple):
        return _enclosed("[", map(_words, value), "]")
    if isinstance(value, str):
        if len(value) <= _STRING_WRAPPER.width:
            return [string_literal(value)]
        return list(map(string_literal, _STRING_WRAPPER.wrap(value)))
    if isinstance(value, float):
        return [repr(value) if math.isfinite(value) else f'float("{value}")']
    return [str(value)]


def _enclosed(opening: str, items: Iterable[list[str]], closing: str) -> list[str]:
    words: list[str] = []
    for item in items:
        if words:
            words[-1] += ","
        words += item
    words = words or [""]
    words[0] = opening + words[0]
    words[-1] += closing
    return words
