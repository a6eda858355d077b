"""The simulated chip's own thread: it takes launches from the C++ in order, and serves them.

A thread of its own sees none of the caller's modes: no autocast, no fake tensors, no default device.
"""

import gc
import threading

from opgen.sim.libraries import runtime


def start() -> None:
    runtime().opgen_sim_attach()
    threading.Thread(target=_serve, name="opgen sim", daemon=True).start()


def _serve() -> None:
    while True:
        launch = runtime().opgen_sim_next_launch()
        # Collecting an NPU tensor here would take the allocator's lock, whose holder may be waiting for this launch.
        collecting = gc.isenabled()
        gc.disable()
        try:
            # Not at the top: this module is imported in the middle of `import torch`.
            from opgen.sim import dispatch, tasks

            fault = tasks.serve(launch) if tasks.is_task(launch) else dispatch.serve(launch)
        except BaseException as error:  # whoever waits for the launch must be woken
            fault = f"the simulator failed: {error!r}"
        if collecting:
            gc.enable()
        runtime().opgen_sim_finish_launch(fault.encode(errors="backslashreplace"))
