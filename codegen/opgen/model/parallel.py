"""How an entry of a tensor type depends on dims: it passes a size on as it is, or computes with it."""

from collections.abc import Iterator

from opgen.expr.tree import Apply, Expr, Name
from opgen.model.tensor_types import Dim


def passed_on(expr: Expr) -> tuple[Expr, ...]:
    """The parts of `expr` whose sizes can reach its value unchanged, as `dims` in `dims[:axis]`."""
    match expr:
        case Name(definition=Expr() as definition):
            return (definition,)
        case Apply(function="if", args=(_, *branches)):
            return tuple(branches)
        case Apply(function="index" | "slice" | "spread" | "unwrap" | "widen"):
            return expr.args[:1]
        case Apply(function="list" | "concat"):
            return expr.args
    return ()


def sources(expr: Expr) -> Iterator[Expr]:
    """Where the sizes in the value of `expr` come from: names, `.shape`s and computations."""
    parts = passed_on(expr)
    if not parts:
        yield expr
    for part in parts:
        yield from sources(part)


def is_shape(expr: Expr) -> bool:
    return isinstance(expr, Apply) and expr.function == "shape"


def may_carry(entry: Dim, name: str) -> bool:
    """Whether the entry can be the dim `name` in some call."""
    found = sources(entry.value) if entry.value and not entry.affine else ()
    return entry.name == name or any(is_shape(source) or _is_name(source, name) for source in found)


def is_whole(entry: Dim, name: str) -> bool:
    return entry.name == name or (entry.value is not None and _is_name(entry.value, name))


def computes_with(entry: Dim, name: str) -> bool:
    """Whether the entry's size is worked out from that of the dim. One axis of a `*` dim does not count."""
    if entry.affine:
        return entry.affine.name == name
    found = sources(entry.value) if entry.value else ()
    return any(_reads_size(source, name) for source in found if not isinstance(source, Name))


def _reads_size(expr: Expr, name: str) -> bool:
    match expr:
        case Name(definition=Expr() as definition):
            return _reads_size(definition, name)
        case Apply(function="len"):
            return False
        case Apply(function="index" | "slice", args=(Name(definition=None), *_)):
            return False
        case Apply(function="if", args=(_, *branches)):
            return any(_reads_size(branch, name) for branch in branches)
    return _is_name(expr, name) or any(_reads_size(child, name) for child in expr.children)


def _is_name(expr: Expr, name: str) -> bool:
    return isinstance(expr, Name) and expr.name == name
