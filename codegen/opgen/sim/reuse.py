"""`golden(x=flat)` in a step's golden: the op's golden, on other values than the launch shows."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from opgen import reference
from opgen.model.op import Op
from opgen.model.readback.reuse import lets_reading, shown_by
from opgen.sim.reading import Reading
from opgen.sim.shapes import TypeMatcher, Visible


def op_golden_for(op: Op, reading: Reading) -> Callable[..., Any]:
    """What `completed` bodies get as `golden`. It takes the names that the launch shows, and gives the function."""
    return lambda **shown: partial(_run, op, reading, shown)


def _run(op: Op, reading: Reading, shown: Mapping[str, Any], /, **given: Any) -> Any:
    found_anew = shown_by(op, given) - given.keys()
    # The step's tensors are widened, so the launch knows a type variable better.
    stale = (found_anew - set(op.type_variables)) | (lets_reading(op, {*given, *found_anew}) - given.keys())
    values = {name: value for name, value in reading.values.items() if name not in stale}
    values |= reference.describe(op, given)

    matcher = TypeMatcher(op, Reading(values))
    for name, type in op.inputs.items():
        infos = values.get(name) if name in given or name in shown else None
        members = [
            Visible(i.shape, i.dtype) if i else Visible() for i in (infos if isinstance(infos, list) else [infos])
        ]
        if infos is not None and (shaped := matcher.branch(type, members)):
            matcher.learn(found_anew, shaped, members)
    for dim in op.dims:
        if dim.name in reading.values:
            values.setdefault(dim.name, reading.values[dim.name])

    seen = {name: value for name, value in shown.items() if name not in stale} | given
    tensors = {name: value for name, value in seen.items() if name in op.inputs}
    golden = reference.golden_of(op)
    return golden.evaluate(golden.widened(reference.python_values(op, values, tensors) | seen))
