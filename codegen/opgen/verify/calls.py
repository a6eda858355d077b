"""What each aclnn step is passed, in the op's generated test cases and in every other dtype that they could have.

Each is a call that the spec accepts, so a difference that one shows is never the result of a guess.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from opgen.cases import choose_suite
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.settings import SETTINGS
from opgen.expr.tree import Expr, names
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind, bind_on_host, chips_accepting, members, scratch_of
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op
from opgen.model.settings import combinations, settings_read
from opgen.model.tensor_types import Shaped, TensorType, branches

MAX_COMBINATIONS_PER_ROW = 512
# What an `aten` step computed under a new name. The spec gives it no dtype, so none is compared.
_COMPUTED = TensorInfo((2, 2), dtype="")


@dataclass(frozen=True)
class SampleCall:
    soc: str
    # For each argument, the tensors in it.
    tensors: tuple[tuple[TensorInfo, ...], ...]


def kernel_calls(op: Op, is_found: Callable[[str], bool]) -> dict[int, list[SampleCall]]:
    """By the `id` of the step. A launch with a kernel that is not found leaves the call to the next one too."""
    calls: dict[int, dict[SampleCall, None]] = defaultdict(dict)
    for bound in _in_every_setting(op, _accepted_calls(op)):
        for soc in chips_accepting(op, bound):
            on_chip = bind_on_host(op, bound.values, soc) if op.differs_by_chip else bound
            with suppress(EvaluationError):
                for launch, step, values in _steps_run(op, {"soc": soc} | on_chip.values, soc, is_found):
                    tensors = (_tensors_in(argument.root, launch, values) for argument in step.arguments)
                    calls[id(step)][SampleCall(soc, tuple(tensors))] = None
    return {step: list(found) for step, found in calls.items()}


def _tensors_in(argument: Expr, launch: Launch, values: Mapping[str, Any]) -> tuple[TensorInfo, ...]:
    if not argument.type.holds_tensors:
        return ()
    return (_COMPUTED,) if launch.results.keys() & names(argument) else tuple(members(evaluate(argument, values)))


def _steps_run(
    op: Op, values: Mapping[str, Any], soc: str, is_found: Callable[[str], bool]
) -> Iterator[tuple[Launch, AclnnStep, Mapping[str, Any]]]:
    for launch in op.launches:
        if launch.when and not evaluate(launch.when.root, values):
            continue
        inner = {**values, **scratch_of(launch, values)}
        if evaluate(launch.fits_chip(soc), inner):
            steps = [step for step in launch.steps if not step.guard or evaluate(step.guard, inner)]
            kernels = [step for step in steps if isinstance(step, AclnnStep)]
            yield from ((launch, step, inner) for step in kernels)
            if all(is_found(step.name) for step in kernels):
                return


def _in_every_setting(op: Op, calls: Iterator[Bound]) -> Iterator[Bound]:
    for bound, settings in itertools.product(calls, combinations(settings_read(op))):
        yield replace(bound, values=bound.values | {SETTINGS: settings})


def _accepted_calls(op: Op) -> Iterator[Bound]:
    suite = choose_suite(op)
    swept = set()
    for call in (*suite.calls, *suite.large):
        bound = bind(op, call.arguments)
        yield bound
        types = {name: _type_in(type, bound.values) for name, type in op.inputs.items() if members(bound.values[name])}
        options = [value for value in call.arguments.values() if isinstance(value, bool | str)]
        kind = (*((name, type and type.dtype.text) for name, type in types.items()), *options, _applying(op, bound))
        if kind not in swept:
            swept.add(kind)
            for dtypes in _combinations(op, bound):
                with suppress(Refusal, EvaluationError):
                    yield bind(op, _retyped(op, types, bound.values | dtypes))


def _applying(op: Op, bound: Bound) -> tuple[bool, ...]:
    """Which launches and steps a call's values let in, on each chip."""
    conditions = [part.when.root for launch in op.launches for part in (launch, *launch.steps) if part.when]
    return tuple(_holds(condition, {"soc": soc} | bound.values) for condition in conditions for soc in op.socs)


def _holds(condition: Expr, values: Mapping[str, Any]) -> bool:
    try:
        return bool(evaluate(condition, values))
    except EvaluationError:
        return False


def _type_in(type: TensorType, values: Mapping[str, Any]) -> Shaped | None:
    return next((shaped for shaped, facts in branches(type) if all(_holds(fact, values) for fact in facts)), None)


def _combinations(op: Op, bound: Bound) -> Iterator[dict[str, str]]:
    for row in op.dtype_rows:
        keys = [key for key in row.dtypes if bound.values.get(key) and key not in (*op.row_variables, *op.lets)]
        for dtypes in itertools.islice(itertools.product(*map(row.dtypes.__getitem__, keys)), MAX_COMBINATIONS_PER_ROW):
            yield dict(zip(keys, dtypes, strict=True))


def _retyped(op: Op, types: Mapping[str, Shaped | None], values: dict[str, Any]) -> dict[str, Any]:
    """The call's arguments, with the dtypes that `values` give the tensors."""
    written = {output.argument: output.type for output in op.outputs if output.argument and values[output.argument]}
    for name, type in {**types, **{name: _type_in(type, values) for name, type in written.items()}}.items():
        if type:
            dtype = evaluate(type.dtype.root, values)
            if isinstance(values[name], list):
                values[name] = [member and replace(member, dtype=dtype) for member in values[name]]
            else:
                values[name] = replace(values[name], dtype=dtype)
    return {argument.name: values[argument.name] for argument in op.arguments}
