"""The checks of a call, as steps in order. `bind` runs them in Python and the C++ emitter writes them out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from opgen.expr.tree import Const, Expr, Expression, Name, names
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches


@dataclass(frozen=True)
class Rule:
    condition: Expression
    message: str = ""


@dataclass(frozen=True)
class If:
    condition: Expr
    then: tuple["Step", ...]
    otherwise: tuple["Step", ...] = ()


@dataclass(frozen=True)
class ExpectAbsent:
    """The tensor must be None, or an empty list."""

    tensor: str


@dataclass(frozen=True)
class ExpectDtype:
    """The tensor has this dtype. A type variable that has none yet takes the tensor's."""

    tensor: str
    dtype: Expression
    binds: bool


@dataclass(frozen=True)
class ExpectDtypeRow:
    """The type variables fit a row of `dtypes`. One that no tensor can bind takes its dtype from the first such row."""


@dataclass(frozen=True)
class ExpectShape:
    """The tensor matches `type`, whose entries are `_` where another step compares them."""

    tensor: str
    type: Shaped


Step = If | ExpectAbsent | ExpectDtype | ExpectDtypeRow | ExpectShape | Rule


def steps_in(plan: Sequence[Step]) -> Iterator[Step]:
    for step in plan:
        yield step
        if isinstance(step, If):
            yield from steps_in(step.then + step.otherwise)


def rules(plan: Sequence[Step]) -> list[Rule]:
    return [step for step in plan if isinstance(step, Rule)]


class Planner:
    """Puts the checks in the order of the format: dtypes, ranks and named dims, `requires`, expression dims."""

    def __init__(self, variables: Sequence[str], dims: Sequence[str], presence: Mapping[str, Expr]) -> None:
        self._variables = set(variables)
        self._found_by_matching = {*variables, *dims}
        self._presence = presence

    def plan(self, inputs: Mapping[str, TensorType], requires: Sequence[Rule], *, has_rows: bool) -> tuple[Step, ...]:
        dtypes: list[Step] = []
        shapes: list[Step] = []
        late: list[Step] = []
        rows_follow = dtypes
        for name, type in inputs.items():
            if self._waits_for_matching(type):
                shapes += self._guarded(name, self._dtype(name, type))
                rows_follow = shapes
            else:
                dtypes += self._guarded(name, self._dtype(name, type))
            shapes += self._guarded(name, self._shape(name, type))
            late += self._guarded(name, self._late(name, type))
        if has_rows:
            rows_follow.append(ExpectDtypeRow())
        return (*dtypes, *shapes, *requires, *late)

    def _waits_for_matching(self, type: TensorType) -> bool:
        """Whether the type's conditions read what earlier inputs bind, and its branches differ in dtype."""
        dtypes = {shaped and shaped.dtype for shaped, _ in branches(type)}
        read = {name for _, facts in branches(type) for fact in facts for name in names(fact, into_lets=True)}
        return len(dtypes) > 1 and bool(read & self._found_by_matching)

    def _guarded(self, name: str, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if not steps or name not in self._presence or steps == (ExpectAbsent(name),):
            return steps
        return (If(self._presence[name], steps),)

    def _dtype(self, name: str, type: TensorType) -> tuple[Step, ...]:
        if isinstance(type, Choice):
            return _either(type, self._dtype(name, type.then), self._dtype(name, type.otherwise))
        if type is None:
            return (ExpectAbsent(name),)
        binds = isinstance(type.dtype.root, Name) and type.dtype.root.name in self._variables
        return () if _is_computed(type.dtype) else (ExpectDtype(name, type.dtype, binds),)

    def _shape(self, name: str, type: TensorType) -> tuple[Step, ...]:
        if isinstance(type, Choice):
            return _either(type, self._shape(name, type.then), self._shape(name, type.otherwise))
        if type is None:
            return ()
        dims = tuple(_anything(dim) if dim.late else dim for dim in type.dims)
        return (ExpectShape(name, replace(type, dims=dims, lengths=())),)

    def _late(self, name: str, type: TensorType) -> tuple[Step, ...]:
        if isinstance(type, Choice):
            return _either(type, self._late(name, type.then), self._late(name, type.otherwise))
        if type is None:
            return ()
        steps: list[Step] = [ExpectDtype(name, type.dtype, binds=False)] if _is_computed(type.dtype) else []
        if any(dim.late for dim in type.dims):
            dims = tuple(dim if dim.value else _anything(dim) for dim in type.dims)
            steps.append(ExpectShape(name, replace(type, dims=dims)))
        return tuple(steps)


def _either(choice: Choice, then: tuple[Step, ...], otherwise: tuple[Step, ...]) -> tuple[Step, ...]:
    return then if then == otherwise else (If(choice.condition.root, then, otherwise),)


def _is_computed(dtype: Expression) -> bool:
    """A `let` or an expression may rely on a rule, so it is compared after the rules."""
    return dtype.root.definition is not None if isinstance(dtype.root, Name) else not isinstance(dtype.root, Const)


def _anything(dim: Dim) -> Dim:
    return Dim(dim.text, many=dim.many)
