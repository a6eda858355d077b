"""Writes the table of ATen signatures that gradient formulas are checked against."""

import re

from opgen.expr.syntax import TextError
from opgen.frontend.overloads import ATEN_TABLE
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import BASE_TYPES
from opgen.runtime.backend import import_torch

# Kernels of one backend, and layers whose gradients no formula is written with.
_LEFT_OUT = re.compile(
    r"cudnn|miopen|mkldnn|mps|sparse|nested|quantiz|fbgemm|slow_conv|thnn|rnn|lstm|gru|foreach|overrideable"
    r"|(?<!index)_copy$"
)


def table():
    """Every public ATen operator that returns tensors and writes to no argument."""
    import_torch()
    import torch

    lines = []
    for name in torch._C._dispatch_get_all_op_names():
        namespace, _, name = name.partition("::")
        base, _, overload = name.partition(".")
        is_private = base.startswith("_") and not base.endswith("backward_data") and not base.startswith("_fft_")
        if namespace != "aten" or is_private or _LEFT_OUT.search(base):
            continue
        text = str(torch._C._get_schema(f"aten::{base}", overload)).removeprefix("aten::")
        try:
            schema = parse_schema(re.sub(r"\([a-z]( -> \*)?\)", "", text))
        except TextError:
            continue
        takes_known_types = all(a.type.base in BASE_TYPES and not a.type.mutable for a in schema.arguments)
        if takes_known_types and schema.returns and all(result.type.is_tensor for result in schema.returns):
            lines.append((base, len(schema.arguments), str(schema)))
    return "".join(f"{text}\n" for *_, text in sorted(lines))


if __name__ == "__main__":
    ATEN_TABLE.write_text(table(), encoding="utf-8")
