"""The statements of an op's `check`: its plan, and then the declaration of its outputs."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from opgen.ascend import SOCS
from opgen.emit.cpp import spelling
from opgen.emit.cpp.expressions import Lowering, joined
from opgen.emit.cpp.spelling import identifier, string
from opgen.expr.builtins import names_where
from opgen.expr.operators import gather
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, names, negate, terms, walk
from opgen.expr.types import INT
from opgen.model.op import DtypeRow, Op
from opgen.model.plan import ExpectAbsent, ExpectDtype, ExpectDtypeRow, ExpectShape, If, Rule, Step, steps_in
from opgen.model.randomness import DRAWN
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches, spell_type

_CAN_FAIL = names_where(lambda builtin: builtin.can_fail)
_CAN_OVERFLOW = names_where(lambda builtin: builtin.can_overflow)
# What C++ computes from symbolic ints without their values.
_SYMBOLIC = {"add", "sub", "mul", "neg", "floordiv", "mod", "ceil_div", "abs", "min", "max", "sum", "prod"}
_SYMBOLIC |= {"eq", "ne", "lt", "le", "gt", "ge", "in", "len", "concat", "spread", "unwrap", "present"}


def lowering_for(op: Op, package: str, kind: type[Lowering] = Lowering) -> Lowering:
    checked = {dim.name for dim in op.dims} - _always_bound(op.plan)
    inexact = {*(dim.name for dim in op.dims), *op.type_variables, *(output.name for output in op.outputs)}
    inexact.update(DRAWN if op.random else ())
    return kind(package, checked, inexact)


def _always_bound(steps: Sequence[Step]) -> set[str]:
    bound: set[str] = set()
    for step in steps:
        if isinstance(step, If):
            bound |= _always_bound(step.then) & _always_bound(step.otherwise)
        elif isinstance(step, ExpectShape) and not step.type.is_list:
            bound |= {dim.binds for dim in step.type.dims if dim.binds}
    return bound


def branch(condition: Expr, then: Sequence[str], otherwise: Sequence[str], lower: Lowering) -> list[str]:
    if not then:
        return branch(negate(condition), otherwise, then, lower) if otherwise else []
    if len(then) == 1 and not otherwise:
        return [f"if ({lower(condition)}) {then[0]}"]
    return [f"if ({lower(condition)}) {{", *then, *(["} else {", *otherwise] if otherwise else []), "}"]


def declaration(name: str, type: TensorType, lower: Lowering) -> list[str]:
    """The statements that give an output or a scratch tensor its dtype and shape."""
    if isinstance(type, Choice):
        then, otherwise = declaration(name, type.then, lower), declaration(name, type.otherwise, lower)
        return branch(type.condition.root, then, otherwise, lower)
    if type is None:
        return []
    entries = [
        Apply(dim.value.type, "spread", (dim.value,)) if dim.many else dim.value for dim in type.dims if dim.value
    ]
    shape = (
        str(lower(gather(entries)))
        if any(dim.many for dim in type.dims)
        else f"{{{joined(list(map(lower, entries)))}}}"
    )
    declare = f"{identifier(name)}.declare({lower(type.dtype.root)}, {shape});"
    if not type.is_list:
        return [declare]
    first, *others = type.lengths
    length = f"py::len({lower(first)})"
    checks = [_length_check(f"py::len({lower(items)})", length, _name_of(items), _name_of(first)) for items in others]
    return [*checks, *_for_each_member(length, declare)]


class CheckWriter:
    def __init__(self, op: Op, lower: Lowering) -> None:
        self._op, self._lower = op, lower
        self._per_member = {dim.name for dim in op.dims if dim.per_member}
        self._symbolic = {dim.name for dim in op.dims}
        self._symbolic |= {a.name for a in op.arguments if a.type.base in ("SymInt", "Scalar")}

    def paragraphs(self) -> list[list[str]]:
        """The statements, in groups that a blank line sets apart."""
        groups: list[list[str]] = []
        for kind, steps in groupby(self._op.plan, _kind):
            if kind == "rule":
                groups += map(self._step, steps)
            else:
                groups.append([line for step in steps for line in (*self._naming(step), *self._step(step))])
        outputs: list[str] = []
        for output in self._op.outputs:
            outputs += _naming(output.name, output.type, may_be_negative=self._has_given_size(output.type))
            outputs += declaration(output.name, output.type, self._lower)
        return [group for group in (*groups, outputs) if group]

    def _has_given_size(self, type: TensorType) -> bool:
        """Whether a size comes from an int argument, which the caller may make negative."""
        ints = {argument.name for argument in self._op.arguments if not argument.type.is_tensor}
        sizes = (dim.value for shaped, _ in branches(type) if shaped for dim in shaped.dims if dim.value)
        return any(not ints.isdisjoint(names(size, into_lets=True)) for size in sizes)

    def _naming(self, step: Step) -> list[str]:
        """Only the steps that compute something of an input's type can meet an error in it."""
        for inner in steps_in([step]):
            if isinstance(inner, ExpectShape) and any(dim.value and not dim.affine for dim in inner.type.dims):
                return _naming(inner.tensor, self._op.inputs[inner.tensor])
            if isinstance(inner, ExpectDtype) and not inner.binds and not isinstance(inner.dtype.root, Const):
                return _naming(inner.tensor, self._op.inputs[inner.tensor])
        return []

    def _steps(self, steps: Sequence[Step]) -> list[str]:
        return [line for step in steps for line in self._step(step)]

    def _step(self, step: Step) -> list[str]:
        lower = self._lower
        match step:
            case If():
                return branch(step.condition, self._steps(step.then), self._steps(step.otherwise), lower)
            case ExpectAbsent(tensor=name):
                return [f"match_absent({self._tensors(name)}, {string(name)});"]
            case ExpectDtype(tensor=name, dtype=dtype):
                named = [] if step.binds or isinstance(dtype.root, Const) else [string(dtype.text)]
                return [f"match_dtype({joined([self._tensors(name), lower(dtype.root), string(name), *named])});"]
            case ExpectDtypeRow():
                rows = self._op.dtype_rows
                return [
                    *(line for row in rows for line in self._row(row)),
                    f"require_dtypes({string(_spell_rows(rows))});",
                ]
            case ExpectShape(tensor=name, type=type):
                return list(self._shape(name, type))
        assert isinstance(step, Rule)
        texts = [string(text) for text in (step.condition.text, step.message) if text]
        return [f"rule({joined(texts)});", *map(self._term, terms(step.condition.root))]

    def _term(self, term: Expr) -> str:
        condition = self._lower.exactly(term).text
        if self._branches_on_size(term):
            return f"TORCH_SYM_CHECK(op::if_decidable([&] {{ return {condition}; }}), broken_rule());"
        # A comma between braces would end a macro's argument, unless brackets stand around it.
        outside = re.sub(r'"(\\.|[^"\\])*"', "", condition)
        while (fewer := re.sub(r"\([^()]*\)", "", outside)) != outside:
            outside = fewer
        return f"TORCH_SYM_CHECK({f'({condition})' if ',' in outside else condition}, broken_rule());"

    def _branches_on_size(self, term: Expr) -> bool:
        """Whether C++ needs the value of a size to go on, which torch.compile lacks if it depends on data."""
        return any(self._is_symbolic(part) for node in walk(term, into_lets=True) for part in _must_be_known(node))

    def _is_symbolic(self, expr: Expr) -> bool:
        match expr:
            case Apply(function="len" | "ndim" | "present" | "dtype"):
                return False
            case Apply(function="shape" | "numel") | Local():
                return True
            case Name(definition=Expr() as definition):
                return self._is_symbolic(definition)
            case Name(name=name):
                return name in self._symbolic
        return any(map(self._is_symbolic, expr.children))

    def _tensors(self, name: str) -> str:
        argument = self._op.schema.argument(name)
        assert argument
        if argument.type.optional and argument.type.is_list:
            return f"{identifier(name)}.value_or(op::Tensors())"
        return identifier(name)

    def _row(self, row: DtypeRow) -> list[str]:
        fits = [
            f"op::among({self._dtype_key(name)}, {{{joined(list(map(spelling.dtype, dtypes)))}}})"
            for name, dtypes in row.dtypes.items()
        ]
        chips = "" if row.socs == SOCS else spelling.chips(row.socs)
        then = [f"{identifier(name)}.bind({spelling.dtype(row.dtypes[name][0])});" for name in self._op.row_variables]
        then.append(f"allow_dtypes({chips});")
        return (
            [f"if ({' && '.join(fits)}) {then[0]}"] if len(then) == 1 else [f"if ({' && '.join(fits)}) {{", *then, "}"]
        )

    def _dtype_key(self, name: str) -> str:
        return f"{identifier(name)}()" if name in self._op.lets else identifier(name)

    def _shape(self, name: str, type: Shaped) -> Iterator[str]:
        entries = joined([self._entry(dim, index == type.rest) for index, dim in enumerate(type.dims)])
        tensor = self._tensors(name)
        matched = f"{tensor}[member]" if type.is_list else tensor
        match = f"match_shape({matched}, {{{entries}}}, {string(name)}, {string(type.text)});"
        if not type.is_list:
            yield match
            return
        length = f"py::len({tensor})"
        for dim in dict.fromkeys(dim.binds for dim in type.dims if dim.binds in self._per_member and dim.binds):
            yield _length_check(length, f"{identifier(dim)}.length_or({length})", name, dim)
        for items in type.lengths:
            yield _length_check(length, f"py::len({self._lower(items)})", name, _name_of(items))
        yield from _for_each_member(length, match)

    def _entry(self, dim: Dim, is_rest: bool) -> str:
        if dim.binds:
            text = f"{identifier(dim.binds)}.of(member)" if dim.binds in self._per_member else identifier(dim.binds)
            if dim.affine and dim.affine.scale != 1:
                text = f"op::times({text}, {dim.affine.scale})"
            if dim.affine and dim.affine.offset:
                text = f"op::plus({text}, {dim.affine.offset})"
        elif dim.value:
            text = str(self._lower(dim.value))
        else:
            return "op::rest()" if is_rest else "op::kAnySize"
        text = f"op::or_one({text})" if dim.broadcast else text
        return f"op::rest({text})" if is_rest else text


def _must_be_known(node: Expr) -> Sequence[Expr]:
    """The parts of a node whose values C++ cannot leave as symbols."""
    match node:
        case Comprehension(condition=Expr() as condition):
            return [condition]
        case Apply(function="if", args=(condition, *_)):
            return [condition]
        case Apply(function="index" | "slice", args=(_, *places)):
            return places
        case Apply(function=function, args=args):
            is_of_ints = all("float" not in str(arg.type) and "bool" not in str(arg.type) for arg in args)
            return [] if function in ("all", "any", "list") or (function in _SYMBOLIC and is_of_ints) else args
    return []


def _kind(step: Step) -> str:
    if isinstance(step, If):
        return _kind((*step.then, *step.otherwise)[0])
    if isinstance(step, Rule):
        return "rule"
    return "shape" if isinstance(step, ExpectShape) else "dtype"


def _naming(name: str, type: TensorType, *, may_be_negative: bool = False) -> list[str]:
    """A statement that makes an error quote this type, if computing the type can fail."""
    parts: list[Expr] = []
    for shaped, facts in branches(type):
        parts += [*facts, shaped.dtype.root, *(dim.value for dim in shaped.dims if dim.value)] if shaped else facts
    if may_be_negative or any(_can_fail(node) for part in parts for node in walk(part, into_lets=True)):
        return [f"rule({string(f'{name}: {spell_type(type)}')});"]
    return []


def _can_fail(node: Expr) -> bool:
    if not isinstance(node, Apply):
        return False
    makes_long_list = node.function in ("repeat", "range")
    return node.function in _CAN_FAIL or makes_long_list or (node.type == INT and node.function in _CAN_OVERFLOW)


def _name_of(items: Expr) -> str:
    return next(node.name for node in walk(items) if isinstance(node, Name))


def _length_check(length: str, wanted: str, name: str, like: str) -> str:
    return f"match_length({length}, {wanted}, {string(name)}, {string(like)});"


def _for_each_member(length: str, statement: str) -> list[str]:
    return [f"for (const op::Int& member : py::range(0, {length})) {{", statement, "}"]


def _spell_rows(rows: Sequence[DtypeRow]) -> str:
    return "; or ".join(" and ".join(f"{key} in [{', '.join(d)}]" for key, d in row.dtypes.items()) for row in rows)
