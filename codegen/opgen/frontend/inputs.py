"""The `inputs` key: which dims and type variables each tensor binds, and under what condition.

Types are read in two passes. The first follows the order of matching, and knows only what earlier inputs bind.
The second reads the expressions that are compared after `requires`, which may use every name.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from opgen.expr.check import Checker
from opgen.expr.logic import implies
from opgen.expr.scope import Binding, Need, Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Expr, Expression, Name, all_of, any_of, negate, present
from opgen.expr.types import BOOL, DTYPE, INT, SHAPE, list_of
from opgen.frontend import type_syntax
from opgen.frontend.document import Text
from opgen.frontend.names import argument_scope, hide, read_lets
from opgen.frontend.report import Report, mistake
from opgen.frontend.signature import name_problem
from opgen.frontend.type_syntax import WrittenDim, WrittenShape
from opgen.model.op import DimName
from opgen.model.schema import Argument, Schema
from opgen.model.tensor_types import Affine, Dim, TensorType, branches

# What the first pass leaves: given the scope after `requires`, it finishes a type.
_Pending = Callable[[Scope], TensorType]


class Inputs:
    def __init__(
        self, schema: Schema, variables: list[str], lets: Mapping[Text, Text], report: Report, *, solves: bool
    ) -> None:
        """With `solves`, an entry like `B + 1` binds `B`, unless an earlier input is sure to."""
        self._solves = solves
        self.dims: dict[str, DimName] = {}
        # For each optional tensor, the condition that it is given.
        self.presence: dict[str, Expr] = {}
        self._schema, self._variables, self._lets, self._report = schema, variables, lets, report
        self._scope = argument_scope(schema)
        self._bound_when: defaultdict[str, list[Expr]] = defaultdict(list)
        self._binders: defaultdict[str, list[str]] = defaultdict(list)
        self._exact: set[str] = set()
        self._pending: dict[str, _Pending] = {}
        # By name, how many conditions bound it when it was last put in scope.
        self._published: dict[str, int] = {}

    def match(self, argument: Argument, text: Text) -> None:
        """The first pass over one input."""
        facts: tuple[Expr, ...] = ()
        if argument.type.optional:
            facts = (present(Name(argument.type.value_type, argument.name)),)
            self.presence[argument.name] = facts[0]
        with self._report.catching():
            parsed = type_syntax.parse_type(text)
            if type_syntax.is_none(parsed.root) and not (argument.type.optional or argument.type.is_list):
                raise mistake(text, f"`{argument.name}` is required, so its type cannot be None; make it `Tensor?`")
            self._pending[argument.name] = self._type(argument, parsed, parsed.root, facts)
        if argument.name not in self._pending:
            self._scope = hide(self._scope, dict.fromkeys(re.findall(r"[A-Za-z]\w*", text, re.ASCII), ""))
        self._publish()

    @property
    def unbound_variables(self) -> list[str]:
        return [name for name in self._variables if name not in self._bound_when and name not in self._scope.hidden]

    def scope(self) -> Scope:
        """What every input binds. A type variable that none does takes its dtype from the row of `dtypes`."""
        return self._scope.extended({name: Binding(DTYPE) for name in self._variables if name not in self._bound_when})

    def finish(self, scope: Scope) -> dict[str, TensorType]:
        """The second pass."""
        types = {}
        for name, pending in self._pending.items():
            with self._report.catching():
                types[name] = pending(scope)
        return types

    def _publish(self) -> None:
        """Put what has been bound so far in scope."""
        for name, conditions in self._bound_when.items():
            if name in self._scope.names and not self._scope.names[name].needs:
                continue
            if self._published.get(name) == len(conditions) and name not in self._scope.hidden:
                continue
            self._published[name] = len(conditions)
            type = DTYPE
            if dim := self.dims.get(name):
                type = SHAPE if dim.many else INT
                type = list_of(type) if dim.per_member else type
            condition = any_of(*conditions)
            # A name in a type that did not parse may well be bound there.
            is_bound = name in self._scope.hidden or implies((), condition)
            needs = () if is_bound else (Need(condition, self._why_unbound(name)),)
            self._scope = self._scope.extended({name: Binding(type, needs)})

    def _why_unbound(self, name: str) -> str:
        binder = self._binders[name][0]
        if self._bound_when[name][0] == self.presence.get(binder):
            return f"`{name}` has no value when `{binder}` is None; guard it with `{binder} is not None`"
        return f"`{name}` is bound in only some branches of the type of `{binder}`; read it under the same condition"

    def _early_scope(self, node: ast.expr, facts: tuple[Expr, ...]) -> Scope:
        """What can be read while matching: the arguments, what earlier inputs bind, and the lets of those."""
        scope = self._scope
        read = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - scope.names.keys()
        if read & self._lets.keys():
            scope = read_lets(self._lets, scope, Report())[1]
        too_late = read.intersection([*self._lets, *self._variables])
        reasons = {
            name: f"`{name}` is not known yet here: inputs are matched in the order written" for name in too_late
        }
        return hide(scope, reasons).given(*facts)

    def _type(self, argument: Argument, parsed: Parsed, node: ast.expr, facts: tuple[Expr, ...]) -> _Pending:
        if isinstance(node, ast.IfExp):
            condition = Checker(parsed, self._early_scope(node.test, facts)).expression(node.test, BOOL)
            then = self._type(argument, parsed, node.body, (*facts, condition.root))
            otherwise = self._type(argument, parsed, node.orelse, (*facts, negate(condition.root)))
            return lambda scope: type_syntax.choice(condition, then(scope), otherwise(scope))
        if type_syntax.is_none(node):
            return lambda _: None
        shape = type_syntax.split_shape(parsed, node)
        if shape.is_list != argument.type.is_list:
            form = "`list[T[...]]`" if argument.type.is_list else "not a list"
            raise parsed.error(node, f"`{argument.name}` is `{argument.type}`, so its type is {form}")
        return self._shape(argument, parsed, shape, facts)

    def _shape(self, argument: Argument, parsed: Parsed, shape: WrittenShape, facts: tuple[Expr, ...]) -> _Pending:
        def bind(name: str) -> None:
            self._bound_when[name].append(all_of(*facts))
            self._binders[name].append(argument.name)

        rest = self._rest(parsed, shape)
        early: dict[int, Dim] = {}
        solved: dict[int, Affine] = {}
        for index, dim in enumerate(shape.dims):
            if dim.many and index != rest:
                checker = type_syntax.checker_for(parsed, self._early_scope(dim.node, facts), shape)
                early[index] = type_syntax.read_value(checker, dim)
            elif dim.name == "_":
                early[index] = Dim(dim.spelled("_"), many=dim.many)
            elif dim.name and self._is_dim(dim.name):
                self._declare(parsed, dim, DimName(dim.name, dim.many, shape.is_list and dim.name.endswith("_i")))
                bind(dim.name)
                early[index] = Dim(dim.spelled(dim.name), dim.name, many=dim.many, broadcast=dim.broadcast)
            elif dim.affine and self._solves and self._is_open(name := dim.affine.name):
                self._declare(parsed, dim, DimName(name, False, shape.is_list and name.endswith("_i")))
                bind(name)
                solved[index] = dim.affine
        variable = shape.dtype.id if isinstance(shape.dtype, ast.Name) and shape.dtype.id in self._variables else None
        if variable and shape.is_list and variable.endswith("_i"):
            raise parsed.error(shape.dtype, "the members of a list have one dtype")
        if variable:
            bind(variable)

        def finish(scope: Scope) -> TensorType:
            checker = type_syntax.checker_for(parsed, scope.given(*facts), shape)
            dtype = (
                Expression(variable, Name(DTYPE, variable)) if variable else type_syntax.read_dtype_of(checker, shape)
            )
            dims = [
                early.get(index) or type_syntax.read_value(checker, dim, late=not self._is_given(dim))
                for index, dim in enumerate(shape.dims)
            ]
            for index, affine in solved.items():
                dims[index] = replace(dims[index], late=False, affine=affine)
            return type_syntax.shaped(shape, dtype, dims, rest)

        return finish

    def _is_dim(self, name: str) -> bool:
        return not (self._schema.argument(name) or name in self._lets or name in self._variables)

    def _is_open(self, name: str) -> bool:
        """Whether it is a dim of one size that may have no value yet."""
        if not self._is_dim(name) or name_problem(name) or (name in self.dims and self.dims[name].many):
            return False
        return name not in self._scope.names or bool(self._scope.names[name].needs)

    def _is_given(self, dim: WrittenDim) -> bool:
        """Whether the entry is a number or an argument, which no rule has to guard."""
        argument = self._schema.argument(dim.name or "")
        is_plain = argument is not None and not argument.type.optional and not argument.name.endswith("_i")
        return is_plain or isinstance(dim.node, ast.Constant)

    def _rest(self, parsed: Parsed, shape: WrittenShape) -> int | None:
        """The `*` entry that takes what the others leave."""
        starred = {index: dim for index, dim in enumerate(shape.dims) if dim.many}
        free = [
            index
            for index, dim in starred.items()
            if dim.broadcast
            or (dim.name and self._is_dim(dim.name) and dim.name not in self._exact & self._scope.names.keys())
        ]
        if len(free) > 1:
            problem = "only one `*` entry can be of unknown length; put an input that binds the others above this one"
            raise parsed.error(starred[free[1]].node, problem)
        computed = [index for index, dim in starred.items() if not (dim.name and self._is_dim(dim.name))]
        return next(iter([*free, *computed, *starred]), None)

    def _declare(self, parsed: Parsed, written: WrittenDim, dim: DimName) -> None:
        if problem := name_problem(dim.name):
            raise parsed.error(written.node, problem)
        first = self.dims.setdefault(dim.name, dim)
        if first.many != dim.many:
            was = f"a list of sizes: write `*{dim.name}`" if first.many else "one size: it takes no `*`"
            raise parsed.error(written.node, f"`{dim.name}` was first used as {was}")
        if first.per_member != dim.per_member:
            raise parsed.error(
                written.node, f"`{dim.name}` has a value for each member of a list, so only lists bind it"
            )
        if not written.broadcast:
            self._exact.add(dim.name)


def with_presence_facts(scope: Scope, types: Mapping[str, TensorType]) -> Scope:
    """A tensor that is given is in none of the branches where its type is None."""
    facts = [
        any_of(negate(present(Name(scope.names[name].type, name))), negate(all_of(*conditions)))
        for name, type in types.items()
        for shaped, conditions in branches(type)
        if shaped is None and scope.names[name].type.is_optional
    ]
    return replace(scope, facts=(*scope.facts, *facts))
