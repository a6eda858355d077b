"""Python runs this first in a simulated process. It acts once torch_npu or triton has been imported."""

import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType

_ACTIVATIONS = {"torch_npu": "opgen.sim.activation", "triton": "opgen.sim.interpreter.activation"}


class _ThenActivate(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        importlib.import_module(_ACTIVATIONS[self.name]).activate()


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name) if name in _ACTIVATIONS else None
        if spec and spec.origin:
            spec.loader = _ThenActivate(name, spec.origin)
        return spec


def _run_the_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if not folder.endswith(os.path.join("opgen", "sim", "startup"))]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder)
    _run_the_hidden_sitecustomize()
