"""What the launcher tells a simulated process, through its environment. The C++ reads some of the same variables."""

import os
from pathlib import Path

from opgen.project import Project, find_project, shipped_project

DEFAULT_SOC = "Ascend910B"

SOC = "OPGEN_SIM_SOC"
CHIP = "OPGEN_SIM_CHIP"
CANN = "OPGEN_SIM_CANN"
IDLE = "OPGEN_SIM_IDLE"
WORKSPACE = "OPGEN_SIM_WORKSPACE"
WITHOUT = "OPGEN_SIM_WITHOUT"
PROJECT = "OPGEN_SIM_PROJECT"
REPLACE = "OPGEN_SIM_REPLACE"
TRACE = "OPGEN_SIM_TRACE"
QUIET = "OPGEN_SIM_QUIET"
ALLOW_RACES = "OPGEN_SIM_ALLOW_RACES"

# As `PROJECT`, which is otherwise a folder.
_SHIPPED = "shipped"


def simulated_soc() -> str | None:
    """The chip family that this process simulates, if any."""
    return os.environ.get(SOC) or None


def hidden_kernels() -> list[str]:
    """The aclnn kernels that the simulated CANN lacks on purpose."""
    return os.environ.get(WITHOUT, "").replace(",", " ").split()


def encode_project(project: Project) -> str:
    return _SHIPPED if project == shipped_project() else str(project.root.absolute())


def project() -> Project | None:
    encoded = os.environ.get(PROJECT)
    if encoded == _SHIPPED:
        return shipped_project()
    return find_project(Path(encoded)) if encoded else None
