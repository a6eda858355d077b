"""What the tests ask of the place where an op runs. The NPU's answers are in `npu`, which needs torch_npu."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import ModuleType
from typing import Any

import torch

from opgen.errors import OpgenError
from opgen.expr.settings import Settings
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind_on_host, host_soc
from opgen.model.op import Op
from opgen.testing.table import Refused, read_row


class Device(ABC):
    # As `torch.device` takes it.
    type: str
    # Ends the heading of a run's summary.
    title: str
    # The options of `opgen test` that choose it.
    options: tuple[str, ...]
    # Whether the tests that are the same code on every device run here: opcheck, and refusals on meta tensors.
    runs_shared_tests: bool
    # Whether a contiguous tensor, too, is placed between margins that show a stray write.
    has_margins: bool
    has_graphs: bool = False

    @abstractmethod
    def bind(self, op: Op, arguments: Mapping[str, Any], *, allow_internal_format: bool) -> Bound:
        """The call as this device takes it. Raises `Refusal`."""

    @abstractmethod
    def must_refuse(self, op: Op, case: Refused) -> bool:
        """Whether the call breaks a constraint that this device checks."""

    @abstractmethod
    def runs_a_kernel(self, op: Op, call: Bound) -> bool:
        """Whether something other than a golden computes the result."""

    @abstractmethod
    def put(self, tensor: torch.Tensor, format: str, previous: torch.Tensor | None = None) -> torch.Tensor:
        """A CPU tensor on this device. It takes the memory of `previous` where the device can promise that."""

    @abstractmethod
    def poisoned(self, package: ModuleType, outputs: Iterable[TensorInfo], poison: int) -> AbstractContextManager[Any]:
        """Inside it, new outputs start with that byte everywhere."""

    def caveats(self, op: Op) -> list[str]:
        """What a green run of this op here does not show."""
        return []

    def take_last_launch(self, package: ModuleType) -> int | None:
        """The index of the launch that served the last call, if there was one since this was last asked."""
        return None

    @abstractmethod
    def default_generator(self) -> torch.Generator:
        """What a random op draws from here."""

    def format_of(self, tensor: torch.Tensor) -> str | None:
        """None where tensors have no storage format."""
        return None

    def other_ways(self, op: Op, arguments: Mapping[str, Any], *, is_tiled: bool) -> list[Settings]:
        """Switches under which this call would launch something else, one set for each such thing."""
        return []

    def switched(self, switches: Settings) -> AbstractContextManager[None]:
        return nullcontext()

    def internal_formats(self, allowed: bool) -> AbstractContextManager[None]:
        return nullcontext()

    @abstractmethod
    def synchronize(self) -> None:
        """Waits for the kernels, and raises their errors."""

    def capture(self, call: Callable[[], Any]) -> tuple[Callable[[], None], Any]:
        """What replays the call, and what the call returned."""
        raise OpgenError(f"{self.title} has no graph capture")

    def reason_to_skip(self, error: str, *, runs_a_kernel: bool) -> str | None:
        """Why this error is the device's limit and no fault of the op, if it is."""
        return None


class Cpu(Device):
    type = "cpu"
    title = "the CPU"
    options = ("--device", "cpu")
    runs_shared_tests = True
    has_margins = True

    def bind(self, op: Op, arguments: Mapping[str, Any], *, allow_internal_format: bool) -> Bound:
        return bind_on_host(op, arguments)

    def must_refuse(self, op: Op, case: Refused) -> bool:
        if case.chips is None or not op.differs_by_chip or host_soc(op) not in case.chips:
            return case.chips is None
        # The chip may refuse it for a format or a row of `dtypes`, which the CPU does not check.
        try:
            bind_on_host(op, read_row(op, case)[0])
        except Refusal:
            return True
        return False

    def runs_a_kernel(self, op: Op, call: Bound) -> bool:
        return op.cpu is not None

    def put(self, tensor: torch.Tensor, format: str, previous: torch.Tensor | None = None) -> torch.Tensor:
        if previous is None:
            return tensor
        as_bytes(previous).copy_(as_bytes(tensor))
        return previous

    def poisoned(self, package: ModuleType, outputs: Iterable[TensorInfo], poison: int) -> AbstractContextManager[Any]:
        context: AbstractContextManager[Any] = import_module(f"{package.__name__}._runtime.poison").poisoned(poison)
        return context

    def default_generator(self) -> torch.Generator:
        return torch.default_generator

    def synchronize(self) -> None:
        """A call has ended when it returns."""


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    """A flat view of a contiguous tensor."""
    return tensor.as_strided([tensor.numel()], [1]).view(torch.uint8)
