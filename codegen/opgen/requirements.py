"""What some commands need beyond opgen's core install, and how to get it."""

import importlib.util

from opgen.errors import OpgenError
from opgen.runtime.compiler import Compiler

_INSTALL = {
    "torch": "pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu",
    "torch_npu": "pip install torch_npu==2.13.0",
    "numpy": "pip install numpy",
    "pytest": "pip install pytest",
}


def require(command: str, *packages: str) -> None:
    """Refuse to start unless these packages and a C++ compiler are there. Imports none of them."""
    missing = [name for name in packages if not importlib.util.find_spec(name)]
    if missing:
        steps = "".join(f"\n    {_INSTALL[name]}" for name in missing)
        raise OpgenError(f"`opgen {command}` needs {', '.join(missing)}. Install with:{steps}")
    Compiler.find()
