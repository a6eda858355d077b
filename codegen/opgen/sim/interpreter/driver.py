"""What `triton.runtime.driver.active` says about the simulated chip."""

from typing import Any

from triton.backends.compiler import GPUTarget

from opgen.ascend import CHIPS
from opgen.sim import settings


class Driver:
    def __init__(self) -> None:
        self.utils = self
        self._chip = CHIPS[settings.simulated_soc() or settings.DEFAULT_SOC]

    def get_arch(self) -> str:
        return self._chip.example

    def get_aicore_num(self) -> int:
        return self._chip.cores

    def get_aivector_core_num(self) -> int:
        return 2 * self._chip.cores

    def get_device_properties(self, device: Any) -> dict[str, int]:
        return {
            "max_shared_mem": 1,
            "num_aicore": self.get_aicore_num(),
            "num_vectorcore": self.get_aivector_core_num(),
        }

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("npu", self.get_arch(), 0)

    def get_current_device(self) -> int:
        return int(self.get_device_interface().current_device())

    def get_current_stream(self, device: int | None = None) -> int:
        return int(self.get_device_interface().current_stream(device).npu_stream)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("npu", self.get_current_device())

    def get_device_interface(self) -> Any:
        import torch_npu

        return torch_npu.npu
