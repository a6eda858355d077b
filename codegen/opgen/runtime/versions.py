"""The versions of Python, torch, torch_npu and the compiler that the package supports, and how they differ.

It must be possible to import this on a Python that is too old, so that it can say so.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 10)
OLDEST_TORCH, NEWEST_TORCH = (2, 7), (2, 13)
OLDEST_GCC = 10
_TRY_NEWER = "OPGEN_TRY_NEWER_TORCH"
# The first patch releases of torch_npu 2.7 to 2.9 lack this, and with it every way to launch an aclnn kernel.
_LAUNCH_HEADER = "include/third_party/op-plugin/op_plugin/utils/op_api_common_base.h"


def python_problem() -> str | None:
    if sys.version_info[:2] < OLDEST_PYTHON:
        return f"these ops need Python {_dotted(OLDEST_PYTHON)} or later, not {_dotted(sys.version_info[:2])}"
    return None


def minor_version(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def torch_problem(version: str) -> str | None:
    problem = f"these ops support torch {_dotted(OLDEST_TORCH)} to {_dotted(NEWEST_TORCH)}, not {version}"
    if minor_version(version) < OLDEST_TORCH:
        return problem
    if minor_version(version) > NEWEST_TORCH and not os.environ.get(_TRY_NEWER):
        return f"{problem}; to try it anyway, set {_TRY_NEWER}=1"
    return None


def torch_npu_problem(version: str, folder: Path, torch_version: str) -> str | None:
    wanted = _dotted(minor_version(torch_version))
    if minor_version(version) != minor_version(torch_version):
        return f"torch {torch_version} needs torch_npu {wanted}, not {version}"
    if not (folder / _LAUNCH_HEADER).is_file():
        return f"these ops do not support torch_npu {version}; install the newest patch release of {wanted}"
    return None


def compiler_problem(macros: str) -> str | None:
    """`macros` are those that the compiler defines by itself."""
    gcc = re.search(r"^#define __GNUC__ (\d+)$", macros, re.MULTILINE)
    if gcc and "__clang__" not in macros and int(gcc[1]) < OLDEST_GCC:
        return f"these ops need g++ {OLDEST_GCC} or later, not {gcc[1]}; install one, and name it in CXX"
    return None


def torch_headers(folder: Path) -> Path:
    """conda keeps torch's headers with those of its environment, and links to the libraries there."""
    return (folder / "lib/libc10.so").resolve().parent.parent / "include"


def is_float4(dtype: object) -> bool:
    """torch 2.7 has no such dtype."""
    return str(dtype) == "torch.float4_e2m1fn_x2"


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
