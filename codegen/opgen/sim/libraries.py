"""Compiling the libraries that torch_npu takes for CANN's."""

import ctypes
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from opgen.errors import OpgenError
from opgen.folders import BUILT_IN_TEMPLATES
from opgen.runtime.compiler import Compiler, Dependency
from opgen.runtime.store import Store, digest
from opgen.runtime.versions import minor_version

Signatures = Mapping[str, Sequence[str]]

RUNTIME = "libascendcl.so"
_KERNELS = "libopapi.so"
# A hand-written adapter may look for its kernels here, and finds the same ones.
_CUSTOM_KERNELS = "libcust_opapi.so"
# torch_npu opens these too, and finds in the runtime whatever it looks for in them.
_ALIASES = ("hccl", "acl_op_compiler", "ge_runner", "graph", "acl_tdt_channel", "nnopbase")
_SOURCES = Path(__file__).with_name("csrc")
_ENTRY_POINTS = BUILT_IN_TEMPLATES / "sim/kernels.cpp.j2"
_FLAGS = ("-std=c++20", "-O1", "-fPIC", "-pthread", "-Wall", "-Wextra")

# The aclnn kernels that torch_npu needs to move tensors about. `builtin.py` has their models.
OWN_KERNELS: Signatures = {
    "aclnnCast": ("aclTensor*", "int32_t", "aclTensor*"),
    "aclnnInplaceCopy": ("aclTensor*", "aclTensor*"),
    "aclnnInplaceFillScalar": ("aclTensor*", "aclScalar*"),
    "aclnnInplaceZero": ("aclTensor*",),
    "aclnnNpuFormatCast": ("aclTensor*", "aclTensor*"),
}


@cache
def runtime() -> ctypes.CDLL:
    """The simulated CANN, inside a simulated process."""
    library = ctypes.CDLL(RUNTIME)
    library.opgen_sim_next_launch.restype = ctypes.c_char_p
    library.opgen_sim_live_handles.restype = ctypes.c_size_t
    return library


def build(kernels: Signatures) -> tuple[Path, Path]:
    """The runtime's folder and the kernels', compiled as far as the cache lacks them."""
    torch_npu = Dependency.find("torch_npu")
    if not torch_npu:
        raise OpgenError("the simulator needs torch_npu; install opgen with its `sim` extra")
    if minor_version(torch_npu.version) < (2, 9):  # it needs `torch.library.get_kernel`
        raise OpgenError(f"the simulator needs torch and torch_npu 2.9 or later, not {torch_npu.version}")
    compiler = Compiler.find()
    sources = [path.read_bytes() for path in sorted(_SOURCES.iterdir())]
    key = digest(compiler.identity, os.uname().machine, torch_npu.version_file, *_FLAGS, *_ALIASES, *sources)
    declared = {name: list(map(_declare, types)) for name, types in sorted(kernels.items())}
    kernels_key = digest(key, repr(declared), _ENTRY_POINTS.read_bytes(), _CUSTOM_KERNELS)
    with Store.open() as store:
        runtime = store.entry(f"sim-{key}", lambda folder: _build_runtime(compiler, torch_npu, folder))

        def build_kernels(folder: Path) -> None:
            (source := folder / "kernels.cpp").write_text(_entry_points(declared), encoding="utf-8")
            compiler.run(*_FLAGS, "-O0", f"-I{_SOURCES}", source, *_link(runtime), "-o", folder / _KERNELS)
            compiler.run(*_link(runtime), f"-L{folder}", f"-l:{_KERNELS}", "-o", folder / _CUSTOM_KERNELS)

        return runtime, store.entry(f"sim-kernels-{kernels_key}", build_kernels)


def _build_runtime(compiler: Compiler, torch_npu: Dependency, folder: Path) -> None:
    print("opgen sim: compiling the simulator; later runs reuse the result", file=sys.stderr, flush=True)
    headers = f"-isystem{torch_npu.folder / 'include/third_party/acl/inc'}"
    # One unit, since most of a file's time goes to the standard headers. The stubs contradict CANN's declarations.
    stubs = _SOURCES / "unmodelled.cpp"
    (unit := folder / "all.cpp").write_text(
        "".join(f'#include "{path.name}"\n' for path in sorted(_SOURCES.glob("*.cpp")) if path != stubs), "utf-8"
    )
    inputs: list[str | Path] = [headers, f"-I{_SOURCES}", unit, stubs]
    compiler.run(*_FLAGS, *inputs, "-shared", f"-Wl,-soname,{RUNTIME}", "-o", folder / RUNTIME)
    for name in _ALIASES:
        compiler.run(*_link(folder), "-o", folder / f"lib{name}.so")
    for part in ("compiler", "opp", "runtime"):  # torch_npu checks that CANN's home has them
        (folder / part).mkdir()


def _link(runtime: Path) -> list[str]:
    return ["-shared", "-Wl,--no-as-needed", str(runtime / RUNTIME)]


def _entry_points(declared: Signatures) -> str:
    import jinja2

    template = jinja2.Environment(trim_blocks=True).from_string(_ENTRY_POINTS.read_text(encoding="utf-8"))
    return template.render(kernels=declared)


def _declare(c_type: str) -> str:
    """Handles describe themselves, and a bool is read as a byte because a caller may have passed any."""
    if "char" in c_type:
        return "const char*"
    return "const void*" if c_type.endswith("*") else {"bool": "uint8_t", "aclDataType": "int32_t"}.get(c_type, c_type)
