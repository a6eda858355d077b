"""The calls that test an op."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from opgen.errors import Diagnostic

# How a tensor's elements lie in memory, where it is not a fresh contiguous tensor.
# - transposed: its last two axes are swapped. The rank is 2 or more.
# - channels_last: axis 1 is innermost. The rank is 3 or more.
# - sliced: it is the middle of a tensor with a wider last axis, as one part of a fused projection is.
# - strided: it is every second element along the last axis.
# - expanded: its first axis has stride 0. Never a mutable argument.
# - pooled: it is every second slice along the first axis. Only for a tensor whose strides a launch reads.
Layout = Literal["transposed", "channels_last", "sliced", "strided", "expanded", "pooled"]


@dataclass(frozen=True)
class Call:
    """A call that the spec accepts on the CPU, where formats count for nothing, for at least one value of `soc`."""

    # Unique in its suite, and made of letters, digits, `_`, `.`, `=` and `-`.
    id: str
    # As `bind` takes them, in the schema's order, `.out` tensors included. One that is left out takes its default.
    arguments: Mapping[str, Any]
    # The chips that accept it. Every other chip refuses it.
    socs: tuple[str, ...]
    # Only for plain tensors of rank 1 or more. A list's layout is that of each member.
    layouts: Mapping[str, Layout] = field(default_factory=dict)
    # The name of the written case that it completes.
    case: str | None = None


@dataclass(frozen=True)
class RefusedCall:
    """A call that breaks one constraint."""

    id: str
    arguments: Mapping[str, Any]
    # What the error must hold besides the op's name, such as the rule's text or the tensor's name.
    mentions: tuple[str, ...]
    # None if every device refuses it. Otherwise these chips refuse it with that error.
    socs: tuple[str, ...] | None = None
    case: str | None = None
    # Whether its tensors are over the budget of the default suite.
    is_large: bool = False


@dataclass(frozen=True)
class Suite:
    # The written cases first.
    calls: tuple[Call, ...]
    # Those under `tests.large`, then those that are over the budget.
    large: tuple[Call, ...]
    refused: tuple[RefusedCall, ...]
    # A sentence for each row of `dtypes` that no call has, and for each rule that none breaks.
    gaps: tuple[str, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
