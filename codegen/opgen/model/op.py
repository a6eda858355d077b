"""An op, as its spec describes it. Every back end reads this model; none reads YAML.

Values are those of `opgen.expr.values`: a dtype or a format is its canonical name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

from opgen.expr.tree import FALSE, Apply, Expr, Expression, walk
from opgen.model.launch import AclnnStep, Kernel, Launch, LaunchStep
from opgen.model.plan import Step
from opgen.model.randomness import draws
from opgen.model.schema import Argument, Schema, SchemaType
from opgen.model.source import Code, Function, Place
from opgen.model.tensor_types import TensorType


@dataclass(frozen=True)
class DimName:
    name: str
    # `*lead`: the value is a list of sizes.
    many: bool
    # `M_i`: the value is a list, with an entry for each member of a tensor list.
    per_member: bool


@dataclass(frozen=True)
class DtypeRow:
    # Every row has every type variable, and every argument and `let` name that `dtypes` constrains.
    dtypes: Mapping[str, tuple[str, ...]]
    socs: tuple[str, ...]


@dataclass(frozen=True)
class Output:
    name: str
    type: TensorType
    # None means plain.
    format: Expression | None = None
    # In an `.out` overload, the mutable argument that stands for this output.
    argument: str | None = None


@dataclass(frozen=True)
class Result:
    """One return of the schema: an output, a returned argument, or the members of a `Tensor[]` of fixed length.

    An int, a float or a bool is one of the op's `numbers`, or the item of an output that has one element.
    """

    names: tuple[str, ...]
    kind: Literal["output", "argument", "members", "number", "item"]


@dataclass(frozen=True)
class Random:
    """A call takes `seed` and `offset` from the generator."""

    advance: Expression
    when: Expression | None


AutocastRule = Literal["lower", "float32", "none"]
AUTOCAST_RULES: tuple[AutocastRule, ...] = get_args(AutocastRule)

# Each comparator's parameters and their defaults. None leaves the choice to torch.
COMPARATORS: dict[str, dict[str, float | None]] = {
    "rtol_equal": {"prec": 1e-4, "prec16": 1e-3},
    "allclose": {"rtol": None, "atol": None},
    "error_ratio": {"max_rel": 10, "mean_rel": 2, "rmse": 2, "floor": 2**-8},
    "exact": {},
    "ignore": {},
}


@dataclass(frozen=True)
class Comparator:
    name: str
    # Only the arguments that the spec gives. The defaults are in `COMPARATORS`.
    arguments: Mapping[str, Expression]
    text: str


@dataclass(frozen=True)
class ComparatorChoice:
    condition: Expression
    then: "Tolerance"
    otherwise: "Tolerance"
    text: str


Tolerance = Comparator | ComparatorChoice


@dataclass(frozen=True)
class Formula:
    inputs: tuple[str, ...]
    expression: Expression
    # The inputs and outputs whose values it needs.
    saves: tuple[str, ...]
    # The outputs whose gradients it reads.
    gradients: tuple[str, ...]


@dataclass(frozen=True)
class Backward:
    formulas: tuple[Formula, ...] = ()
    from_golden: bool = False
    non_differentiable: tuple[str, ...] = ()


@dataclass(frozen=True)
class WrittenCase:
    name: str
    # Dims, type variables, and the arguments that are not tensors.
    values: Mapping[str, Any]
    # A tensor's shape as a tuple, a tensor list's shapes as a list of them, or None for an absent one.
    shapes: Mapping[str, Any]
    formats: Mapping[str, str]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class NoParity:
    """Why torch_npu's own op launches something else, for one written case or wherever a condition holds."""

    why: str
    case: str | None = None
    when: Expression | None = None


@dataclass(frozen=True)
class Tests:
    # By input, or `y.grad`.
    data: Mapping[str, Code] = field(default_factory=dict)
    cases: tuple[WrittenCase, ...] = ()
    large: tuple[WrittenCase, ...] = ()
    refuses: tuple[WrittenCase, ...] = ()
    no_parity: tuple[NoParity, ...] = ()
    parity: Code | None = None
    # What the calls that opgen chooses must meet: `tests.requires`, then what the samplers in `data` need.
    requires: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Op:
    schema: Schema
    doc: str
    socs: tuple[str, ...]
    type_variables: tuple[str, ...]
    # Those that no input has. The first row that fits a call gives each its dtype.
    row_variables: tuple[str, ...]
    dtype_rows: tuple[DtypeRow, ...]
    dims: tuple[DimName, ...]
    # In the order written. An argument that stands for an output is not here.
    inputs: Mapping[str, TensorType]
    lets: Mapping[str, Expression]
    # All that a call is checked for on every device, in order. `plan.rules` lists the rules in it.
    plan: tuple[Step, ...]
    outputs: tuple[Output, ...]
    results: tuple[Result, ...]
    # For every tensor argument.
    formats: Mapping[str, tuple[str, ...]]
    # The inputs that are CPU tensors in a call on the NPU.
    host: tuple[str, ...]
    # None is the default rule, which casts only inputs that share a type variable and differ in dtype.
    autocast: AutocastRule | None
    golden: Code
    baseline: Code | None
    # By `default`, which is always there, an output, a mutable argument, or `x.grad`.
    tolerances: Mapping[str, Tolerance]
    backward: Backward
    launches: tuple[Launch, ...]
    cpu: Function | None
    tests: Tests
    # Changes when anything does that this op was made from.
    fingerprint: str = field(compare=False)
    place: Place = field(compare=False)
    # The dims along which the op works on each slice by itself.
    parallel: tuple[str, ...] = ()
    # The argument that the aclnn kernels use as their workspace. It is not among `inputs`.
    workspace: str | None = None
    random: Random | None = None
    # The names whose values the op returns, in order.
    numbers: Mapping[str, Expression] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def name(self) -> str:
        """With the overload: `npu_conv2d.out`."""
        return self.schema.full_name

    @property
    def stem(self) -> str:
        """The name as files carry it: `npu_conv2d_out`."""
        return self.name.replace(".", "_")

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.schema.arguments

    @property
    def is_random(self) -> bool:
        """Whether two equal calls can give different results."""
        takes_generator = any(argument.type.base == "Generator" for argument in self.arguments)
        return takes_generator or self.random is not None or draws(self.golden.text)

    @property
    def items(self) -> tuple[str, ...]:
        """The outputs that the caller gets as numbers."""
        return tuple(result.names[0] for result in self.results if result.kind == "item")

    @property
    def kernel_schema(self) -> Schema:
        """The op that has the kernels. One that returns its arguments, or items of tensors, is a wrapper over it."""
        returns = tuple(
            replace(returned, type=SchemaType("Tensor")) if result.kind == "item" else returned
            for result, returned in zip(self.results, self.schema.returns, strict=True)
            if result.kind != "argument"
        )
        if returns == self.schema.returns:
            return self.schema
        return replace(self.schema, name=f"_{self.schema.name}_inner", returns=returns)

    @property
    def mutated(self) -> tuple[str, ...]:
        """The arguments that the golden updates in place."""
        return tuple(a.name for a in self.arguments if a.type.mutable and a.name in self.inputs)

    @property
    def launch_steps(self) -> Iterator[LaunchStep]:
        return (step for launch in self.launches for step in launch.steps)

    @property
    def kernels(self) -> Iterator[Kernel]:
        return (kernel for launch in self.launches for kernel in launch.kernels)

    @property
    def returns_workspace(self) -> bool:
        """Whether its one output is a workspace. That has its declared size, 0, everywhere but on the NPU."""
        return any(isinstance(step, AclnnStep) and step.sizes_workspace for step in self.launch_steps)

    @property
    def served_socs(self) -> tuple[str, ...]:
        """Those of `socs` on which a launch can apply."""
        return tuple(soc for soc in self.socs if any(launch.fits_chip(soc) is not FALSE for launch in self.launches))

    @property
    def usual_soc(self) -> str:
        """What `soc` is on a machine that has none of the op's chips."""
        return "Ascend910B" if "Ascend910B" in self.socs else self.socs[-1]

    @property
    def has_own_soc(self) -> bool:
        """Whether a name of the spec hides the built-in `soc`."""
        names = [a.name for a in self.arguments] + [d.name for d in self.dims] + [o.name for o in self.outputs]
        return "soc" in (*names, *self.type_variables, *self.lets)

    @cached_property
    def differs_by_chip(self) -> bool:
        """Whether `soc` is read anywhere but in a launch or a format, so that the CPU and meta kernels need it too."""
        if self.has_own_soc:
            return False
        parts = (self.inputs, self.lets, self.plan, [o.type for o in self.outputs], self.tolerances, self.backward)
        nodes = (node for root in _expressions_in((*parts, self.random)) for node in walk(root))
        is_in_golden = any(code and "soc" in code.reads for code in (self.golden, self.baseline))
        return is_in_golden or any(isinstance(node, Apply) and node.function == "soc" for node in nodes)

    def tolerance(self, subject: str) -> Tolerance:
        return self.tolerances.get(subject, self.tolerances["default"])


def _expressions_in(part: object) -> Iterator[Expr]:
    if isinstance(part, Expr):
        yield part
    elif isinstance(part, Mapping):
        yield from _expressions_in(list(part.values()))
    elif is_dataclass(part):
        yield from _expressions_in([getattr(part, each.name) for each in fields(part)])
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _expressions_in(item)
