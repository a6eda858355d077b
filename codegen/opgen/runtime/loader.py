"""Loading a generated package's ops into torch, compiling them first if need be."""

from collections.abc import Sequence
from pathlib import Path

from .backend import import_torch
from .compiler import CompileError, Target
from .library import Library, prebuilt_path
from .store import Store, cache_home

_PACKAGE = Path(__file__).absolute().parent.parent
# The package's library, once it is open.
opened: list[Path] = []


def load(package: str, ops: Sequence[str], sources: Sequence[str], npu_sources: Sequence[str]) -> None:
    """Register `ops` in `torch.ops`. The sources are relative to the package's folder."""
    if opened:  # importlib.reload: a library cannot be unloaded
        return
    target = Target.find(npu=import_torch())
    _refuse_defined_ops(_PACKAGE.name, ops)
    if (prebuilt := prebuilt_path(_PACKAGE, target)).is_file():
        _open(prebuilt)
    else:
        try:
            with Store.open() as store:
                _open(Library(_PACKAGE, sources, npu_sources, target).build(store))
        except OSError as error:
            raise CompileError(f"cannot compile {package} into {cache_home()} (see XDG_CACHE_HOME): {error}") from error

    from . import golden_ops  # imports torch, which is safe only now

    golden_ops.register(package, opened[0])


def _refuse_defined_ops(namespace: str, ops: Sequence[str]) -> None:
    """A second definition would throw while the library is being opened, and that aborts the process."""
    import torch

    for op in ops:
        name, _, overload = op.partition(".")
        schemas = torch._C._jit_get_schemas_for_operator(f"{namespace}::{name}")
        if any(schema.overload_name == overload for schema in schemas):
            raise ImportError(
                f"cannot load {_PACKAGE}: another library has already defined the op {namespace}::{op}; "
                "give one of them another `package` under [tool.opgen]"
            )


def _open(library: Path) -> None:
    import torch

    try:
        torch.ops.load_library(str(library))  # type: ignore[no-untyped-call]
    except OSError as error:
        raise ImportError(f"cannot load {library}: {error.__cause__ or error}") from error
    opened.append(library)
