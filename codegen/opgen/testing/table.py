"""The rows of a generated test file's tables. A tensor is written `"float16[2, 3] FRACTAL_NZ"`, a dtype by its name."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from opgen.ascend import DTYPES, FORMATS, PLAIN
from opgen.cases.suite import Layout
from opgen.errors import OpgenError
from opgen.expr.types import INT
from opgen.expr.values import DTypeCode, TensorInfo
from opgen.model.op import Op

_TENSOR = re.compile(
    rf"({'|'.join(DTYPES)})\[([\d, ]*)\](?: ({'|'.join(FORMATS)}))?(?: ({'|'.join(get_args(Layout))}))?"
    "( requires_grad)?"
)


class Case:
    """A valid call. An argument that is left out takes its default."""

    def __init__(self, id: str, /, **arguments: Any) -> None:
        self.id = id
        self.arguments = arguments

    def __repr__(self) -> str:
        return self.id


class Large(Case):
    """A valid call that runs only with `--large`."""


class Refused(Case):
    """A call that must raise an error that holds `mentions`: on every device, or only on `chips`."""

    def __init__(
        self, id: str, mentions: Sequence[str], chips: Sequence[str] | None = None, /, **arguments: Any
    ) -> None:
        super().__init__(id, **arguments)
        self.mentions = mentions
        self.chips = chips

    @staticmethod
    def large(id: str, mentions: Sequence[str], chips: Sequence[str] | None = None, /, **arguments: Any) -> "Refused":
        """One that runs only with `--large`."""
        return _LargeRefused(id, mentions, chips, **arguments)


class _LargeRefused(Refused, Large):
    pass


def read_row(op: Op, case: Case) -> tuple[dict[str, Any], dict[str, str]]:
    """A row's arguments as `bind` takes them, and the layouts of the tensors that are not contiguous."""
    layouts = {}

    def read(name: str, value: Any) -> Any:
        argument = op.schema.argument(name)
        if argument is None:
            raise OpgenError(f"{op.name} has no argument `{name}`; run `opgen build`")
        if isinstance(value, list):
            return [read(name, item) for item in value]
        if not isinstance(value, str):
            return value
        if not argument.type.is_tensor:
            type = argument.type.value_type.required
            return DTypeCode(DTYPES[value].code) if (type.item if type.is_list else type) == INT else value
        match = _TENSOR.fullmatch(value)
        if match is None:
            raise OpgenError(f'`{name}` must be written like "float16[2, 3]", not {value!r}')
        if match[4]:
            layouts[name] = match[4]
        shape = tuple(map(int, re.findall(r"\d+", match[2])))
        return TensorInfo(shape, match[1], match[3] or PLAIN, requires_grad=bool(match[5]))

    return {name: read(name, value) for name, value in case.arguments.items()}, layouts
