"""Starting a process on the simulator."""

import os
from collections.abc import Sequence
from pathlib import Path

from opgen.ascend import CHIPS
from opgen.errors import OpgenError, suggest
from opgen.model.launch import SIZING_SUFFIX
from opgen.processes import run_child
from opgen.project import Project
from opgen.sim import libraries, settings
from opgen.sim.kernels import kernel_specs

DEFAULT_CANN = "9.0.0"
_STARTUP = Path(__file__).with_name("startup")


def environment(
    project: Project | None,
    soc: str = settings.DEFAULT_SOC,
    *,
    replace: bool = False,
    trace: Path | None = None,
    with_shipped: bool = True,
) -> dict[str, str]:
    """This process's environment, changed so that a child has a simulated NPU.

    Without `with_shipped`, CANN lacks the aclnn kernels that only opgen's catalogue launches.
    """
    if replace and not project:
        raise OpgenError("--replace needs a project: there is no pyproject.toml with [tool.opgen] here or above")
    runtime, entry_points = libraries.build(_exported_kernels(project, with_shipped))
    return {
        settings.CANN: DEFAULT_CANN,
        settings.WORKSPACE: "1024",
        **os.environ,
        settings.SOC: soc,
        settings.CHIP: CHIPS[soc].example,
        settings.PROJECT: settings.encode_project(project) if project else "",
        settings.REPLACE: "1" if replace else "",
        settings.TRACE: str(trace.absolute()) if trace else "",
        "ASCEND_HOME_PATH": str(runtime),
        "ASCEND_OPP_PATH": str(runtime / "opp"),
        "ASCEND_CUSTOM_OPP_PATH": "",
        "LD_LIBRARY_PATH": _prepend("LD_LIBRARY_PATH", entry_points, runtime),
        "PYTHONPATH": _prepend("PYTHONPATH", _STARTUP, *([project.import_root.absolute()] if project else [])),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
    }


def run(project: Project | None, command: Sequence[str], soc: str, replace: bool, trace: Path | None) -> int:
    """The command's exit code, or 128 plus the number of the signal that ended it."""
    env = environment(project, soc, replace=replace, trace=trace)
    if trace:
        trace.write_bytes(b"")
    status = run_child(command, env)
    return status if status >= 0 else 128 - status


def _exported_kernels(project: Project | None, with_shipped: bool) -> libraries.Signatures:
    specs = kernel_specs(project)
    kernels = {name: signature for name in specs if (signature := specs[name].signature) is not None}
    hidden = settings.hidden_kernels()
    for name in hidden:
        if name not in kernels and name not in libraries.OWN_KERNELS:
            raise OpgenError(f"{settings.WITHOUT} names `{name}`, which no spec launches{suggest(name, kernels)}")
    wanted = {name: types for name, types in kernels.items() if with_shipped or not specs[name].is_shipped}
    exported = {**wanted, **libraries.OWN_KERNELS}
    return {name: types for name, types in exported.items() if name.removesuffix(SIZING_SUFFIX) not in hidden}


def _prepend(variable: str, *folders: Path) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))
