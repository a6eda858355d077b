"""The first half of an `InferShape`: it binds the op's dims from the inputs' shapes, and checks what it can.

It follows the op's plan. A step that reads something which the kernel is not passed is left out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from opgen.emit.cann.expressions import print_cpp
from opgen.emit.cann.interface import Port
from opgen.emit.cann.passed import base_tensor, is_always_passed, members_of, views_of
from opgen.emit.cann.reading import MEMBER_INDEX, ContextReader, Unreadable
from opgen.emit.cann.reshapes import last_reshape, reshaped
from opgen.emit.cann.spelling import type_name
from opgen.emit.cann.statements import Statements
from opgen.emit.cann.unknowns import (
    UNKNOWN_DIM,
    UNKNOWN_RANK,
    Size,
    as_size,
    as_sizes,
    both,
    choose,
    either,
    helper,
    known_to_be,
    length_guard,
    opposite,
    value_guard,
)
from opgen.expr.logic import implies
from opgen.expr.tree import FALSE, TRUE, Apply, Const, Expr, Name, all_of, any_of, negate, present, terms, walk
from opgen.expr.types import BOOL, DTYPE, FLOAT, INT, NONE, SHAPE, list_of
from opgen.model.op import DimName
from opgen.model.plan import ExpectAbsent, ExpectShape, If, Rule, Step, steps_in
from opgen.model.tensor_types import Affine, Choice, Dim, Shaped, TensorType

_Conditions = tuple[Expr, ...]


class _Use(NamedTuple):
    """An entry of an input's type that names a dim."""

    condition: Expr
    is_exact: bool
    is_written: bool


class ShapeMatcher:
    def __init__(self, read: ContextReader) -> None:
        self._read, self._context = read, read.context
        self._interface = read.context.interface
        self._dims = {dim.name: dim for dim in self._interface.op.dims}
        # What each dim is to a spec's expression. A size that a reshape computes is a dim here too.
        self._meanings: dict[str, Expr] = {name: _dim_expr(dim) for name, dim in self._dims.items()}
        self._uses: dict[str, list[_Use]] = defaultdict(list)
        self._variables: dict[str, Size] = {}
        extra = [step for port in self._interface.inputs if port.is_tensor for step in self._take_input(port)]
        self._plan = (*extra, *self._interface.op.plan)
        self._broadcasting = _broadcasting_dims(self._plan)

    def write(self, block: Statements) -> None:
        self._steps(self._plan, (), block)

    def declarations(self) -> list[str]:
        """Of the dims that `write` has matched."""
        lines = []
        for name, variable in self._variables.items():
            dim = self._dims[name]
            start = _unknown(dim).name
            if name in self._broadcasting:
                start = "Dims{}" if dim.many else "1"
            if dim.per_member:
                sizes = self._list_sizes(name)
                count = sizes[0] if len(sizes) == 1 else f"std::max({{{', '.join(sizes)}}})"
                lines.append(f"{type_name(variable.type)} {variable.name}({count}, {start});")
            else:
                lines.append(f"{type_name(variable.type)} {variable.name} = {start.removeprefix('Dims')};")
        return lines

    def _list_sizes(self, name: str) -> list[str]:
        """The lengths of the lists whose members have this dim."""
        steps = (step for step in steps_in(self._plan) if isinstance(step, ExpectShape))
        lists = [
            self._read.shapes.get(step.tensor) for step in steps if any(dim.binds == name for dim in step.type.dims)
        ]
        return list(dict.fromkeys(f"{print_cpp(shapes)}.size()" for shapes in lists if shapes))

    def _take_input(self, port: Port) -> Iterator[Step]:
        """Tell the reader which shapes a port has. Yield steps for those that the op's plan does not match."""
        members = members_of(port.value)
        for index, value in enumerate(members or [port.value]):
            tensor = base_tensor(value)
            if tensor is None or not is_always_passed(value):
                continue
            passed: Expr = self._context.dims(port)
            if members:
                passed = Apply(SHAPE, "index", (passed, Const(INT, index)))
            if not (shape := _untransposed(passed, value)):
                continue
            if not isinstance(shape, Size):
                name = self._context.variables.new(f"{tensor.name} dims", "Original")
                self._context.declare(port, name, f"const Dims {name} = {print_cpp(shape)};")
                shape = Size(SHAPE, name)
            type, key = self._interface.types[tensor.name], tensor.name
            if reshape := last_reshape(value):
                if tensor.type.required.is_list:
                    continue
                type, key = reshaped(tensor, type, reshape), f"{port.name} (reshaped)"
            self._read.shapes.setdefault(key, shape)
            if reshape or key not in self._interface.op.inputs:
                steps = self._binding_steps(key, type, port)
                yield from [If(present(tensor), steps)] if tensor.type.is_optional else steps

    def _binding_steps(self, tensor: str, type: TensorType, port: Port) -> tuple[Step, ...]:
        """For a type whose entries are all computed: here the tensor tells what they came to."""
        if isinstance(type, Choice):
            then, otherwise = (self._binding_steps(tensor, side, port) for side in (type.then, type.otherwise))
            return then if then == otherwise else (If(type.condition.root, then, otherwise),)
        if type is None or type.is_list:
            return ()
        starred = [index for index, dim in enumerate(type.dims) if dim.many]
        if len(starred) > 1:
            return ()
        dims = tuple(self._as_binding(dim, f"{port.name} size {axis}") for axis, dim in enumerate(type.dims))
        text = type.text if all(dim.text for dim in type.dims) else f"{len(dims)}-dimensional, with sizes that agree"
        return (ExpectShape(tensor, replace(type, text=text, dims=dims, rest=next(iter(starred), None))),)

    def _as_binding(self, dim: Dim, new_name: str) -> Dim:
        if dim.value is None or isinstance(dim.value, Const):
            return dim
        name = next((name for name, meaning in self._meanings.items() if meaning == dim.value), None)
        if name is None:
            name = dim.value.name if isinstance(dim.value, Name) else new_name
            self._dims[name], self._meanings[name] = DimName(name, dim.many, per_member=False), dim.value
        return Dim(dim.text, name, many=dim.many)

    def _steps(self, steps: Sequence[Step], conditions: _Conditions, block: Statements) -> None:
        for step in steps:
            try:
                match step:
                    case If():
                        self._if(step, conditions, block)
                    case ExpectShape():
                        self._shape(step, block)
                        self._note(step, conditions, is_written=True)
                    case Rule():
                        self._rule(step, block)
                    case ExpectAbsent(tensor=name):
                        self._absent(name, block)
            except Unreadable:
                self._skip([step], conditions)

    def _skip(self, steps: Sequence[Step], conditions: _Conditions) -> None:
        for step in steps:
            if isinstance(step, If):
                self._skip(step.then, (*conditions, step.condition))
                self._skip(step.otherwise, (*conditions, negate(step.condition)))
            elif isinstance(step, ExpectShape):
                self._note(step, conditions, is_written=False)

    def _note(self, step: ExpectShape, conditions: _Conditions, *, is_written: bool) -> None:
        """A dim can be read if the steps that were written give it the value that all of the plan would."""
        facts = self._interface.facts
        for dim in step.type.dims:
            if not dim.binds:
                continue
            uses = self._uses[dim.binds]
            uses.append(_Use(all_of(*conditions), not dim.broadcast, is_written))
            settled = any_of(*(use.condition for use in uses if use.is_written and use.is_exact))
            is_covered = all(use.is_written or implies([*facts, use.condition], settled) for use in uses)
            self._read.sizes.pop(self._meanings[dim.binds], None)
            if is_covered and dim.binds in self._variables:
                self._read.sizes[self._meanings[dim.binds]] = self._variables[dim.binds]

    def _if(self, step: If, conditions: _Conditions, block: Statements) -> None:
        condition = self._read(step.condition)
        guard = block.simplify(value_guard(condition))
        decided = Statements(block, guard)
        then, otherwise = Statements(decided, condition), Statements(decided, opposite(condition))
        if condition != FALSE:
            self._steps(step.then, (*conditions, step.condition), then)
        if condition != TRUE:
            self._steps(step.otherwise, (*conditions, negate(step.condition)), otherwise)
        undecided = self._forgetting([step])
        if not undecided and self._only_matches_if_given(step):
            block.add(*then.lines)
        elif not undecided and not otherwise.lines:
            block.branch(both(guard, condition), then.lines)
        else:
            decided.branch(condition, then.lines, otherwise.lines)
            block.branch(guard, decided.lines, undecided)

    def _only_matches_if_given(self, step: If) -> bool:
        """An absent tensor has an unknown rank here, so its match needs no test of its own."""
        match step:
            case If(Apply(function="present", args=(Name(name=name),)), (ExpectShape(tensor, type),), ()):
                return name == tensor and not type.is_list
        return False

    def _forgetting(self, steps: Sequence[Step]) -> list[str]:
        """For where these steps cannot run: a dim that they might have broadcast becomes unknown."""
        shapes = (step for step in steps_in(steps) if isinstance(step, ExpectShape))
        lines = []
        for name in dict.fromkeys(dim.binds for step in shapes for dim in step.type.dims if dim.binds):
            if name in self._broadcasting and name in self._variables:
                variable, unknown = self._variables[name].name, _unknown(self._dims[name]).name
                if self._dims[name].per_member:
                    lines.append(f"{variable}.assign({variable}.size(), {unknown});")
                elif self._dims[name].many:
                    lines.append(f"{variable} = {unknown};")
                else:
                    lines.append(f"Broadcast({variable}, {unknown});")
        return lines

    def _absent(self, name: str, block: Statements) -> None:
        argument = self._interface.op.schema.argument(name)
        if argument and argument.type.optional and not argument.type.is_list:
            block.fail_if(self._read(present(Name(argument.type.value_type, name))), f"{name} must not be given")

    def _rule(self, rule: Rule, block: Statements) -> None:
        readable = filter(None, map(self._if_readable, filter(_is_worth_checking, terms(rule.condition.root))))
        broken = [known_to_be(False, term) for term in block.with_variables(*readable)]
        text = rule.condition.text
        block.fail_if(either(*broken), f"{rule.message} ({text})" if rule.message else f"requires {text}")

    def _shape(self, step: ExpectShape, block: Statements) -> None:
        if step.tensor not in self._read.shapes:
            raise Unreadable(step.tensor)
        shape, type = self._read.shapes[step.tensor], step.type
        # Without the length of every other `*` entry, no axis can be found.
        lengths = {
            index: self._read(dim.value)
            for index, dim in enumerate(type.dims)
            if _is_counted(index, dim, type) and dim.value
        }
        if not type.is_list:
            self._tensor(step, shape, lengths, block)
            return
        count = _len(shape)
        per_member = [dim.binds for dim in type.dims if dim.binds and self._dims[dim.binds].per_member]
        shared = [self._variable(name) for name in per_member if len(self._list_sizes(name)) > 1]
        for items in [*shared, *filter(None, map(self._if_readable, type.lengths))]:
            differs = Apply(BOOL, "ne", (count, _len(items)))
            block.fail_if(known_to_be(True, differs), f"{step.tensor} has the wrong number of tensors")
        with block.for_each_member(block.text(count)) as loop:
            self._tensor(step, Apply(SHAPE, "subscript", (shape, MEMBER_INDEX)), lengths, loop)

    def _tensor(self, step: ExpectShape, shape: Expr, lengths: dict[int, Expr], block: Statements) -> None:
        type = step.type
        if not isinstance(shape, Size):
            name = self._context.variables.new(f"{step.tensor} member")
            block.define(name, shape)
            shape = Size(SHAPE, name)
        guard = both(length_guard(shape), *map(length_guard, lengths.values()))
        counts = [
            _len(as_sizes(lengths[index])) if index in lengths else Const(INT, 1) for index in range(len(type.dims))
        ]
        rest = len(counts) if type.rest is None else type.rest
        least = _sum([*counts[:rest], *counts[rest + 1 :]])
        tests: list[Expr] = []
        if type.rest is None or least != Const(INT, 0):
            tests.append(Apply(BOOL, "eq" if type.rest is None else "ge", (_len(shape), least)))
        for index, dim in enumerate(type.dims):
            start = _sum(counts[:index]) if index <= rest else _from_end(shape, counts[index:])
            stop = _sum(counts[: index + 1]) if index < rest else _from_end(shape, counts[index + 1 :])
            tests += self._entry(dim, _axes(shape, start, stop) if dim.many else _axis(shape, start), block)
        if not tests:
            return
        mismatch, message = opposite(both(*tests)), f"{step.tensor} must be {type.text}"
        if forgetting := self._forgetting([step]):
            inner = Statements(block, guard)
            inner.fail_if(mismatch, message)
            block.branch(guard, inner.lines, forgetting)
        else:
            block.fail_if(both(guard, Statements(block, guard).simplify(mismatch)), message)

    def _entry(self, dim: Dim, actual: Expr, block: Statements) -> list[Expr]:
        if dim.binds:
            variable: Expr = self._variable(dim.binds)
            if self._dims[dim.binds].per_member:
                variable = Apply(actual.type, "subscript", (variable, MEMBER_INDEX))
            if dim.affine:
                return [self._solved(dim.affine, variable, actual)]
            match = helper(BOOL, "Match", variable, actual)
            if dim.binds in self._broadcasting:
                return [helper(BOOL, "Broadcast", variable, actual), *([] if dim.broadcast else [match])]
            return [helper(BOOL, "BroadcastsTo", actual, variable) if dim.broadcast else match]
        if value := dim.value and self._if_readable(dim.value):
            value = block.substituted(value)
            test = "BroadcastsTo" if dim.broadcast else "Agree"
            if dim.many:
                return [either(opposite(length_guard(value)), helper(BOOL, test, actual, as_sizes(value)))]
            return [helper(BOOL, test, actual, as_size(value))]
        return []

    def _solved(self, affine: Affine, variable: Expr, actual: Expr) -> Expr:
        """The match of a size like `B + 1`, which binds `B` if the size is known."""
        tests: list[Expr] = []
        size = actual
        if affine.offset > 0:
            tests.append(Apply(BOOL, "ge", (actual, Const(INT, affine.offset))))
        if affine.offset:
            size = Apply(INT, "sub" if affine.offset > 0 else "add", (actual, Const(INT, abs(affine.offset))))
        if affine.scale != 1:
            scale = Const(INT, affine.scale)
            tests.append(Apply(BOOL, "eq", (Apply(INT, "mod", (size, scale)), Const(INT, 0))))
            size = Apply(INT, "floordiv", (size, scale))
        if_unknown: Expr = TRUE
        if affine.name in self._broadcasting:
            tests.append(helper(BOOL, "Broadcast", variable, size))
            if_unknown = helper(BOOL, "Broadcast", variable, UNKNOWN_DIM)
        is_unknown = Apply(BOOL, "eq", (actual, UNKNOWN_DIM))
        return choose(is_unknown, if_unknown, both(*tests, helper(BOOL, "Match", variable, size)))

    def _if_readable(self, expr: Expr) -> Expr | None:
        try:
            return self._read(expr)
        except Unreadable:
            return None

    def _variable(self, name: str) -> Size:
        if name not in self._variables:
            dim = self._dims[name]
            variable = self._context.variables.new(name, "Dim")
            self._variables[name] = Size(_dim_expr(dim).type, variable, has_length=dim.per_member)
        return self._variables[name]


def _dim_expr(dim: DimName) -> Name:
    type = SHAPE if dim.many else INT
    return Name(list_of(type) if dim.per_member else type, dim.name)


def _unknown(dim: DimName) -> Name:
    return UNKNOWN_RANK if dim.many else UNKNOWN_DIM


def _broadcasting_dims(plan: Sequence[Step]) -> set[str]:
    """The dims that a `~` entry may meet before they have their size. They start at 1 and grow."""
    exact, broadcasting = set(), set()
    for outer in plan:
        for step in steps_in([outer]):
            for dim in step.type.dims if isinstance(step, ExpectShape) else ():
                if dim.binds and dim.broadcast and dim.binds not in exact:
                    broadcasting.add(dim.binds)
                elif dim.binds and step is outer:
                    exact.add(dim.binds)
    return broadcasting


def _untransposed(shape: Expr, value: Expr) -> Expr | None:
    """The shape that a passed tensor had after its last reshape, if that can be told."""
    for view in views_of(value):
        if view.function == "reshape":
            break
        if view.function in ("t", "transpose"):
            if shape.type != SHAPE or not all(isinstance(axis, Const) for axis in view.args[1:]):
                return None
            shape = helper(SHAPE, "Transposed", shape, *(view.args[1:] or (Const(INT, 0), Const(INT, -1))))
    return shape


def _is_worth_checking(term: Expr) -> bool:
    """The def has the rules about dtypes alone. Arithmetic on a float attribute, which CANN rounds, could misjudge."""
    nodes = list(walk(term, into_lets=True))
    only_dtypes = all(node.type.required == DTYPE for node in nodes if isinstance(node, Name))
    computes_floats = any(isinstance(node, Apply) and node.type == FLOAT and len(node.args) == 2 for node in nodes)
    reads_float = any(isinstance(node, Name) and node.type.required.kind in ("float", "Scalar") for node in nodes)
    return not only_dtypes and not (computes_floats and reads_float)


def _is_counted(index: int, dim: Dim, type: Shaped) -> bool:
    return dim.many and index != type.rest


def _len(items: Expr) -> Expr:
    return Apply(INT, "len", (items,))


def _sum(counts: Sequence[Expr]) -> Expr:
    number = sum(count.value for count in counts if isinstance(count, Const))
    parts = [count for count in counts if not isinstance(count, Const)]
    total, *others = [*parts, Const(INT, number)] if number or not parts else parts
    for other in others:
        total = Apply(INT, "add", (total, other))
    return total


def _from_end(shape: Expr, counts: Sequence[Expr]) -> Expr:
    """The axis that has these after it. Python's negative index, where that is a number other than 0."""
    total = _sum(counts)
    if isinstance(total, Const):
        return Const(INT, -total.value) if total.value else Const(NONE, None)
    return Apply(INT, "sub", (_len(shape), total))


def _axis(shape: Expr, axis: Expr) -> Expr:
    """The rank has been checked, so the axis is there."""
    if isinstance(axis, Const) and axis.value < 0:
        axis = Apply(INT, "sub", (_len(shape), Const(INT, -axis.value)))
    return Apply(INT, "subscript", (shape, axis))


def _axes(shape: Expr, start: Expr, stop: Expr) -> Expr:
    if start == Const(INT, 0) and stop.type == NONE:
        return shape
    return Apply(SHAPE, "slice", (shape, start, stop, Const(NONE, None)))
