"""What a tensor argument of a launch is made of."""

from opgen.expr.builtins import BUILTINS
from opgen.expr.tree import Apply, Comprehension, Expr, Local, Name, negate, present, walk
from opgen.expr.types import NONE


def unwrapped(value: Expr) -> Expr:
    """`value` without the `let` names and the changes of optionality around it."""
    match value:
        case Name(definition=Expr() as inner) | Apply(function="unwrap" | "widen", args=(inner,)):
            return unwrapped(inner)
    return value


def is_none(value: Expr) -> bool:
    return unwrapped(value).type == NONE


def when_given(value: Expr) -> Expr:
    """What `value` is if it is not None."""
    value = unwrapped(value)
    if isinstance(value, Apply) and value.function == "if":
        sides = [side for side in value.args[1:] if not is_none(side)]
        if len(sides) == 1:
            return when_given(sides[0])
    return value


def is_always_passed(value: Expr) -> bool:
    """Whether the kernel gets the tensor in `value` in every call that has it, unlike in `bias if fused else None`."""
    tensor = base_tensor(value)
    own = (present(tensor), negate(present(tensor))) if tensor else ()
    nodes = (node for node in walk(value, into_lets=True) if node.type.holds_tensors)
    return all(node.args[0] in own for node in nodes if isinstance(node, Apply) and node.function == "if")


def views_of(value: Expr) -> list[Apply]:
    """The views and casts that a tensor, or each member of a list, is passed through. The last one comes first."""
    return _peeled(value)[0]


def base_tensor(value: Expr) -> Name | None:
    """The tensor or the list that `value` is a view or a cast of, if it is always the same one."""
    base = _peeled(value)[1]
    return base if isinstance(base, Name) and base.type.holds_tensors else None


def members_of(value: Expr) -> tuple[Expr, ...]:
    """The members of a list that is written out, such as `[q, k, v]`."""
    value = when_given(value)
    if isinstance(value, Apply) and value.function == "list" and value.type.holds_tensors:
        return () if any(member.type.is_list for member in value.args) else value.args
    return ()


def _peeled(value: Expr) -> tuple[list[Apply], Expr]:
    value = when_given(value)
    if isinstance(value, Apply) and value.function in BUILTINS and BUILTINS[value.function].role == "view":
        views, base = _peeled(value.args[0])
        return [value, *views], base
    if isinstance(value, Comprehension) and not value.condition and not value.flatten:
        outer, member = _peeled(value.element)
        if isinstance(member, Local):
            inner, base = _peeled(value.source)
            return [*outer, *inner], base
    return [], value
