"""What happens in a simulated process right after `import torch_npu`.

That may be in the middle of any module's `import torch`, so this imports no module that others may be importing.
"""

import atexit
import os
import sys
import warnings

import torch_npu

from opgen.ascend import CHIPS
from opgen.sim import aten, observe, server, settings
from opgen.sim.libraries import runtime


def activate() -> None:
    chip = CHIPS[os.environ[settings.SOC]]
    runtime().opgen_sim_set_chip(chip.cores, chip.has_graphs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        aten.run_on_the_host()
        if os.environ.get(settings.REPLACE) and (project := settings.project()):
            from opgen.sim.replace import replace_ops

            replace_ops(project)
    # Not before the device is first used, because a process may fork until then.
    torch_npu.npu._lazy_call(server.start)
    atexit.register(_report_late_faults)


def _report_late_faults() -> None:
    """A kernel may fail after the program has last waited for the device."""
    if not torch_npu.npu.is_initialized():
        return
    try:
        observe.synchronize()
    except RuntimeError as error:
        sys.stdout.flush()
        print(f"RuntimeError: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # the only way for an exit handler to change the status
