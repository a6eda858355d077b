"""Reading a spec's names back from a launch, so that its golden can stand in for the kernel.

There is one plan for each kernel. The build warns of what the plan lacks, and the simulator carries the plan out.
"""

from opgen.model.readback.plan import Readback, plan_readback, readback_warnings

__all__ = ["Readback", "plan_readback", "readback_warnings"]
