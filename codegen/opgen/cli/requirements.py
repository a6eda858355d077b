"""What some commands need beyond opgen's core install, and how to get it."""

from opgen.errors import OpgenError
from opgen.runtime.backend import find_installed
from opgen.runtime.compiler import Compiler

_INSTALL = {
    "torch": "pip install torch==2.13.0+cpu  # if pip finds none, add --index-url with PyTorch's CPU index",
    "torch_npu": "pip install torch_npu==2.13.0  # or the version of your torch",
}


def require(command: str, *packages: str) -> None:
    """Refuse to start unless these packages and a C++ compiler are there. Imports none of them."""
    missing = [name for name in packages if not find_installed(name)]
    if missing:
        steps = "".join(f"\n    {_INSTALL.get(name, f'pip install {name}')}" for name in missing)
        raise OpgenError(f"`opgen {command}` needs {', '.join(missing)}. Install with:{steps}")
    Compiler.find()
