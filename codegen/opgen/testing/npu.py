"""An NPU, real or simulated, with its storage formats and its memory. Needs torch_npu."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from ctypes import CDLL, c_size_t, c_void_p
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, assert_never

import torch
import torch_npu

from opgen.ascend import CHIPS, FORMATS, NZ_WIDTHS, PLAIN, SOCS, find_chip, find_format
from opgen.errors import OpgenError
from opgen.expr.settings import Settings
from opgen.expr.values import TensorInfo
from opgen.model.bind import Bound, Refusal, bind
from opgen.model.launch import AclnnStep, AclopStep, AtenStep, FunctionStep, GoldenStep, LaunchStep, PythonStep
from opgen.model.op import Op
from opgen.model.settings import other_switches, settings_read
from opgen.sim.layouts import pack
from opgen.sim.settings import hidden_kernels, simulated_soc
from opgen.testing.devices import Device
from opgen.testing.switches import current_settings, distinct_ways, switched
from opgen.testing.table import Refused, read_row

# An `aclrtMemcpyKind`.
_DEVICE_TO_DEVICE = 3


class Npu(Device):
    type = "npu"
    runs_shared_tests = False
    # The usual tensor here covers its whole storage, and one in a storage format must.
    has_margins = False

    def __init__(self, soc: str) -> None:
        self._soc = soc
        self._switches: Settings = {}
        self.title = soc
        self.has_graphs = CHIPS[soc].has_graphs
        self.options = ("--device", "npu")

    def bind(self, op: Op, arguments: Mapping[str, Any], *, allow_internal_format: bool) -> Bound:
        settings = {**current_settings(op), "allow_internal_format": allow_internal_format, **self._switches}
        return bind(op, arguments, self._soc, settings=settings)

    def must_refuse(self, op: Op, case: Refused) -> bool:
        if not op.launches or (case.chips is not None and self._soc not in case.chips):
            return False
        if case.chips is None or not (CHIPS[self._soc].chooses_formats or settings_read(op)):
            return True
        # An older table may list this chip for a format that the op now casts there. And no table knows the settings.
        try:
            self.bind(op, read_row(op, case)[0], allow_internal_format=True)
        except Refusal:
            return True
        return False

    def runs_a_kernel(self, op: Op, call: Bound) -> bool:
        return call.launch is not None

    def put(self, tensor: torch.Tensor, format: str, previous: torch.Tensor | None = None) -> torch.Tensor:
        return to_npu(tensor, format)

    def poisoned(self, package: ModuleType, outputs: Iterable[TensorInfo], poison: int) -> AbstractContextManager[Any]:
        poison_free_memory(outputs, poison)
        return nullcontext()

    def caveats(self, op: Op) -> list[str]:
        return list(map(_simulator_caveat, op.launch_steps)) if simulated_soc() else []

    def take_last_launch(self, package: ModuleType) -> int | None:
        name = f"{package.__name__}._runtime.last_launch"
        # A package that an earlier opgen wrote does not tell.
        index: int = import_module(name).take_last_launch() if find_spec(name) else -1
        return None if index < 0 else index

    def default_generator(self) -> torch.Generator:
        torch_npu.npu.init()
        generator: torch.Generator = torch_npu.npu.default_generators[torch_npu.npu.current_device()]
        return generator

    def format_of(self, tensor: torch.Tensor) -> str:
        return format_of(tensor)

    def other_ways(self, op: Op, arguments: Mapping[str, Any], *, is_tiled: bool) -> list[Settings]:
        now = {**current_settings(op), "allow_internal_format": is_tiled}
        return distinct_ways(op, arguments, self._soc, now, other_switches(op, self._soc, now, is_tiled=is_tiled))

    @contextmanager
    def switched(self, switches: Settings) -> Iterator[None]:
        self._switches = switches
        try:
            with switched(switches):
                yield
        finally:
            self._switches = {}

    def internal_formats(self, allowed: bool) -> AbstractContextManager[None]:
        return internal_formats(self._switches.get("allow_internal_format", allowed))

    def synchronize(self) -> None:
        torch_npu.npu.synchronize()

    def capture(self, call: Callable[[], Any]) -> tuple[Callable[[], None], Any]:
        # Not `torch.npu.graph`, which first runs Python's garbage collector.
        self.synchronize()
        graph = torch_npu.npu.NPUGraph()
        with torch_npu.npu.stream(torch_npu.npu.Stream()):
            graph.capture_begin()
            try:
                return graph.replay, call()
            finally:
                graph.capture_end()


class SimulatedNpu(Npu):
    """Goldens stand in for CANN's kernels."""

    def __init__(self, soc: str) -> None:
        super().__init__(soc)
        self.title = f"simulated {soc}"
        self.options = ("--device", "sim", "--soc", soc)

    def runs_a_kernel(self, op: Op, call: Bound) -> bool:
        if call.launch is None:
            return False
        # `bind` takes every kernel to be installed. Without one of them, a later launch may serve.
        is_passed_over = any(kernel.name in hidden_kernels() for kernel in call.launch.kernels)
        launches = op.launches[op.launches.index(call.launch) :] if is_passed_over else [call.launch]
        return any(
            isinstance(step, FunctionStep | PythonStep | AtenStep) for launch in launches for step in launch.steps
        )

    def reason_to_skip(self, error: str, *, runs_a_kernel: bool) -> str | None:
        if runs_a_kernel and re.search(r"not in libopapi|no stand-in", error):
            return "the simulator has no stand-in for a kernel that a hand-written function or a launcher calls"
        missing = re.search(r"the installed CANN has no (\w+)", error)
        if missing and missing[1] in hidden_kernels():
            return f"it needs {missing[1]}, which is hidden"
        return None


def _simulator_caveat(step: LaunchStep) -> str:
    match step:
        case AclnnStep() | AclopStep() | FunctionStep():
            return (
                "Goldens stood in for the kernels: this tests the wiring, and not a device kernel's numerics or speed."
            )
        case PythonStep():
            return (
                "Python launchers ran on the host: this tests their logic, and not a chip's rounding, limits or speed."
            )
        case AtenStep():
            return "ATen steps ran torch's CPU kernels: this tests their formulas, and not a chip's rounding."
        case GoldenStep():
            return "A case that `golden` served tests no kernel."
        case _:
            assert_never(step)


class CastError(OpgenError):
    """torch_npu did not put a tensor into the format asked for."""


def internal_formats(allowed: bool) -> AbstractContextManager[None]:
    """Without this setting, some chips answer a format cast with a warning and a plain tensor."""
    return switched({"allow_internal_format": allowed})


def format_of(tensor: torch.Tensor) -> str:
    number = int(torch_npu.get_npu_format(tensor))
    return find_format(str(number)) or f"format {number}"


def to_npu(tensor: torch.Tensor, format: str = PLAIN) -> torch.Tensor:
    """A copy on the current NPU. For any format but the plain one, call it under `internal_formats(True)`."""
    moved = tensor.to("npu")
    if format == PLAIN:
        return moved
    cast: torch.Tensor = torch_npu.npu_format_cast(moved, FORMATS[format])
    if format_of(cast) != format and format.startswith("FRACTAL_NZ") and format_of(cast).startswith("FRACTAL_NZ"):
        return _laid_out_by_hand(tensor, format)
    if format_of(cast) != format:
        described = f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
        raise CastError(f"the cast of {described} to {format} did not take: the result is {format_of(cast)}")
    return cast


def _laid_out_by_hand(tensor: torch.Tensor, format: str) -> torch.Tensor:
    """On Ascend950 a cast chooses the tiles' width itself, and `copy_` changes no format."""
    tiled: torch.Tensor = torch_npu.empty_with_format(
        tensor.shape, dtype=tensor.dtype, device="npu", acl_format=FORMATS[format]
    )
    *lead, rows, columns = tensor.shape
    width = NZ_WIDTHS.get(format, 32 // min(tensor.itemsize, 2))
    storage = pack(tensor, format, [*lead, -(-columns // width), -(-rows // 16), 16, width]).flatten().to("npu")
    torch_npu.npu.synchronize()
    size, source, target = c_size_t(storage.nbytes), c_void_p(storage.data_ptr()), c_void_p(tiled.data_ptr())
    if storage.numel() and (
        status := CDLL("libascendcl.so").aclrtMemcpy(target, size, source, size, _DEVICE_TO_DEVICE)
    ):
        raise CastError(f"the copy of a tensor into {format} failed with the status {status}")
    return tiled


def poison_free_memory(outputs: Iterable[TensorInfo], poison: int) -> None:
    """The caching allocator will most likely give the next outputs of these sizes the blocks that this frees."""
    sizes = [output.numel() * getattr(torch, output.dtype).itemsize for output in outputs]
    blocks = [torch.full([size], poison, dtype=torch.uint8).to("npu") for size in sizes]
    blocks.clear()


def chip_family() -> str:
    name = str(torch_npu.npu.get_device_name())
    if family := find_chip(name):
        return family
    raise OpgenError(f"the NPU is an {name}, which is in none of the chip families {', '.join(SOCS)}")
