"""A huge input that is only read is held once, and is checked as any other."""

import runpy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opgen.testing.devices import Cpu
from opgen.testing.harness import Harness
from opgen.testing.judge import Mismatch
from opgen.testing.margins import HUGE
from opgen.testing.table import Large


class HugeAllocations(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        is_new = isinstance(result, torch.Tensor) and not func._schema.returns[0].alias_info
        if is_new and result.is_cpu and result.numel() > HUGE:
            self.count += 1
        return result


def check_the_large_case(specimens):
    cases = runpy.run_path(str(specimens.scratch.generated / "tests/test_lookup.py"))["CASES"]
    (case,) = (case for case in cases if isinstance(case, Large))
    Harness(specimens.ops["lookup"], specimens.package, Cpu(), cases).check_values(case)


def test_both_calls_of_a_kernel_use_one_copy(specimens):
    with HugeAllocations() as allocations:
        check_the_large_case(specimens)
    assert allocations.count == 1


@pytest.mark.parametrize(
    ("bug", "failure"),
    [
        ("writes_inside", r"(?s)wrote to `table`, which the schema marks read-only.*33,554,432 to 33,587,199"),
        ("writes_before", "1 element before `table`"),
        ("writes_past_the_end", "1 element past the end of `table`"),
        ("caches_by_address", "on a second call"),
    ],
)
def test_a_kernels_bug_is_still_found(specimens, monkeypatch, bug, failure):
    monkeypatch.setenv("PLANTED_BUG", bug)
    with pytest.raises(Mismatch, match=failure):
        check_the_large_case(specimens)
