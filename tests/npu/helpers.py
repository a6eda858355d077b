"""For the checks in inside/, which run in a process with a simulated NPU."""

import pytest
import torch

from opgen.sim import observe, settings
from opgen.sim.builtin import PLUMBING
from opgen.testing import npu

IS_950 = settings.simulated_soc() == "Ascend950"
needs_aclop = pytest.mark.skipif(IS_950, reason="the chip has no aclop")


def numbers(*shape, dtype=torch.float32):
    """Small whole numbers, so that every dtype computes with them exactly."""
    return torch.randint(-9, 9, shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def halves(*shape):
    return numbers(*shape, dtype=torch.float16)


def nz(tensor):
    with npu.internal_formats(True):
        return npu.to_npu(tensor, "FRACTAL_NZ")


def launched(op, *arguments, **keywords):
    """The op's result, and its launches other than copies and casts."""
    with observe.launches() as launches:
        result = op(*arguments, **keywords)
    return result, [launch for launch in launches if launch["kernel"] not in PLUMBING]
