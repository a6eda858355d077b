"""Importing torch, and torch_npu where it can load. Asking for the chip."""

import ctypes
import importlib
import importlib.util
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from importlib.machinery import ModuleSpec, PathFinder

_AUTOLOAD = "TORCH_DEVICE_BACKEND_AUTOLOAD"


def import_torch() -> bool:
    """Import torch, and say whether torch_npu is loaded too.

    A plain `import torch` fails where torch_npu is installed but cannot load, as on a machine without CANN.
    """
    if sys.modules.get("torch_npu"):
        return True
    if importlib.util.find_spec("torch_npu"):
        if _has_cann():
            try:
                importlib.import_module("torch_npu")
                return True
            except (ImportError, RuntimeError) as error:
                warnings.warn(f"torch_npu does not load, so the ops run on the CPU only: {error}", stacklevel=2)
        # Left set, because child processes such as torch.compile's import torch too.
        os.environ[_AUTOLOAD] = "0"
        # Libraries such as transformers import torch_npu wherever they find it. Now they do not find it.
        sys.modules["torch_npu"] = None  # type: ignore[assignment]
    importlib.import_module("torch")
    return False


def expects_torch_npu() -> bool:
    """What `import_torch` will say unless torch_npu fails to load. It imports nothing."""
    return bool(importlib.util.find_spec("torch_npu")) and _has_cann()


def find_installed(name: str) -> ModuleSpec | None:
    """A top-level package, even one that `import_torch` has hidden."""
    is_hidden = name in sys.modules and sys.modules[name] is None
    return PathFinder.find_spec(name) if is_hidden else importlib.util.find_spec(name)


def chip_name() -> str:
    """As in Ascend910B3. It is empty without torch_npu, or without an NPU."""
    if not sys.modules.get("torch_npu"):
        return ""
    get_soc_name = ctypes.CDLL("libascendcl.so").aclrtGetSocName
    get_soc_name.restype = ctypes.c_char_p
    name: bytes | None = get_soc_name()
    return (name or b"").decode()


def soc_among(families: Mapping[str, Sequence[str]], otherwise: str) -> str:
    """The family of this machine's chip, as `soc_among` in `npu.h`. Each comes with the patterns of its members."""
    name = chip_name()
    found = (family for family, members in families.items() if any(fnmatchcase(name, member) for member in members))
    return next(found, otherwise)


def _has_cann() -> bool:
    try:
        ctypes.CDLL("libascendcl.so")
    except OSError:
        return False
    return True
