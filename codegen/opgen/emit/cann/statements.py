"""A block of C++ statements, which knows what the conditions around it have tested."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from opgen.emit.cann.expressions import print_bare, print_cpp
from opgen.emit.cann.spelling import type_name
from opgen.emit.cann.unknowns import (
    UNKNOWN_DIM,
    Guarded,
    Size,
    as_size,
    assuming,
    choose,
    facts_of,
    holds_sizes,
    opposite,
    value_guard,
)
from opgen.emit.cpp.spelling import string
from opgen.expr.tree import FALSE, TRUE, Apply, Comprehension, Expr, Name
from opgen.expr.types import INT


class Statements:
    def __init__(self, outer: "Statements | None" = None, guard: Expr = TRUE) -> None:
        self.lines: list[str] = []
        self.facts: set[Expr] = facts_of(guard) | (outer.facts if outer else set())
        # The variable for each `let` name that has one here.
        self._lets: dict[str, Expr] = dict(outer._lets) if outer else {}

    def with_variables(self, *exprs: Expr) -> list[Expr]:
        """Declare a variable for each `let` name that is sure to be computed, and put the variables in."""
        for let in (let for expr in exprs for let in _always_computed_lets(expr)):
            assert let.definition
            value = self.substituted(let.definition)
            guard = self.simplify(value_guard(value))
            if let.name in self._lets or (guard != TRUE and let.type != INT):
                continue
            if let.type == INT and holds_sizes(value):
                self.define(let.name, as_size(value))
                self._lets[let.name] = Size(INT, let.name)
            else:
                self.define(let.name, choose(guard, value, UNKNOWN_DIM))
                self._lets[let.name] = Guarded(let.type, let.name, guard=guard)
        return list(map(self.substituted, exprs))

    def substituted(self, expr: Expr) -> Expr:
        match expr:
            case Name(name=name, definition=Expr() as definition):
                return self._lets.get(name) or self.substituted(definition)
            case Apply(args=args):
                return replace(expr, args=tuple(map(self.substituted, args)))
            case Comprehension(element=element, source=source, condition=condition):
                element, source = self.substituted(element), self.substituted(source)
                return replace(
                    expr, element=element, source=source, condition=condition and self.substituted(condition)
                )
        return expr

    def simplify(self, expr: Expr) -> Expr:
        return assuming(expr, self.facts)

    def text(self, expr: Expr) -> str:
        return print_cpp(self.simplify(expr)).text

    def add(self, *lines: str) -> None:
        self.lines += lines

    def define(self, name: str, value: Expr) -> None:
        self.add(f"const {type_name(value.type)} {name} = {print_bare(self.simplify(value))};")

    def assign(self, name: str, value: Expr) -> None:
        self.add(f"{name} = {print_bare(self.simplify(value))};")

    def fail_if(self, condition: Expr, message: str) -> None:
        if self.simplify(condition) != FALSE:
            self.add(f"if ({self.text(condition)}) {{", f"return Fail({string(message)});", "}")

    def branch(self, condition: Expr, then: Sequence[str], otherwise: Sequence[str] = ()) -> None:
        condition = self.simplify(condition)
        if condition in (TRUE, FALSE):
            self.add(*(then if condition == TRUE else otherwise))
        elif then:
            self.add(f"if ({self.text(condition)}) {{", *then, *(["} else {", *otherwise] if otherwise else []), "}")
        elif otherwise:
            self.branch(opposite(condition), otherwise)

    @contextmanager
    def under(self, guard: Expr) -> Iterator["Statements"]:
        if self.simplify(guard) == TRUE:
            yield self
            return
        inner = Statements(self, self.simplify(guard))
        yield inner
        self.branch(guard, inner.lines)

    @contextmanager
    def for_each_member(self, count: str) -> Iterator["Statements"]:
        inner = Statements(self)
        yield inner
        self.add(f"for (int64_t member = 0; member < {count}; ++member) {{", *inner.lines, "}")


def _always_computed_lets(expr: Expr) -> Iterator[Name]:
    """Each comes after those that it reads. One in a branch stays there, since the condition may guard it."""
    match expr:
        case Name(definition=Expr() as definition):
            yield from _always_computed_lets(definition)
            yield expr
        case Apply(function="if" | "and" | "or", args=(first, *_)) | Comprehension(source=first):
            yield from _always_computed_lets(first)
        case _:
            for child in expr.children:
                yield from _always_computed_lets(child)
