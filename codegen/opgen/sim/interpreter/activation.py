"""What happens in a simulated process right after `import triton`.

torch imports triton by itself wherever it is installed, so a wrong install is an error only once a kernel needs it.
"""

from importlib.util import find_spec
from typing import Any, NoReturn

import triton

# The interpreter replaces private parts of triton.
PINNED = "3.7.1"


def activate() -> None:
    if triton.__version__ != PINNED:
        _refuse_kernels(f"triton {triton.__version__} is installed")
    elif not find_spec("ml_dtypes"):
        _refuse_kernels("ml_dtypes is not installed")
    else:
        from opgen.sim.interpreter.install import install

        install()


def _refuse_kernels(cause: str) -> None:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"the simulator runs Triton kernels with triton {PINNED} and ml_dtypes, but {cause}. "
            "Install opgen's `triton` extra, in an environment without triton-ascend."
        )

    triton.runtime.JITFunction.run = refuse
    type(triton.runtime.driver).active = property(refuse)
