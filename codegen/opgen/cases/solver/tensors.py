"""Restates an op's tensors as expressions over plain variables, which the search can change one at a time.

Besides the spec's own names there are `x?` (whether `x` is given), `x.format`, `x.length` for a list, `x[1]` for a dim
without a name, and `x~B.way` for how `x` broadcasts `~B`. No name in a spec can be spelled so.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from opgen.ascend import PLAIN
from opgen.cases.solver.terms import both, choice, each, given, item, listed, number, spread, term, test
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.settings import setting_name
from opgen.expr.tree import FALSE, MEMBER, TRUE, Apply, Comprehension, Const, Expr, Local, Name, OpCall, names, negate
from opgen.expr.types import BOOL, DTYPE, FORMAT, INT, NONE, SHAPE, STR, list_of
from opgen.model.needs_grad import asked_for_gradients
from opgen.model.op import Op
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches, may_be_absent

SOC = Name(STR, "the chip")
# How a tensor may stand to a dim, or a list of dims, that it marks `~`.
WAYS = {INT: ("full", "one"), SHAPE: ("full", "first", "last", "missing", "middle")}
# Where an expression holds a tensor whole, it becomes a list of these.
_PARTS = ("shape", "dtype", "format")


def setting_variable(name: str) -> Name:
    return Name(BOOL, f"the setting {name}")


@dataclass(frozen=True)
class Tensor:
    name: str
    is_list: bool
    is_given: Expr
    # A list of shapes, for a list. A written case overrides it.
    shape: Name
    dtype: Expr
    format: Name


@dataclass(frozen=True)
class Use:
    """One dim in one branch of an input's type."""

    tensor: str
    dim: Name
    applies: Expr
    # What stands in its place, if it is marked `~`. A written shape overrides it.
    broadcast: Name | None = None


@dataclass
class Tensors:
    op: Op
    # The variables that the spec does not name, each with a first value.
    extra: dict[str, Any] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)
    # What ties those variables together.
    ties: list[Expr] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._types = {**self.op.inputs, **{out.argument: out.type for out in self.op.outputs if out.argument}}
        self._per_member = {dim.name for dim in self.op.dims if dim.per_member}
        self._lets: dict[str, Name] = {}
        self._open: set[str] = set()
        self.by_name: dict[str, Tensor] = {}
        for name in self._types:
            self._tensor(name)
        self.extra |= {f"{name}.requires_grad": False for name in asked_for_gradients(self.op)}

    def lower(self, expr: Expr) -> Expr:
        """`expr`, over variables in place of tensors."""
        match expr:
            case Name(name=name) if name in self._types:
                return self._whole(self._tensor(name))
            case Name(name=name, definition=Expr() as definition):
                if name not in self._lets:
                    self._lets[name] = Name(expr.type, name, self.lower(definition))
                return self._lets[name]
            case Comprehension(element=element, source=source, condition=condition):
                condition = condition and self.lower(condition)
                return replace(expr, element=self.lower(element), source=self.lower(source), condition=condition)
            case (
                OpCall()
                | Apply(function="t" | "transpose" | "reshape" | "to" | "as_acl" | "format_cast" | "tensor" | "member")
            ):
                # Only a launch makes these, and the search knows no more of them than of its scratch tensors.
                return Name(expr.type, "a view")
            # The search makes contiguous tensors. A call gets its layouts afterwards.
            case Apply(function="contiguous", args=(owner,)):
                return self.lower(owner)
            case Apply(function="is_contiguous"):
                return TRUE
            case Apply(function="strides", args=(owner,)):
                return _contiguous_strides(self._part(owner, "shape"))
            case Apply(function="stride", args=(owner, axis)):
                return item(_contiguous_strides(self._part(owner, "shape")), self.lower(axis))
            case Apply(function="needs_grad", args=(Name(name=name),)):
                variable = Name(BOOL, f"{name}.requires_grad")
                return both(self._is_given(name), variable) if variable.name in self.extra else FALSE
            case Apply(function="setting"):
                return setting_variable(str(setting_name(expr)))
            case Apply(function="soc"):
                return SOC
            case Apply(function="present", args=(owner,)) if owner_name := self._owner(owner):
                return self._is_given(owner_name)
            case Apply(function="shape" | "dtype" | "format" as part, args=(owner,)):
                return self._part(owner, part)
            case Apply(function="len", args=(items,)) if owner_name := self._owner(items):
                return self._length(owner_name)
            case Apply(function="ndim", args=(owner,)):
                return self._ndim(owner)
            case Apply(function="numel", args=(owner,)):
                return number("prod", self._part(owner, "shape"))
            case Apply(function="sum" | "prod" | "min" | "max" | "all" | "any" | "len") if not names(expr):
                return _computed_once(expr)
            case Apply(function=function, args=args):
                lowered = tuple(map(self.lower, args))
                is_unchanged = all(old is new for old, new in zip(args, lowered, strict=True))
                return expr if is_unchanged else Apply(expr.type, function, lowered)
        return expr

    def _owner(self, expr: Expr) -> str | None:
        """The tensor that `expr` is, perhaps under another name that a `let` gives it."""
        match expr:
            case Name(name=name) if name in self._types:
                return name
            case Name(definition=Expr() as inner) | Apply(function="unwrap", args=(inner,)):
                return self._owner(inner)
        return None

    def _length(self, name: str) -> Expr:
        is_never_empty = self._is_given(name) is not TRUE or not may_be_absent(self._types[name])
        return Name(INT, f"{name}.length") if is_never_empty else number("len", self._tensor(name).shape)

    def _part(self, owner: Expr, part: str) -> Expr:
        if isinstance(owner, Apply) and owner.function == "index" and self._owner(owner.args[0]):
            shared = self._part(owner.args[0], part)
            return item(shared, self.lower(owner.args[1])) if part == "shape" else shared
        if (name := self._owner(owner)) is None:
            type = {"shape": SHAPE, "dtype": DTYPE, "format": FORMAT}[part]
            return Apply(type, "index", (self.lower(owner), term(_PARTS.index(part))))
        if name in self._open:
            return self._read_by_itself(name, part)
        found: Expr = getattr(self._tensor(name), part)
        return found

    def _ndim(self, owner: Expr) -> Expr:
        name = self._owner(owner)
        if name and name not in self._open:
            self._tensor(name)
        if name and (name in self._open or f"{name}.ndim" in self.extra):
            return self._read_by_itself(name, "ndim")
        return number("len", self._part(owner, "shape"))

    def _read_by_itself(self, name: str, part: str) -> Name:
        """A type that reads its own tensor reads a variable, which `ties` keeps equal to the tensor's."""
        first = next(shaped for shaped, _ in branches(self._types[name]) if shaped)
        type, start = {"ndim": (INT, len(first.dims)), "shape": (SHAPE, [3, 4]), "dtype": (DTYPE, "float32")}[part]
        variable = Name(type, f"{name}.ndim" if part == "ndim" else f"{name}.own {part}")
        self.extra.setdefault(variable.name, start)
        return variable

    def _whole(self, tensor: Tensor) -> Expr:
        if tensor.is_list:
            parts = listed(SHAPE, (item(tensor.shape, MEMBER), tensor.dtype, tensor.format))
            whole: Expr = each(MEMBER, number("len", tensor.shape), parts)
        else:
            whole = listed(SHAPE, (tensor.shape, tensor.dtype, tensor.format))
        return whole if tensor.is_given is TRUE else choice(tensor.is_given, whole, Const(NONE, None))

    def _is_given(self, name: str) -> Expr:
        argument = self.op.schema.argument(name)
        if argument is None or not argument.type.optional:
            return TRUE
        self.extra.setdefault(f"{name}?", False)
        return Name(BOOL, f"{name}?")

    def _tensor(self, name: str) -> Tensor:
        if name in self.by_name:
            return self.by_name[name]
        argument, type, is_given = self.op.schema.argument(name), self._types[name], self._is_given(name)
        assert argument
        self._open.add(name)
        if argument.type.is_list:
            self.extra[f"{name}.length"] = 2
        shape, dtype = self._shape_and_dtype(name, type, is_given, argument.type.is_list)
        self._open.remove(name)
        formats = self.op.formats[name]
        self.extra[f"{name}.format"] = PLAIN if PLAIN in formats else formats[0]
        whole = Name(shape.type, f"{name}.shape", shape)
        tensor = Tensor(name, argument.type.is_list, is_given, whole, dtype, Name(FORMAT, f"{name}.format"))
        for variable, actual in (("ndim", number("len", whole)), ("own shape", whole), ("own dtype", dtype)):
            if f"{name}.{variable}" in self.extra:
                self.ties.append(given(is_given, test("eq", Name(actual.type, f"{name}.{variable}"), actual)))
        self.by_name[name] = tensor
        return tensor

    def _shape_and_dtype(self, name: str, type: TensorType, applies: Expr, is_list: bool) -> tuple[Expr, Expr]:
        if isinstance(type, Choice):
            condition = self.lower(type.condition.root)
            then = self._shape_and_dtype(name, type.then, both(applies, condition), is_list)
            otherwise = self._shape_and_dtype(name, type.otherwise, both(applies, negate(condition)), is_list)
            return choice(condition, then[0], otherwise[0]), choice(condition, then[1], otherwise[1])
        if type is None:
            if name in self.op.inputs and (not is_list or self._is_given(name) is not TRUE):
                self.ties.append(negate(applies))
            return listed(SHAPE if is_list else INT, ()), Const(DTYPE, "float32")
        sizes = [self._size(name, index, dim, applies) for index, dim in enumerate(type.dims)]
        shape = listed(INT, (spread(size) if dim.many else size for dim, size in zip(type.dims, sizes, strict=True)))
        return (self._members(name, type, shape, applies) if is_list else shape), self.lower(type.dtype.root)

    def _members(self, name: str, type: Shaped, shape: Expr, applies: Expr) -> Expr:
        length = Name(INT, f"{name}.length")
        bound = [self._dim(dim.name, dim.many) for dim in type.dims if dim.name in self._per_member]
        for values in dict.fromkeys([*bound, *map(self.lower, type.lengths)]):
            self.ties.append(given(applies, test("eq", number("len", values), length)))
        return each(MEMBER, length, shape)

    def _dim(self, name: str | None, many: bool) -> Name:
        type = SHAPE if many else INT
        return Name(list_of(type) if name in self._per_member else type, name or "")

    def _size(self, tensor: str, index: int, dim: Dim, applies: Expr) -> Expr:
        if dim.affine:
            self.uses.append(Use(tensor, self._dim(dim.affine.name, many=False), applies))
        if dim.name is None and dim.value is not None and not dim.broadcast:
            if isinstance(dim.value, Name) and any(dim.value.name == bound.name for bound in self.op.dims):
                self.uses.append(Use(tensor, self._dim(dim.value.name, dim.many), applies))
            return self.lower(dim.value)
        if dim.name in self._per_member:
            self.uses.append(Use(tensor, self._dim(dim.name, dim.many), applies))
            return item(self.uses[-1].dim, MEMBER)
        if dim.name is None and dim.value is not None:
            label = dim.value.name if isinstance(dim.value, Name) else f"axis{index}"
            named = Name(dim.value.type, f"{tensor} full size {index}", self.lower(dim.value))
        else:
            label = dim.name or (f"{tensor}[*{index}]" if dim.many else f"{tensor}[{index}]")
            named = self._dim(label, dim.many)
        own = self._broadcast(f"{tensor}~{label}", named) if dim.broadcast else None
        self.uses.append(Use(tensor, named, applies, own))
        return own or named

    def _broadcast(self, name: str, full: Expr) -> Name:
        way = Name(STR, f"{name}.way")
        self.extra[way.name] = "full"
        if full.type == INT:
            return Name(INT, name, choice(test("eq", way, "full"), full, term(1)))
        tail, head = _slice(full, 1, None), _slice(full, None, -1)
        first, last = Apply(SHAPE, "concat", (term([1]), tail)), Apply(SHAPE, "concat", (head, term([1])))
        middle = listed(INT, (spread(_slice(full, None, 1)), term(1), spread(_slice(full, 2, None))))
        size: Expr = tail
        for how, sizes in (("middle", middle), ("last", last), ("first", first), ("full", full)):
            size = choice(test("eq", way, how), sizes, size)
        return Name(SHAPE, name, size)


def _contiguous_strides(shape: Expr) -> Expr:
    axis = Local(INT, "axis of stride")
    later_sizes = Apply(SHAPE, "slice", (shape, number("add", axis, 1), term(None), term(None)))
    axes = Apply(SHAPE, "range", (term(0), number("len", shape), term(1)))
    return Comprehension(SHAPE, number("prod", later_sizes), axis.name, axes, None)


def _computed_once(expr: Expr) -> Expr:
    """`expr` reads no name, but may go through a long list each time that it is evaluated."""
    try:
        return Const(expr.type, evaluate(expr, {}))
    except EvaluationError:
        return expr


def _slice(sizes: Expr, start: int | None, stop: int | None) -> Expr:
    return Apply(SHAPE, "slice", (sizes, term(start), term(stop), term(None)))
