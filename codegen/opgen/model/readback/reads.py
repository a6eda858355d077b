"""Which names one passed value shows, and the way from that value to each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from opgen.expr.builtins import BUILTINS, Property, names_where
from opgen.expr.operators import is_spread
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, names, walk
from opgen.expr.types import DTYPE, INT, SHAPE, TENSOR


class Take(Enum):
    """What to take of a value."""

    SHAPE = auto()
    DTYPE = auto()
    ELEMENTS = auto()
    # From a number or a list to an int64 or float64 tensor with one axis.
    TENSOR = auto()
    # From a dtype to its number in CANN, and back.
    ACL_NUMBER = auto()
    DTYPE_OF_ACL_NUMBER = auto()
    # From a dtype to its number in torch.
    DTYPE_CODE = auto()
    # From a dtype's number in CANN to torch_npu's, which is 256 more.
    CODE_OF_ACL_NUMBER = auto()


# A number or a slice is an index into a list.
Path = tuple[Take | int | slice, ...]

CONVERSIONS = names_where(lambda builtin: builtin.role == "conversion")
VIEWS = names_where(lambda builtin: builtin.role == "view")
TRANSPOSITIONS = ("t", "transpose")

# The way from a function's result to its first argument, and to its second.
_TO_FIRST: dict[str, Path] = {
    **dict.fromkeys(CONVERSIONS, ()),
    "acl_dtype": (Take.DTYPE_OF_ACL_NUMBER,),
    "acl_dtype_of_code": (Take.CODE_OF_ACL_NUMBER,),
    "dtype_of_code": (Take.DTYPE_CODE,),
    "tensor": (Take.ELEMENTS,),
}
_TO_SECOND: dict[Property, Path] = {
    "shape": (Take.SHAPE,),
    "dtype": (Take.DTYPE,),
    "acl dtype": (Take.DTYPE, Take.ACL_NUMBER),
}


@dataclass(frozen=True)
class Read:
    """A name is what `path` leads to, from a passed value."""

    target: Name
    path: Path = ()
    # For a tensor: the views that the launch takes of it, the last one first.
    views: tuple[Apply, ...] = ()

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def is_tensor(self) -> bool:
        return self.target.type.holds_tensors

    @property
    def hides_shape(self) -> bool:
        return any(BUILTINS[view.function].sets == "shape" for view in self.views)

    @property
    def hides_dtype(self) -> bool:
        return any(map(_sets_dtype, self.views))


def reads_of(expr: Expr) -> Iterator[Read]:
    match expr:
        case Name(definition=definition):
            yield Read(expr)
            if isinstance(definition, Apply) and definition.function == "list":
                yield from reads_of(definition)
        case Comprehension() if _views_each_member(expr):
            yield from reads_of(_with_root(expr.element, expr.source))
        case Apply(function="list", args=items):
            yield from _reads_of_items(items)
        case Apply(function="if", args=(condition, then, otherwise)):
            # `n if n is not None else 1`: the kernel gets the same from a caller who passes the default.
            found = [*reads_of(then), *reads_of(otherwise)]
            if len(found) == 1 and names(condition) == [found[0].name]:
                yield from found
        case Apply(function="tolist" | "item" as function, args=(tensor,)):
            # The numbers hide the tensor's dtype, as a cast would, and one number hides its shape too.
            if function == "item":
                tensor = Apply(TENSOR, "reshape", (tensor, Apply(SHAPE, "list", (Const(INT, 1),))))
            wide = "int64" if expr.type in (INT, SHAPE) else "float64"
            yield from _reads_at((Take.TENSOR,), Apply(TENSOR, "to", (tensor, Const(DTYPE, wide))))
        case Apply(function=function, args=(first, *others)):
            if function in VIEWS:
                yield from _reads_through(expr, first)
            if function in _TO_FIRST:
                yield from _reads_at(_TO_FIRST[function], first)
            if function in BUILTINS and (property := BUILTINS[function].sets):
                yield from _reads_at(_TO_SECOND[property], others[0])


def root_of(expr: Expr) -> Expr:
    """What a view or a conversion is of."""
    while isinstance(expr, Apply) and expr.function in CONVERSIONS | VIEWS:
        expr = expr.args[0]
    return root_of(expr.source) if isinstance(expr, Comprehension) and _views_each_member(expr) else expr


def _views_each_member(expr: Comprehension) -> bool:
    """Whether it takes the same views of every tensor in a list, as `[w.t() for w in weights]` does."""
    member = Local(TENSOR, expr.variable)
    is_whole = not expr.condition and not expr.flatten
    return is_whole and root_of(expr.element) == member and list(walk(expr.element)).count(member) == 1


def _with_root(views: Expr, root: Expr) -> Expr:
    if not isinstance(views, Apply):
        return root
    return replace(views, args=(_with_root(views.args[0], root), *views.args[1:]))


def _reads_at(path: Path, expr: Expr) -> Iterator[Read]:
    return (replace(read, path=(*path, *read.path)) for read in reads_of(expr))


def _reads_through(view: Apply, tensor: Expr) -> Iterator[Read]:
    for read in reads_of(tensor):
        if read.is_tensor:
            yield replace(read, views=(view, *read.views))
        elif read.path[0] is Take.DTYPE:
            if not _sets_dtype(view):
                yield read
        elif view.function not in TRANSPOSITIONS and BUILTINS[view.function].sets != "shape":
            yield read


def _sets_dtype(view: Apply) -> bool:
    return BUILTINS[view.function].sets in ("dtype", "acl dtype")


def _reads_of_items(items: tuple[Expr, ...]) -> Iterator[Read]:
    """Between two `*`, an item has no known index."""
    spreads = [index for index, item in enumerate(items) if is_spread(item)]
    for index, item in enumerate(items):
        following = len(items) - index - 1
        if not spreads or index < spreads[0]:
            yield from _reads_at((index,), item)
        elif index > spreads[-1]:
            yield from _reads_at((-following - 1,), item)
        elif spreads == [index]:
            yield from _reads_at((slice(index, -following or None),), item.children[0])
