"""Ops that return a workspace, on fake tensors."""

from typing import Any

import torch
from torch._subclasses.fake_tensor import DynamicOutputShapeException, FakeTensorMode


def leave_size_open(namespace: str, op: str) -> None:
    """The meta kernel gives the size on the CPU. On the NPU only CANN knows it, as if it depended on data."""
    torch.library.register_torch_dispatch(f"{namespace}::{op}", FakeTensorMode, _on_fake_tensors)


def _on_fake_tensors(mode: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    workspace = mode.__torch_dispatch__(func, types, args, kwargs)
    if workspace.device.type != "npu":
        return workspace
    if mode.shape_env is None or not mode.shape_env.allow_dynamic_output_shape_ops:
        raise DynamicOutputShapeException(func)
    size = mode.shape_env.create_unbacked_symint()
    with mode:
        torch._check(size >= 0)  # type: ignore[no-untyped-call]
        return workspace.new_empty(size)
