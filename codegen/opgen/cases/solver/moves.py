"""Runs an expression backwards: which variables to change, and to what, so that it takes a wanted value."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any

from opgen.ascend import DTYPES, NPU_DTYPE_BASE
from opgen.cases.solver import arithmetic, list_moves
from opgen.cases.solver.mover import FIXED, Mover, in_turn
from opgen.cases.solver.terms import FAILED, Moves, Values
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, local_key, names
from opgen.expr.types import DTYPE
from opgen.expr.values import DTypeCode

_SPARE_DTYPES = ("float32", "float16", "int32", "int8")


class ExpressionMover(Mover):
    def __init__(
        self, options: Mapping[str, Sequence[Any]], admits: Callable[[str, Any], bool], sequences: Collection[str]
    ) -> None:
        """`options` has plausible values for each variable that may be assigned, and `admits` says which are valid."""
        super().__init__(sequences)
        self._options, self._admits = options, admits
        self.pinned: Set[str] = frozenset()
        # By an expression's id. It holds the expression too, so that no other gets that id.
        self._reads: dict[int, tuple[Expr, tuple[frozenset[str], bool]]] = {}
        # Whether a string that the spec never mentions will do.
        self.invents = False

    def reach(self, expr: Expr, target: Any, values: Values) -> Moves:
        while isinstance(expr, Name) and expr.definition and expr.name not in values:
            expr = expr.definition
        current = self.value(expr, values)
        if current is not FAILED and current == target:
            yield {}
        elif not self._can_change(expr, values):
            return
        elif isinstance(expr, Name | Local):
            yield from self._assign(expr, target, values)
        elif isinstance(expr, Apply) and expr.function in ("and", "or", "not", "if", "widen", "unwrap", "spread"):
            yield from self._through(expr, target, values)
        elif current is FAILED:
            yield from self.then(self.make_defined(expr, values), values, lambda after: self.reach(expr, target, after))
        elif isinstance(current, list) and isinstance(target, list):
            yield from list_moves.reach(self, expr, current, target, values)
        elif isinstance(expr, Apply) and target is not None:
            operands = [self.value(arg, values) for arg in expr.args]
            backwards = self._condition if expr.type.kind == "bool" and expr.function != "index" else self.invert
            yield from backwards(expr, operands, target, values)

    def make_defined(self, expr: Expr, values: Values) -> Moves:
        if isinstance(expr, Name) and expr.definition:
            yield from self.make_defined(expr.definition, values)
        elif isinstance(expr, Comprehension) and (source := self.value(expr.source, values)) is not FAILED:
            for position, member in enumerate(source):
                inner = {**values, local_key(expr.variable): member}
                if self.value(expr.element, inner) is FAILED:
                    yield from list_moves.out_of(
                        self, expr, source, position, self.make_defined(expr.element, inner), values
                    )
                    return
        else:
            parts = expr.children
            if isinstance(expr, Apply) and expr.function == "if":
                condition, then, otherwise = parts
                parts = condition, then if self.value(condition, values) is True else otherwise
            operands = [self.value(part, values) for part in parts]
            if FAILED in operands:
                yield from self.make_defined(parts[operands.index(FAILED)], values)
            elif isinstance(expr, Apply):
                yield from self._into_domain(expr, operands, values)

    def _into_domain(self, expr: Apply, operands: list[Any], values: Values) -> Moves:
        match expr.function:
            case "index":
                items, index = operands
                if items:
                    yield from self.reach_any(expr.args[1], (0, -1, len(items) - 1), values)
                yield from list_moves.resize(self, expr.args[0], index + 1 if index >= 0 else -index, values)
            case "floordiv" | "mod" | "truediv" | "ceil_div":
                yield from self.reach_any(expr.args[1], (2, 1), values)
            case "min" | "max":
                yield from list_moves.resize(self, expr.args[0], 2, values)
            case "unwrap" | "dtype_of_code" | "acl_dtype" | "acl_dtype_of_code":
                yield from self.avoid(expr.args[0], [None, operands[0]], values)

    def avoid(self, expr: Expr, excluded: Sequence[Any], values: Values) -> Moves:
        current = self.value(expr, values)
        others: list[Any]
        if isinstance(current, bool):
            others = [not current]
        elif isinstance(current, int | float):
            numbers = [number for number in excluded if number is not None]
            others = [current + 1, current - 1, max(numbers) + 1, current * 2, current + 2, min(numbers) - 1]
        elif isinstance(current, list):
            others = arithmetic.similar_lists(current, expr.type.required.item.kind)
        else:
            others = []
        if not isinstance(current, list | int | float) or isinstance(current, DTypeCode):
            for name in names(expr, into_lets=True):
                for option in self._options.get(name, ()):
                    if self._allows(name, option) and self.value(expr, {**values, name: option}) not in excluded:
                        yield {name: option}
            others = [*_SPARE_DTYPES] if expr.type.required == DTYPE else []
            others += ["unknown"] if self.invents and expr.type.required.kind == "str" else []
        yield from self.reach_any(expr, [other for other in others if other not in excluded], values)

    def _can_change(self, expr: Expr, values: Values) -> bool:
        variables, has_local = self._variables_of(expr)
        if FIXED in values:
            return bool(variables.difference(self.pinned, values[FIXED]))
        return has_local or not variables <= self.pinned

    def _variables_of(self, expr: Expr) -> tuple[frozenset[str], bool]:
        """The variables that `expr` reads, and whether it has a comprehension's variable."""
        if id(expr) not in self._reads:
            parts = [expr.definition] if isinstance(expr, Name) and expr.definition else expr.children
            variables = frozenset([expr.name] if isinstance(expr, Name) and expr.name in self._options else [])
            has_local = isinstance(expr, Local)
            for more, is_local in map(self._variables_of, parts):
                variables, has_local = variables | more, has_local or is_local
            self._reads[id(expr)] = expr, (variables, has_local)
        return self._reads[id(expr)][1]

    def _allows(self, name: str, value: Any) -> bool:
        return name not in self.pinned and self._admits(name, value)

    def _assign(self, expr: Name | Local, target: Any, values: Values) -> Moves:
        if isinstance(expr, Local):
            yield {local_key(expr.name): target}
        elif expr.name in self._options and self._allows(expr.name, target):
            yield {expr.name: target}

    def _through(self, expr: Apply, target: Any, values: Values) -> Moves:
        match expr.function:
            case "and" | "or" if (expr.function, target) in (("and", True), ("or", False)):
                yield from self.reach_all([(arg, target) for arg in expr.args], values)
            case "and" | "or":
                yield from in_turn([self.reach(arg, target, values) for arg in expr.args])
            case "not":
                yield from self.reach(expr.args[0], not target, values)
            case "if":
                yield from self.either(expr, values, lambda branch, after: self.reach(branch, target, after))
            case _:
                yield from self.reach(expr.args[0], arithmetic.narrowed(target, expr.args[0].type), values)

    def _condition(self, expr: Apply, operands: list[Any], target: bool, values: Values) -> Moves:
        args = expr.args
        match expr.function:
            case "present" if target:
                yield from self.avoid(args[0], [None], values)
            case "present":
                yield from self.reach(args[0], None, values)
            case "eq" | "ne" if (expr.function, target) in (("eq", True), ("ne", False)):
                left, right = operands
                yield from in_turn([self.reach_any(args[0], [right], values), self.reach_any(args[1], [left], values)])
            case "eq" | "ne":
                yield from self.avoid(args[0], operands, values)
                yield from self.avoid(args[1], operands, values)
            case "in" if target:
                yield from self.reach_any(args[0], arithmetic.nearest_first(operands[1], operands[0]), values)
                if isinstance(operands[1], list):
                    yield from self.reach_any(args[1], [[*operands[1][:-1], operands[0]]], values)
                else:
                    yield from self.avoid(args[1], operands[1:], values)
                    yield from self.reach(args[1], operands[0], values)
            case "in" if isinstance(operands[1], list):
                yield from self.avoid(args[0], operands[1], values)
                yield from self.reach_any(args[1], arithmetic.without(operands[1], operands[0]), values)
            case "in":
                yield from self.avoid(args[1], operands[1:], values)
            case "all" | "any" if (expr.function, target) in (("all", True), ("any", False)):
                yield from self.reach_any(args[0], [[target] * len(operands[0])], values)
            case "all" | "any":
                flags = operands[0] or [target]
                singles = (arithmetic.replaced(flags, index, target) for index in arithmetic.last_indices(flags))
                yield from self.reach_any(args[0], singles, values)
            case "lt" | "le" | "gt" | "ge":
                bounds = arithmetic.bounds(expr.function, target, *operands, is_float=args[0].type.kind == "float")
                yield from in_turn([self.reach_any(*side, values) for side in zip(args, bounds, strict=True)])

    def invert(self, expr: Apply, operands: list[Any], target: Any, values: Values) -> Moves:
        if expr.function == "len":
            yield from list_moves.resize(self, expr.args[0], target, values)
        elif expr.function == "dtype_of_code":
            yield from self.reach(expr.args[0], DTypeCode(DTYPES[target].code), values)
        elif expr.function == "acl_dtype_of_code":
            yield from self.reach(expr.args[0], NPU_DTYPE_BASE + target, values)
        else:
            for wanted in arithmetic.operands_for(expr.function, operands, target, expr.type.kind == "float"):
                changed = [(arg, new) for arg, old, new in zip(expr.args, operands, wanted, strict=True) if old != new]
                if not changed or any(isinstance(arg, Const) for arg, _ in changed):
                    continue
                if len(changed) == 1:
                    yield from self.reach(*changed[0], values)
                else:
                    yield from self.reach_all(changed, values)
