"""The names of one spec, which share one namespace, and the `let` and `requires` keys that complete it."""

import sys
from collections.abc import Mapping
from dataclasses import replace

from opgen.expr.check import Checker, check
from opgen.expr.scope import Binding, Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Expr, Expression, Name, walk
from opgen.expr.types import BOOL, NONE, OPAQUE
from opgen.frontend.document import Entries, Text
from opgen.frontend.report import Report, mistake
from opgen.frontend.signature import name_problem
from opgen.model.plan import Rule
from opgen.model.schema import Schema

# A `let` is computed at each use, so a chain of them could otherwise take for ever.
MAX_LET_SIZE = 2000
_FRAMES_PER_TERM = 6


def argument_scope(schema: Schema) -> Scope:
    return Scope({argument.name: Binding(argument.type.value_type) for argument in schema.arguments})


def with_needs_grad(scope: Scope, schema: Schema) -> Scope:
    return replace(scope, inputs=tuple(argument.name for argument in schema.arguments if argument.type.is_tensor))


def claim(name: Text, scope: Scope) -> str:
    """`name`, if something new may be called so."""
    if problem := name_problem(name):
        raise mistake(name, problem)
    if name in scope.names:
        raise mistake(name, f"the name `{name}` is taken by an argument, dim, type variable, `let` or output")
    return str(name)


def hide(scope: Scope, reasons: Mapping[str, str]) -> Scope:
    return replace(scope, hidden={**scope.hidden, **reasons})


def read_lets(written: Mapping[Text, Text], scope: Scope, report: Report) -> tuple[dict[str, Expression], Scope]:
    lets = {}
    sizes: dict[str, int] = {}
    scope = hide(scope, {name: f"`{name}` is not defined yet: a `let` reads only those above it" for name in written})
    for name, text in written.items():
        with report.catching():
            parsed = Parsed(text)
            checker = Checker(parsed, scope, defer_needs=True)
            expression = checker.expression(parsed.root)
            type = expression.root.type
            if type.required in (NONE, OPAQUE):
                raise mistake(text, f"a `let` cannot be {type}")
            if _size(expression.root, sizes) > MAX_LET_SIZE:
                raise mistake(text, f"a `let` may have {MAX_LET_SIZE} terms at most, with the others that it reads")
            sizes[name] = _size(expression.root, sizes)
            binding = Binding(type, tuple(checker.deferred or ()), expression.root)
            scope = scope.extended({claim(name, scope): binding})
            lets[str(name)] = expression
            allow_depth(sizes[name])
        scope = hide(scope, {name: ""})
    return lets, scope


def allow_depth(terms: int) -> None:
    """Whatever reads a `let` recurses into those that it reads. A long chain is past Python's usual limit."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + _FRAMES_PER_TERM * min(terms, MAX_LET_SIZE)))


def _size(expr: Expr, lets: Mapping[str, int]) -> int:
    return sum(1 + lets.get(node.name, 0) if isinstance(node, Name) else 1 for node in walk(expr))


def read_rules(written: list[Text | Entries], scope: Scope, report: Report) -> tuple[list[Rule], Scope]:
    """The rules, and the scope in which all of them are known to hold."""
    rules = []
    for entry in written:
        fields: Mapping[str, object] = entry if isinstance(entry, dict) else {"that": entry}  # type: ignore[assignment]
        text = fields["that"]
        assert isinstance(text, Text)
        with report.catching():
            condition = check(text, scope, BOOL)
            rules.append(Rule(condition, " ".join(str(fields.get("else", "")).split())))
            scope = scope.given(condition.root)
    return rules, scope


def name_in(scope: Scope, name: str) -> Name:
    return Name(scope.names[name].type, name)
