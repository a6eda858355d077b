"""The runtime's header of chips, formats and dtypes."""

from collections.abc import Sequence

from jinja2 import Environment

from opgen.ascend import CHIPS, DTYPES, FORMATS, NPU_DTYPE_BASE
from opgen.model.op import Op


def tables_source(ops: Sequence[Op], package: str, env: Environment) -> str:
    return env.get_template("cpp/ascend.h.j2").render(
        chips=CHIPS,
        most_patterns=max(len(chip.members) for chip in CHIPS.values()),
        formats=FORMATS,
        npu_dtype_base=NPU_DTYPE_BASE,
        acl_dtypes={name: dtype for name, dtype in DTYPES.items() if dtype.acl is not None},
    )
