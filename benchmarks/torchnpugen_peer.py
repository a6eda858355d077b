"""torchnpugen, the generator in torch_npu's wheel, on ops like `inputs/synthetic.yaml`."""

import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import yaml

from benchmarks.measure import Workspace, timed

_TORCH = version("torch").partition("+")[0]
_MAJOR, _MINOR = _TORCH.split(".")[:2]
_CONFIG = f"op_plugin/config/v{_MAJOR}r{_MINOR}"
_FUNCTIONS = f"{_CONFIG}/op_plugin_functions.yaml"
_ATEN = "torch_npu/csrc/aten"
_OPAPI = "op_plugin/ops/opapi"

# The stages of an extension's build, in order. {root} is the folder that it works in.
_STAGES = (
    f"gen_op_plugin_functions --version={_TORCH} --source_yaml=ops.yaml --output_dir={{root}}/{_CONFIG}/",
    f"gen_derivatives --version={_TORCH} --source_yaml=derivatives.yaml --output_dir={{root}}/{_CONFIG}/",
    f"gen_op_backend --version={_TORCH} --source_yaml={{root}}/{_FUNCTIONS} --deprecate_yaml=deprecated.yaml"
    " --output_dir={root}/op_plugin/",
    f"struct.gen_struct_opapi --native_yaml={{root}}/{_FUNCTIONS} --struct_yaml=ops.yaml"
    f" --output_dir={{root}}/{_OPAPI}/",
    f"gen_backend_stubs --source_yaml=./backend.yaml --op_plugin_yaml_path={{root}}/{_FUNCTIONS}"
    f" --op_plugin_impl_path={{root}}/op_plugin/ops --impl_path={{root}}/{_ATEN} --output_dir={{root}}/{_ATEN}",
)


@cache
def seconds(workspace: Workspace, ops: int) -> float:
    root = workspace.new_folder()
    _write_inputs(root, ops)
    env = {
        "PYTORCH_VERSION": _TORCH,
        "PYTORCH_CUSTOM_DERIVATIVES_PATH": str(root / _CONFIG / "derivatives.yaml"),
        # These two keep its output out of site-packages.
        "ACLNN_EXTENSION_PATH": str(root),
        "ACLNN_EXTENSION_SWITCH": "TRUE",
    }
    total = 0.0
    for stage in _STAGES:
        module, *options = (word.format(root=root) for word in stage.split())
        total += timed(sys.executable, "-m", f"torchnpugen.{module}", *options, cwd=root, env=env)
    registered = (root / _ATEN / "CustomRegisterSchema.cpp").read_text().count('m.def("npu_axpy_')
    if registered != ops:
        sys.exit(f"torchnpugen registered {registered} ops, not {ops}")
    return total


def _write_inputs(root: Path, ops: int) -> None:
    functions = [
        {
            "func": f"npu_axpy_{number}(Tensor x, Tensor y, float alpha=1.0) -> Tensor",
            "op_api": "all_version",
            "gen_opapi": {"out": {"size": "x", "dtype": "x"}, "exec": f"aclnnAxpy{number}"},
        }
        for number in range(ops)
    ]
    versions = {"all_version": [f"v{_MAJOR}.{_MINOR}"]}
    documents: dict[str, dict[str, object]] = {
        "ops": {**versions, "official": None, "autograd": None, "custom": functions},
        "derivatives": {**versions, "backward": []},
        "deprecated": {"deprecated": None},
        "backend": {"backend": "NPU", "cpp_namespace": "at_npu::native"},
    }
    for name, document in documents.items():
        (root / f"{name}.yaml").write_text(yaml.safe_dump(document, sort_keys=False, width=200))
    for folder in (_CONFIG, _ATEN, _OPAPI, "torch_npu/utils"):
        (root / folder).mkdir(parents=True)
