"""`opgen list`: one row for each op."""

from opgen.ascend import SOCS
from opgen.model.op import Op
from opgen.model.tensor_types import branches

HEADING = ("op", "chips", "dtypes", "launch", "backward")


def row(op: Op) -> tuple[str, ...]:
    launches = " | ".join(dict.fromkeys(launch.label for launch in op.launches))
    return op.name, _chips(op), _dtypes(op), launches or "-", _backward(op)


def _chips(op: Op) -> str:
    return "all" if set(op.served_socs) == set(SOCS) else ",".join(op.served_socs) or "-"


def _dtypes(op: Op) -> str:
    """Those of the first input, which is an op's main one."""
    first = next(iter(op.inputs.values()), None)
    types = [shaped.dtype.text for shaped, _ in branches(first) if shaped]
    allowed = (dtype for name in types for row in op.dtype_rows for dtype in row.dtypes.get(name, [name]))
    return ",".join(dict.fromkeys(allowed) or dict.fromkeys(types)) or "-"


def _backward(op: Op) -> str:
    if op.backward.from_golden:
        return "golden"
    return ",".join(name for formula in op.backward.formulas for name in formula.inputs) or "-"
