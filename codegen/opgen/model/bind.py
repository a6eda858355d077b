"""Checks a call in Python, on the shapes and dtypes of its tensors. The generated C++ runs the same plan."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from opgen.ascend import CHIPS, PLAIN
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.settings import SETTINGS, Settings, assumed
from opgen.expr.tree import MEMBER_KEY, TRUE, Expr
from opgen.expr.values import TensorInfo
from opgen.model.launch import Launch
from opgen.model.matching import DimMatcher
from opgen.model.op import DtypeRow, Op, Output
from opgen.model.plan import ExpectAbsent, ExpectDtype, ExpectDtypeRow, ExpectShape, If, Rule, Step
from opgen.model.randomness import DRAWN
from opgen.model.settings import settings_read
from opgen.model.strides import strided_arguments
from opgen.model.tensor_types import Choice, Shaped, TensorType, is_list, spell_type
from opgen.runtime.backend import soc_among


class Refusal(Exception):
    """The op does not take this call.

    `step` is the step of the plan or the output that failed, or else `argument`, `soc`, `format` or `launch`.
    """

    def __init__(self, message: str, step: Step | Output | str) -> None:
        super().__init__(message)
        self.step = step


@dataclass(frozen=True)
class Bound:
    # The arguments, the dims and type variables that this call binds, the outputs, and `soc` if one was needed.
    # `evaluate` computes a `let` name from them.
    values: dict[str, Any]
    # A `TensorInfo`, a list of them, or None.
    outputs: dict[str, Any]
    launch: Launch | None = None


def bind(
    op: Op,
    arguments: Mapping[str, Any],
    soc: str | None = None,
    *,
    allow_internal_format: bool = True,
    settings: Settings | None = None,
) -> Bound:
    """Raises `Refusal`. With `soc`, the call is on that chip, and every aclnn kernel is taken to be installed.

    Without it, an op that differs by chip is bound for this machine, or else for the first chip that takes the call.
    `settings` has those that are known, and wins over `allow_internal_format`.
    """
    if soc is not None:
        known = {"allow_internal_format": allow_internal_format, **(settings or {})}
        return _on_npu(op, bind_on_host(op, arguments, soc), soc, known)
    try:
        return bind_on_host(op, arguments)
    except Refusal:
        for other in op.socs if op.differs_by_chip else ():
            with suppress(Refusal):
                return bind_on_host(op, arguments, other)
        raise


def bind_on_host(op: Op, arguments: Mapping[str, Any], soc: str | None = None) -> Bound:
    """As the CPU and meta kernels take a call, on a machine with that chip or else on this one. Raises `Refusal`."""
    binder = _Binder(op, _complete(op, arguments))
    if op.differs_by_chip:
        soc = soc or host_soc(op)
        binder.values["soc"] = soc if soc in op.socs else op.usual_soc
    binder.run(op.plan)
    values = binder.values
    if op.random:
        values |= {name: values.get(name, 0) for name in DRAWN}
    outputs = {}
    for output in op.outputs:
        with _Blaming(output):
            outputs[output.name] = tensor_info(output.type, values)
            if output.argument:
                outputs[output.name] = _given_output(output, outputs[output.name], values[output.argument])
    return Bound(values | outputs, outputs)


def host_soc(op: Op) -> str:
    """What `soc` is for this op on this machine."""
    return soc_among(chip_patterns(op), op.usual_soc)


def chip_patterns(op: Op) -> dict[str, tuple[str, ...]]:
    """The op's chips, as `soc_among` takes them."""
    return {soc: CHIPS[soc].members for soc in op.socs}


def _on_npu(op: Op, bound: Bound, soc: str, settings: Settings) -> Bound:
    values, outputs = bound.values, bound.outputs
    binder = _Binder(op, values)
    values.setdefault("soc", soc)
    values[SETTINGS] = {name: settings.get(name, assumed(name)) for name in settings_read(op)}
    binder.check_chip(soc)
    binder.cast_or_refuse(binder.unlisted_formats(), soc)
    for output in op.outputs:
        if output.format and not output.argument:
            with _Blaming(output):
                outputs[output.name] = _in_format(outputs[output.name], output.format.root, values)
    values |= outputs
    return Bound(values, outputs, _choose_launch(op, values, soc))


def takes_seed(op: Op, bound: Bound) -> bool:
    """Whether this call takes `seed` and `offset` from the generator. If so, `bound` does not have their values."""
    return op.random is not None and (op.random.when is None or bool(evaluate(op.random.when.root, bound.values)))


def chips_accepting(op: Op, bound: Bound) -> tuple[str, ...]:
    """The chips on which `bind` would take the call that it made `bound` of."""
    if not op.launches:
        return ()
    if op.differs_by_chip:
        return tuple(soc for soc in op.socs if _is_accepted(op, bound.values, soc))
    values = dict(bound.values)
    binder, socs = _Binder(op, values), []
    unlisted = binder.unlisted_formats()
    for soc in op.socs:
        values["soc"] = bound.values.get("soc", soc)
        with suppress(Refusal):
            binder.check_chip(soc)
            binder.cast_or_refuse(unlisted, soc)
            _choose_launch(op, values, soc)
            socs.append(soc)
    return tuple(socs)


def _is_accepted(op: Op, arguments: Mapping[str, Any], soc: str) -> bool:
    try:
        bind(op, arguments, soc)
    except Refusal:
        return False
    return True


def tensor_info(type: TensorType, values: Mapping[str, Any]) -> Any:
    """The `TensorInfo`, the list of them or the None that a new tensor's type gives. Raises `EvaluationError`."""
    chosen = type
    while isinstance(chosen, Choice):
        chosen = chosen.then if evaluate(chosen.condition.root, values) else chosen.otherwise
    if chosen is None:
        return [] if is_list(type) else None
    if not chosen.is_list:
        return _info_of_one(chosen, values)
    lengths = {len(evaluate(items, values)) for items in chosen.lengths}
    if len(lengths) > 1:
        raise EvaluationError(f"the lists in {chosen.text} differ in length")
    return [_info_of_one(chosen, {**values, MEMBER_KEY: index}) for index in range(lengths.pop())]


def scratch_of(launch: Launch, values: Mapping[str, Any]) -> dict[str, Any]:
    infos = {name: tensor_info(type, values) for name, type in launch.scratch.items()}
    return {name: _in_format(info, launch.scratch_format(name), values) for name, info in infos.items()}


def casts_to_plain(op: Op, argument: str, soc: str) -> bool:
    """Whether the op casts this tensor on this chip if its format is not listed. If not, it refuses the call."""
    if not CHIPS[soc].chooses_formats or PLAIN not in op.formats[argument]:
        return False
    is_written = any(other.name == argument and other.type.mutable for other in op.arguments)
    return not is_written or not any(argument in strided_arguments(op, launch) for launch in op.launches)


def _cast_unless_in(value: Any, formats: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [_cast_unless_in(member, formats) for member in value]
    return value if value is None or value.format in formats else replace(value, format=PLAIN)


def members(value: Any) -> list[Any]:
    """The tensors that a tensor, a list or None amounts to."""
    return [member for member in (value if isinstance(value, list | tuple) else [value]) if member is not None]


def _info_of_one(type: Shaped, values: Mapping[str, Any]) -> TensorInfo:
    shape: list[int] = []
    for dim in type.dims:
        assert dim.value
        value = evaluate(dim.value, values)
        shape += value if dim.many else [value]
    if min(shape, default=0) < 0:
        raise EvaluationError(f"{type.text} would have a negative size: {shape}")
    return TensorInfo(tuple(shape), evaluate(type.dtype.root, values))


def _given_output(output: Output, wanted: Any, given: Any) -> Any:
    # A required argument for an output that this call does not have is left alone.
    if wanted is not None and [(t.shape, t.dtype) for t in members(wanted)] != [
        (t.shape, t.dtype) for t in members(given)
    ]:
        raise EvaluationError(f"{output.argument} must be {wanted}, but is {given}")
    return wanted if wanted is None else given


def _in_format(value: Any, format: Expr | None, values: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_in_format(member, format, values) for member in value]
    return replace(value, format=evaluate(format, values)) if value and format else value


def _choose_launch(op: Op, values: Mapping[str, Any], soc: str) -> Launch:
    with _Blaming("launch"):
        for launch in op.launches:
            if launch.when is None or evaluate(launch.when.root, values):
                fits = launch.fits_chip(soc)
                if fits is TRUE:
                    return launch
                if evaluate(fits, {**values, **scratch_of(launch, values)}):
                    return launch
    raise Refusal(f"no launch applies on {soc}", "launch")


def _complete(op: Op, arguments: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for argument in op.arguments:
        name, length = argument.name, argument.type.length
        if name not in arguments and not argument.default:
            raise Refusal(f"{name} is required", "argument")
        value = arguments.get(name, argument.default and argument.default.value)
        if value is None and not argument.type.optional:
            raise Refusal(f"{name} cannot be None", "argument")
        if argument.type.is_list and value is not None:
            value = list(value) if isinstance(value, list | tuple) else [value]
            if length and len(value) == 1 and not argument.type.is_tensor:
                value *= length
            if length and len(value) != length and not (argument.default and value == argument.default.value):
                raise Refusal(f"{name} takes one value or {length}, not {len(value)}", "argument")
        values[name] = value
    return values


class _Blaming:
    """Makes an expression that fails a refusal. With `contextmanager`, entering it took longer than most checks."""

    def __init__(self, step: Step | Output | str) -> None:
        self._step = step

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if isinstance(error, EvaluationError):
            step = self._step
            where = f"{step.name}: {spell_type(step.type)}: " if isinstance(step, Output) else ""
            raise Refusal(f"{where}{error}", step) from None


class _Binder:
    def __init__(self, op: Op, values: dict[str, Any]) -> None:
        self.op, self.values = op, values
        self._matcher = DimMatcher(op.dims, values)

    def run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            try:
                problem = self._problem(step)
            except EvaluationError as error:
                problem = str(error)
            if problem:
                raise Refusal(problem, step)

    def check_chip(self, soc: str) -> None:
        if soc not in self.op.socs:
            raise Refusal(f"{soc} does not have this op", "soc")
        if self.op.dtype_rows and not self._fits_a_row(soc):
            raise Refusal(f"{soc} does not have this op for these dtypes", "soc")

    def unlisted_formats(self) -> dict[str, str]:
        """By argument."""
        return {
            name: tensor.format
            for name, accepted in self.op.formats.items()
            for tensor in members(self.values[name])
            if (tensor.format or PLAIN) not in accepted
        }

    def cast_or_refuse(self, unlisted: Mapping[str, str], soc: str) -> None:
        for name, format in unlisted.items():
            accepted = self.op.formats[name]
            if not casts_to_plain(self.op, name, soc):
                raise Refusal(f"{name} must be {' or '.join(accepted)}, but is {format}", "format")
            self.values[name] = _cast_unless_in(self.values[name], accepted)

    def _problem(self, step: Step) -> str | None:
        values = self.values
        match step:
            case Rule(condition=condition):
                if not evaluate(condition.root, values):
                    return f"{step.message} ({condition})" if step.message else f"requires {condition}"
            case If():
                self.run(step.then if evaluate(step.condition, values) else step.otherwise)
            case ExpectAbsent(tensor=name) if members(values[name]):
                return f"{name} must not be given"
            case ExpectDtype(tensor=name, dtype=dtype):
                for tensor in members(values[name]):
                    wanted = values.setdefault(dtype.text, tensor.dtype) if step.binds else evaluate(dtype.root, values)
                    if tensor.dtype != wanted:
                        return f"{name} must be {wanted}, but is {tensor.dtype}"
            case ExpectDtypeRow() if not self._fits_a_row(None):
                given = {key: self._dtype_of(key) for key in self.op.dtype_rows[0].dtypes}
                return "no row of `dtypes` has " + ", ".join(f"{key}={dtype}" for key, dtype in given.items() if dtype)
            case ExpectShape(tensor=name, type=type):
                if not self._matcher.fits(values[name], type):
                    shapes = " and ".join(str(list(tensor.shape)) for tensor in members(values[name]))
                    return f"{name} must be {type.text}, but is {shapes or 'empty'}"
        return None

    def _dtype_of(self, key: str) -> Any:
        return evaluate(self.op.lets[key].root, self.values) if key in self.op.lets else self.values.get(key)

    def _is_in(self, row: DtypeRow) -> bool:
        for key, dtypes in row.dtypes.items():
            if (dtype := self._dtype_of(key)) is not None and dtype not in dtypes:
                return False
        return True

    def _fits_a_row(self, soc: str | None) -> bool:
        for row in self.op.dtype_rows:
            if (soc is None or soc in row.socs) and self._is_in(row):
                for name in self.op.row_variables:
                    self.values.setdefault(name, row.dtypes[name][0])
                return True
        return False
