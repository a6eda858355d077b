"""The `backward` key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from opgen.expr.builtins import names_where
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Apply, Expr, Expression, Name, present, walk
from opgen.frontend.document import QUOTE_IT, Items, Text
from opgen.frontend.formula import GRADIENTS, FormulaChecker
from opgen.frontend.names import name_in, with_needs_grad
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import as_list
from opgen.model.op import Backward, Formula
from opgen.model.schema import Schema

# What does not read a tensor's values.
_SAVES_NOTHING = {*names_where(lambda builtin: not builtin.reads_values), "device", *GRADIENTS}


@dataclass(frozen=True)
class BackwardReader:
    schema: Schema
    # Has the outputs too.
    scope: Scope
    outputs: Sequence[str]
    callees: Mapping[str, Sequence[Schema]]
    report: Report

    @property
    def _inputs(self) -> list[str]:
        return [argument.name for argument in self.schema.arguments if argument.type.is_tensor]

    def backward(self, written: Text | Mapping[Text, Text | Items]) -> Backward:
        if isinstance(written, Text):
            if written.strip() not in ("golden", ""):
                self.report.error(written, "expected the word `golden`, or a mapping from inputs to formulas")
            return Backward(from_golden=written.strip() == "golden")

        opted_out = []
        for name in as_list(written.get("non_differentiable", [])):  # type: ignore[call-overload]
            if name not in (*self._inputs, *self.outputs):
                self.report.add(unknown("tensor", name, [*self._inputs, *self.outputs]))
            opted_out.append(str(name))
        entries = {key: text for key, text in written.items() if key != "non_differentiable"}
        if list(entries.items()) == [("formulas", "golden")]:
            return Backward(from_golden=True, non_differentiable=tuple(opted_out))

        formulas: list[Formula] = []
        for key, text in entries.items():
            with self.report.catching():
                inputs = self._targets(key, [*opted_out, *(name for formula in formulas for name in formula.inputs)])
                if isinstance(text, Items):
                    raise mistake(text, f"expected a formula, not a list; {QUOTE_IT}")
                formulas.append(self._formula(inputs, text, opted_out))
        return Backward(tuple(formulas), non_differentiable=tuple(opted_out))

    def _targets(self, key: Text, settled: list[str]) -> tuple[str, ...]:
        names: list[str] = []
        for match in re.finditer(r"[^,\s]+", key):
            name = match[0]
            if name in self.outputs:
                raise mistake(key, f"`{name}` is an output; a formula gives the gradient of an input", match.start())
            if name not in self._inputs or name not in self.scope.names:
                raise unknown("tensor", key, self._inputs, match.start(), name)
            if name in (*settled, *names):
                raise mistake(key, f"`{name}` has a formula already, or is `non_differentiable`", match.start())
            names.append(name)
        if not names:
            raise mistake(key, "expected the name of an input")
        return tuple(names)

    def _formula(self, inputs: tuple[str, ...], text: Text, opted_out: list[str]) -> Formula:
        targets = [name_in(self.scope, name) for name in inputs]
        # A formula runs only if one of its inputs needs a gradient, so a lone one is there.
        scope = self.scope.given(present(targets[0])) if len(targets) == 1 else self.scope
        parsed = Parsed(text)
        differentiable = [name for name in self.outputs if name not in opted_out]
        checker = FormulaChecker(parsed, with_needs_grad(scope, self.schema), differentiable, self.callees)
        root = checker.gradients(parsed.root, targets)
        gradients = (node.args[0] for node in walk(root) if isinstance(node, Apply) and node.function in GRADIENTS)
        read = tuple(dict.fromkeys(output.name for output in gradients if isinstance(output, Name)))
        return Formula(inputs, Expression(checker.spell(parsed.root), root), tuple(dict.fromkeys(_saved(root))), read)


def _saved(expr: Expr, *, metadata_only: bool = False) -> Iterator[str]:
    """The tensors whose values `expr` needs."""
    if isinstance(expr, Name) and expr.type.holds_tensors and not metadata_only:
        yield from _saved(expr.definition) if expr.definition else [expr.name]
    function = expr.function if isinstance(expr, Apply) else ""
    passes_through = metadata_only and function in ("unwrap", "index", "widen")
    for child in expr.children:
        yield from _saved(child, metadata_only=passes_through or function in _SAVES_NOTHING)
