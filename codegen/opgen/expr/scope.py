"""What an expression may read at its place in a spec."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from opgen.expr.syntax import TextError
from opgen.expr.tree import Expr
from opgen.expr.types import Type


@dataclass(frozen=True)
class Need:
    """A condition without which a name has no value."""

    condition: Expr
    why: str
    # For a `let` name, the read in its definition that needs this.
    origin: TextError | None = None


@dataclass(frozen=True)
class Binding:
    type: Type
    needs: tuple[Need, ...] = ()
    definition: Expr | None = None
    # Set where this is a second name for something.
    same_as: str | None = None


@dataclass(frozen=True)
class Scope:
    names: Mapping[str, Binding]
    # The conditions that are known to hold here.
    facts: tuple[Expr, ...] = ()
    # The tensor arguments that `needs_grad` can ask about. Where it is not allowed, there are none.
    inputs: tuple[str, ...] = ()
    # Whether `.format` and the conversions of a launch are allowed.
    on_npu: bool = False
    # Whether a list whose name ends in `_i` means its entry for one member.
    per_member: bool = False
    # Names of the spec that cannot be read here, each with the reason. An empty one was reported already.
    hidden: Mapping[str, str] = field(default_factory=dict)

    def given(self, *facts: Expr) -> "Scope":
        return replace(self, facts=(*self.facts, *facts))

    def extended(self, names: Mapping[str, Binding]) -> "Scope":
        return replace(self, names={**self.names, **names})
