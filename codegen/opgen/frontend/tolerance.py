"""The `tolerance` key."""

import ast
from collections.abc import Mapping, Sequence

from opgen.errors import suggest
from opgen.expr.check import Checker
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Const, negate
from opgen.expr.types import BOOL, FLOAT
from opgen.frontend.document import Text
from opgen.frontend.report import Report, unknown
from opgen.model.op import COMPARATORS, Comparator, ComparatorChoice, Tolerance

DEFAULT = Comparator("rtol_equal", {}, "rtol_equal()")


def read_tolerances(
    written: Text | Mapping[Text, Text], subjects: Sequence[str], scope: Scope, report: Report
) -> dict[str, Tolerance]:
    tolerances: dict[str, Tolerance] = {"default": DEFAULT}
    entries = {"default": written} if isinstance(written, Text) else written
    for subject, text in entries.items():
        with report.catching():
            if isinstance(subject, Text) and subject not in ("default", *subjects):
                raise unknown("output", subject, ["default", *subjects])
            parsed = Parsed(text)
            tolerances[str(subject)] = _tolerance(Checker(parsed, scope), parsed.root)
    return tolerances


def may_ignore(tolerance: Tolerance) -> bool:
    if isinstance(tolerance, ComparatorChoice):
        return may_ignore(tolerance.then) or may_ignore(tolerance.otherwise)
    return tolerance.name == "ignore"


def _tolerance(checker: Checker, node: ast.expr) -> Tolerance:
    if not isinstance(node, ast.IfExp):
        return _comparator(checker, node)
    condition = checker.expression(node.test, BOOL)
    with checker.given(condition.root):
        then = _tolerance(checker, node.body)
    with checker.given(negate(condition.root)):
        otherwise = _tolerance(checker, node.orelse)
    first = f"({then.text})" if isinstance(then, ComparatorChoice) else then.text
    return ComparatorChoice(condition, then, otherwise, f"{first} if {condition} else {otherwise.text}")


def _comparator(checker: Checker, node: ast.expr) -> Comparator:
    error = checker.parsed.error
    callee = node.func if isinstance(node, ast.Call) else node
    if not isinstance(callee, ast.Name):
        raise error(node, "expected a comparator, such as `rtol_equal(prec=1e-3)`")
    name = callee.id
    if name not in COMPARATORS:
        hint = suggest(name, COMPARATORS) or f"; expected one of {', '.join(COMPARATORS)}"
        raise error(node, f"unknown comparator `{name}`{hint}")
    if not isinstance(node, ast.Call):
        raise error(node, f"a comparator is a call: write `{name}()`")

    parameters = COMPARATORS[name]
    takes = f"`{name}` takes {', '.join(parameters) or 'no arguments'}"
    if len(node.args) > len(parameters):
        raise error(node.args[len(parameters)], takes)
    given = dict(zip(parameters, node.args, strict=False))
    for keyword in node.keywords:
        if keyword.arg is None or keyword.arg not in parameters:
            hint = suggest(keyword.arg or "", parameters) or f"; {takes}"
            raise error(keyword, f"`{name}` has no argument `{keyword.arg or '**'}`{hint}")
        if keyword.arg in given:
            raise error(keyword, f"`{keyword.arg}` is given twice")
        given[keyword.arg] = keyword.value

    arguments = {key: checker.expression(given[key], FLOAT) for key in parameters if key in given}
    for key, value in arguments.items():
        if isinstance(value.root, Const) and value.root.value < 0:
            raise error(given[key], f"`{key}` cannot be negative")
    return Comparator(name, arguments, f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})")
