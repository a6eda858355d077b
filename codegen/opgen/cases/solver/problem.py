"""An op as a constraint problem: variables, their first values, and the conditions that a call must meet."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from opgen.ascend import NZ_WIDTHS, PLAIN
from opgen.cases.solver.arguments import Candidates, candidates
from opgen.cases.solver.broadcasts import broadcast_ties
from opgen.cases.solver.constraints import Constraint
from opgen.cases.solver.tensors import SOC, WAYS, Tensor, Tensors, setting_variable
from opgen.cases.solver.terms import Values, both, choice, each, given, item, number, one_of, term, test
from opgen.expr.settings import assumed
from opgen.expr.tree import MEMBER, TRUE, Apply, Const, Expr, Name, all_of, any_of, negate, present, walk
from opgen.expr.types import DTYPE, INT, SHAPE
from opgen.model.op import DtypeRow, Op
from opgen.model.plan import rules
from opgen.model.settings import settings_read
from opgen.model.tensor_types import Shaped, branches

# The least size of an axis: 1, or 0 in a case about empty tensors. Likewise the least rank that a `*` may leave.
LEAST_SIZE = Name(INT, "least size")
LEAST_RANK = Name(INT, "least rank")
# The ranks that a format is made for.
_RANKS = {"FRACTAL_NZ": (2, 8), "NC1HWC0": (1, 4), "NHWC": (4, 4), "FRACTAL_Z": (4, 4)}
_RANKS |= {"NDC1HWC0": (5, 5), "FRACTAL_Z_3D": (5, 5)} | dict.fromkeys(NZ_WIDTHS, (2, 8))
# torch_npu allocates no tensor in this format. Only a kernel's adapter gives the label.
_NO_TEST_CAN_MAKE = "FRACTAL_NZ_C0_8"
_MAX_WINDOW = 16
# The main input's dims grow towards its last axis. Later dims are smaller where they can be, as a window must be.
_FIRST_SIZES = (2, 3, 5, 7, 9)
_LATER_SIZES = (4, 6, 2, 10, 9, 11, 12, 13, 14)


class Problem:
    def __init__(self, op: Op) -> None:
        self.op = op
        tensors = Tensors(op)
        self.lower, self.tensors, self.uses = tensors.lower, tensors.by_name, tensors.uses
        self.rules = tuple(
            Constraint(clause, f"the rule `{rule.condition}`", rule)
            for rule in rules(op.plan)
            for clause in _clauses(self.lower(rule.condition.root))
        )
        # These bind the calls that opgen chooses. A written case meets those that it can.
        self.test_rules = tuple(
            Constraint(clause, f"`{condition}`, which the tests require,")
            for condition in op.tests.requires
            for clause in _clauses(self.lower(condition.root))
        )
        # The keys of `dtypes`: type variables, `ScalarType` arguments and `let` names.
        self.columns = {name: self._column(name) for row in op.dtype_rows[:1] for name in row.dtypes}
        # For each row of `dtypes`, that the call is in it.
        self.rows = [self._in_row(row) for row in op.dtype_rows]
        # What the types and `dtypes` ask of the variables.
        self.structure = tuple(
            Constraint(tie, "the types under `inputs`") for tie in [*tensors.ties, *broadcast_ties(self.uses)]
        )
        if self.rows:
            self.structure += (Constraint(any_of(*self.rows), "the rows of `dtypes`"),)
        self.arguments: dict[str, Candidates] = candidates(op)
        self.sequences = [name for name, found in self.arguments.items() if found.is_sequence]
        self.sizes = tuple(self._sizes())
        # These rule out what the spec allows but no one would ask of a kernel. A call meets those that it can.
        self.soft_constraints = tuple(map(Constraint, self._soft_constraints()))
        self.dims = {use.dim.name: use.dim for use in self.uses if not use.dim.definition}
        self.broadcasts = {use.broadcast.name: use for use in self.uses if use.broadcast}
        self.main_dims = self._main_dims()
        settings = {setting_variable(name).name: assumed(name) for name in settings_read(op)}
        self.start: Values = {
            **settings,
            SOC.name: op.usual_soc,
            LEAST_SIZE.name: 1,
            LEAST_RANK.name: 1,
            **{name: op.dtype_rows[0].dtypes[name][0] for name in op.type_variables},
            **tensors.extra,
            **self._first_sizes(),
            **{name: found.first for name, found in self.arguments.items()},
        }
        # The variables that are a list that may be long, or the length of one.
        self.lists = [*self.sequences, *(name for name in self.start if name.endswith(".length"))]
        self.options: dict[str, list[Any]] = {
            **{name: [] for name in [*tensors.extra, *self.dims, *self.broadcasts]},
            **{name: self.dtypes_of(name) for name in op.type_variables},
            **{tensor.format.name: list(op.formats[tensor.name]) for tensor in self.tensors.values()},
            **{f"{name}.way": list(WAYS[use.dim.type]) for name, use in self.broadcasts.items()},
            **{name: found.options for name, found in self.arguments.items()},
            **{name: [False, True] for name in settings},
            SOC.name: list(op.socs),
        }

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.structure + self.rules + self.sizes

    def dtypes_of(self, variable: str) -> list[str]:
        return list(dict.fromkeys(dtype for row in self.op.dtype_rows for dtype in row.dtypes[variable]))

    def _column(self, name: str) -> Name:
        if let := self.op.lets.get(name):
            return Name(let.root.type, name, self.lower(let.root))
        argument = self.op.schema.argument(name)
        return Name(argument.type.value_type if argument else DTYPE, name)

    def _in_row(self, row: DtypeRow) -> Expr:
        columns = ((self.columns[name], dtypes) for name, dtypes in row.dtypes.items())
        return all_of(
            *(
                given(present(value) if value.type.is_optional else TRUE, one_of(value, dtypes))
                for value, dtypes in columns
            )
        )

    def is_used(self, dim: str) -> Expr:
        """Whether a tensor of the call has `dim`, which those of other branches and absent ones do not."""
        conditions = [use.applies for use in self.uses if use.dim.name == dim]
        return TRUE if any(condition is TRUE for condition in conditions) else any_of(*dict.fromkeys(conditions))

    @cached_property
    def computed_sizes(self) -> list[tuple[str, Expr, Expr]]:
        """Each size of an input or output that is an expression: its text, when it applies, and the expression."""
        found: dict[tuple[str, Expr], tuple[str, Expr, Expr]] = {}
        named = {dim.name for dim in self.op.dims}
        for name, type, applies in self._types():
            for dim in type.dims:
                value = dim.value
                while isinstance(value, Apply) and value.function == "index" and value.args[1] == MEMBER:
                    value = value.args[0]
                if dim.value is None or isinstance(value, Const) or (isinstance(value, Name) and value.name in named):
                    continue
                size = self.lower(dim.value)
                if MEMBER in walk(dim.value):
                    count = number("len", self.lower(type.lengths[0]))
                    size = replace(each(MEMBER, count, size), type=SHAPE, flatten=dim.many)
                found.setdefault((dim.text, applies), (f"the size `{dim.text}` of `{name}`", applies, size))
        return list(found.values())

    def _types(self) -> Iterator[tuple[str, Shaped, Expr]]:
        """Each branch of the type of each input and output, with when it applies."""
        for name, type in {**self.op.inputs, **{output.name: output.type for output in self.op.outputs}}.items():
            is_given = self.tensors[name].is_given if name in self.op.inputs else TRUE
            for shaped, facts in branches(type):
                if shaped:
                    yield name, shaped, both(is_given, *map(self.lower, facts))

    def _sizes(self) -> Iterator[Constraint]:
        for name, type, applies in self._types():
            lengths = [number("len", self.lower(items)) for items in type.lengths if name not in self.op.inputs]
            for other in lengths[1:]:
                yield Constraint(given(applies, test("eq", other, lengths[0])), f"the lists in `{type.text}`")
        for text, applies, size in self.computed_sizes:
            yield Constraint(given(applies, _at_least(size, term(0))), text)

    def _soft_constraints(self) -> Iterator[Expr]:
        for _, applies, size in self.computed_sizes:
            yield given(applies, _at_least(size, LEAST_SIZE))
        for name, found in self.arguments.items():
            if found.is_window:
                window = Name(SHAPE, name)
                yield any_of(test("eq", window, []), test("le", number("max", window), _MAX_WINDOW))
        for tensor in self.tensors.values():
            yield from self.suits_format(tensor)
            types = [shaped for shaped, _ in branches(self.op.inputs.get(tensor.name))]
            may_be_0d = all(shaped and shaped.dims and all(dim.many for dim in shaped.dims) for shaped in types)
            if may_be_0d and not tensor.is_list:
                yield given(tensor.is_given, test("ge", number("len", tensor.shape), LEAST_RANK))

    def suits_format(self, tensor: Tensor) -> Iterator[Expr]:
        rank = number("len", item(tensor.shape, 0) if tensor.is_list else tensor.shape)
        for format in self.op.formats[tensor.name]:
            if format == _NO_TEST_CAN_MAKE:
                yield given(tensor.is_given, test("ne", tensor.format, format))
            elif format != PLAIN:
                least, most = _RANKS[format]
                in_format = both(test("eq", tensor.format, format), tensor.is_given)
                yield given(in_format, all_of(test("ge", rank, least), test("le", rank, most)))

    def _main_dims(self) -> list[str]:
        """Those of the first input, or of a later one that has them all and more, as `x` has those of `gamma`."""
        by_tensor: dict[str, list[str]] = {}
        for use in self.uses:
            if use.dim.name in self.dims and self.tensors[use.tensor].is_given is TRUE:
                by_tensor.setdefault(use.tensor, []).append(use.dim.name)
        main: list[str] = []
        for dims in by_tensor.values():
            main = dims if set(dims) > set(main) else main
        return list(dict.fromkeys(main))

    def _first_sizes(self) -> Values:
        """A size of its own for each axis, so that no two can be mistaken for each other."""
        dims = {name: self.dims[name] for name in [*self.main_dims, *self.dims]}
        per_member = {dim.name for dim in self.op.dims if dim.per_member}
        variadic = [name for name, dim in dims.items() if dim.type != INT and name not in per_member]
        counts = {name: 2 if name in per_member or name in variadic[:1] else 1 for name in dims}
        count = sum(counts[name] for name in self.main_dims)
        # The smallest size is used only where there are many axes.
        first = _FIRST_SIZES[:count] if count >= 4 else _FIRST_SIZES[1 : count + 1]
        supply = itertools.chain(first, itertools.cycle(size for size in _LATER_SIZES if size not in first))
        sizes: Values = {}
        for name, dim in dims.items():
            taken = [next(supply) for _ in range(counts[name])]
            if dim.type == INT:
                sizes[name] = taken[0]
            elif dim.type == SHAPE:
                sizes[name] = taken
            else:
                sizes[name] = [[size] for size in taken]
        return sizes


def _clauses(condition: Expr) -> Iterator[Expr]:
    """The parts of a condition that can each be broken alone."""
    match condition:
        case Apply(function="and", args=args):
            for arg in args:
                yield from _clauses(arg)
        case Apply(function="or", args=(*guards, Apply(function="and") as last)):
            yield from (any_of(*guards, clause) for clause in _clauses(last))
        case Apply(function="if", args=(premise, then, otherwise)):
            yield from (given(premise, clause) for clause in _clauses(then))
            yield from (given(negate(premise), clause) for clause in _clauses(otherwise))
        case _:
            yield condition


def _at_least(size: Expr, least: Expr) -> Expr:
    """A size that the spec writes as a number is meant, even if it is 0."""
    match size:
        case Const():
            return TRUE
        case Name(definition=Expr() as definition):
            return _at_least(definition, least)
        case Apply(function="if", args=(condition, then, otherwise)):
            return choice(condition, _at_least(then, least), _at_least(otherwise, least))
    if size.type.is_list:
        return any_of(test("eq", size, []), test("ge", number("min", size), least))
    return test("ge", size, least)
