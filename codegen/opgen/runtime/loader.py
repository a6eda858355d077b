"""Loading a generated package's ops into torch, compiling them first if need be."""

import ctypes
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from . import selection
from .backend import expects_torch_npu, import_torch
from .compiler import CompileError, Target
from .kernels import Dependencies, load_kernels
from .library import Library, prebuilt_path
from .store import Store, cache_home

_Result = TypeVar("_Result")

_PACKAGE = Path(__file__).absolute().parent.parent
_NAME = __name__.rsplit(".", 2)[0]
# Once the package's library is open: its file, its ops, and their namespace under `torch.ops`.
opened: list[Path] = []
loaded_ops: list[str] = []
ops_namespace = ""
# The C++ keeps pointers into these.
_texts: list[bytes] = []


def load(
    namespace: str,
    ops: Sequence[str],
    sources: Sequence[str],
    npu_sources: Sequence[str],
    lazy: bool = False,
    **settings: Sequence[str],
) -> None:
    """Register `ops` in `torch.ops`. The sources are relative to the package's folder."""
    global ops_namespace
    if opened:  # importlib.reload: a library cannot be unloaded
        return
    dependencies = Dependencies(**settings)
    with ExitStack() as until_opened:

        def find_library(npu: bool) -> tuple[Path, Sequence[str]]:
            """With the ops that it has."""
            target = Target.find(npu=npu)
            if (prebuilt := prebuilt_path(_PACKAGE, target)).is_file():
                return prebuilt, ops
            # Only a package whose bindings are lazy can be imported without some of its ops.
            selected = selection.selected_ops(_NAME, ops) if lazy else list(ops)
            files = [
                listed if selected == list(ops) else selection.sources_of(selected, _PACKAGE, listed)
                for listed in (sources, npu_sources)
            ]
            try:
                store = until_opened.enter_context(Store.open())
                return Library(_PACKAGE, files[0], files[1], target, dependencies).build(store), selected
            except OSError as error:
                where = f"{cache_home()} (see XDG_CACHE_HOME)"
                raise CompileError(f"cannot compile {_NAME} into {where}: {error}") from error

        library, ops = _while_torch_imports(find_library)
        _refuse_defined_ops(namespace, ops)
        _open(library, dependencies)
    ops_namespace = namespace
    loaded_ops.extend(ops)

    from . import golden_ops, parallel  # these import torch, which is safe only now

    # Other packages may share the ops' namespace, so the private ops have their own.
    private = f"_opgen_{_NAME.replace('.', '__')}"
    golden_ops.register(namespace, private, opened[0])
    parallel.register(namespace, private, ops)
    _tell_library("opgen_private_namespace", private)


def binding(name: str) -> Any:
    """The package's `__getattr__`. An op's function is imported at its first use, so that many ops import quickly."""
    package = sys.modules[_NAME]
    if name not in vars(package).get("__all__", ()):
        raise AttributeError(f"module {_NAME!r} has no attribute {name!r}", name=name, obj=package)
    if not any(op.partition(".")[0] == name for op in loaded_ops):
        return selection.left_out(f"{_NAME}.{name}")
    function = getattr(importlib.import_module(f"{_NAME}._ops.{name}"), name)
    setattr(package, name, function)
    return function


def attributes() -> list[str]:
    """The package's `__dir__`."""
    return sorted({*vars(sys.modules[_NAME]), *(op.partition(".")[0] for op in loaded_ops)})


def keep_on_host(arguments: Mapping[str, Sequence[str]]) -> None:
    """The arguments that stay on the host, by op."""
    from . import fake_tensors  # imports torch, which is safe only after `load`

    for op, names in arguments.items():
        fake_tensors.rule_of(ops_namespace, op).host = names


def return_workspaces(ops: Sequence[str]) -> None:
    """The ops whose result has a size that only CANN knows."""
    from . import fake_tensors

    for op in ops:
        fake_tensors.rule_of(ops_namespace, op).returns_workspace = True


def _while_torch_imports(work: Callable[[bool], _Result]) -> _Result:
    """Imports torch, which takes as long as compiling an op. `work` is told whether torch_npu loads."""
    if "torch" in sys.modules:
        return work(import_torch())
    expected = expects_torch_npu()
    with ThreadPoolExecutor(1) as pool:
        early = pool.submit(work, expected)
        has_npu = import_torch()
    return early.result() if has_npu == expected else work(has_npu)


def _tell_library(variable: str, text: str) -> None:
    _texts.append(text.encode(errors="replace"))
    ctypes.c_char_p.in_dll(ctypes.CDLL(str(opened[0])), variable).value = _texts[-1]


def _refuse_defined_ops(namespace: str, ops: Sequence[str]) -> None:
    """A second definition would throw while the library is being opened, and that aborts the process."""
    import torch

    for op in ops:
        name, _, overload = op.partition(".")
        schemas = torch._C._jit_get_schemas_for_operator(f"{namespace}::{name}")
        if any(schema.overload_name == overload for schema in schemas):
            raise ImportError(
                f"cannot load {_PACKAGE}: another library has already defined the op {namespace}::{op}; "
                "give one of them another `namespace` under [tool.opgen]"
            )


def _open(library: Path, dependencies: Dependencies) -> None:
    import torch

    problems = load_kernels(library, dependencies, _PACKAGE)
    try:
        torch.ops.load_library(str(library))  # type: ignore[no-untyped-call]
    except OSError as error:
        raise ImportError(f"cannot load {library}: {error.__cause__ or error}") from error
    opened.append(library)
    _tell_library("opgen_kernel_problems", "; ".join(problems))
