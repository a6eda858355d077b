"""Tensor types: `T[B, *rest]`, `list[T[M_i, K]]`, `a if c else b` and `None`."""

from collections.abc import Iterator
from dataclasses import dataclass

from opgen.expr.tree import Expr, Expression, negate


@dataclass(frozen=True)
class Affine:
    """`scale * name + offset`, as in `B + 1` and `2 * H`. A size of this form can bind its dim."""

    name: str
    scale: int = 1
    offset: int = 0

    def solve(self, size: int) -> int | None:
        """The dim's value where this comes to `size`, if it has one."""
        value, remainder = divmod(size - self.offset, self.scale)
        return value if value >= 0 and remainder == 0 else None


@dataclass(frozen=True)
class Dim:
    """One entry between the brackets. With neither a name nor a value it matches anything."""

    text: str
    # A dim that this entry binds, or must agree with.
    name: str | None = None
    # A number, an argument or an expression. In a list's type it may read `tree.MEMBER`.
    value: Expr | None = None
    many: bool = False
    broadcast: bool = False
    # Whether `value` is compared only after `requires`.
    late: bool = False
    # `value` as a function of the dim that this entry binds, or must agree with. The entry then has no `name`.
    affine: Affine | None = None

    @property
    def binds(self) -> str | None:
        return self.affine.name if self.affine else self.name


@dataclass(frozen=True)
class Shaped:
    text: str
    dtype: Expression
    # In an output or a scratch tensor, every entry has a value.
    dims: tuple[Dim, ...]
    # The `*` entry that takes the axes left over. Every other `*` entry has a value.
    rest: int | None = None
    is_list: bool = False
    # The `_i` lists that a list's type reads, which all have its length.
    lengths: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Choice:
    text: str
    condition: Expression
    then: "TensorType"
    otherwise: "TensorType"


TensorType = Shaped | Choice | None


def branches(type: TensorType, *facts: Expr) -> Iterator[tuple[Shaped | None, tuple[Expr, ...]]]:
    """Each plain type that `type` may turn out to be, with the conditions under which it does."""
    if isinstance(type, Choice):
        yield from branches(type.then, *facts, type.condition.root)
        yield from branches(type.otherwise, *facts, negate(type.condition.root))
    else:
        yield type, facts


def is_list(type: TensorType) -> bool:
    return any(shaped and shaped.is_list for shaped, _ in branches(type))


def may_be_absent(type: TensorType) -> bool:
    return any(shaped is None for shaped, _ in branches(type))


def spell_type(type: TensorType) -> str:
    return type.text if type else "None"
