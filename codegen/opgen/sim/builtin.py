"""The kernels that no spec has to give: those with which torch_npu moves tensors about, and its matrix product."""

from collections.abc import Callable
from typing import Any

import torch

from opgen.ascend import DTYPES, HALF_BYTE_DTYPES
from opgen.sim.abi import AclScalar, Received
from opgen.sim.tensors import DeviceTensor

Tensor = torch.Tensor


def _copy(to: DeviceTensor, source: DeviceTensor) -> None:
    to.write(source.read().expand(to.in_bytes().shape).clone())


def _fill(tensor: DeviceTensor, value: AclScalar) -> None:
    tensor.write(torch.empty_like(tensor.read()).fill_(value.value))


def _view_copy(launch: Received) -> None:
    to, *to_view = launch.arguments[:4]
    source, *source_view = launch.arguments[4:]
    _view(to, *to_view).copy_(_view(source, *source_view).clone())


def _view(tensor: DeviceTensor, *layout: DeviceTensor) -> Tensor:
    if not tensor.is_plain:
        raise ValueError(f"a strided view of a {tensor.format} tensor is not modelled")
    shape, strides, offset = (part.read().reshape(-1).tolist() for part in layout)
    return tensor.memory().as_strided(shape, strides, offset[0])


def _slice(x: Tensor, offsets: Tensor, sizes: Tensor) -> Tensor:
    bounds = zip(offsets.tolist(), sizes.tolist(), strict=True)
    return x[tuple(slice(start, None if size < 0 else start + size) for start, size in bounds)]


def _strided_slice(x: Tensor, starts: Tensor, stops: Tensor, steps: Tensor, **masks: int) -> Tensor:
    if any(masks.values()):
        raise ValueError("its masks are not modelled")
    return x[tuple(map(slice, starts.tolist(), stops.tolist(), steps.tolist()))]


def _batch_matmul(a: Tensor, b: Tensor, *, adj_x1: bool = False, adj_x2: bool = False) -> Tensor:
    """torch_npu passes a transposed view as its storage and a flag, which no spec's launch line says."""
    a, b = (x.float() if x.is_floating_point() and x.itemsize < 4 else x for x in (a, b))
    return (a.mT if adj_x1 else a) @ (b.mT if adj_x2 else b)


def _aclnn(model: Callable[..., None]) -> Callable[[Received], None]:
    return lambda launch: model(*launch.arguments)


def _aclop(model: Callable[..., Tensor]) -> Callable[[Received], None]:
    def serve(launch: Received) -> None:
        inputs = [tensor.read() for tensor in launch.arguments]
        _only_output(launch).write(model(*inputs, **launch.attributes).clone())

    return serve


def _only_output(launch: Received) -> Any:
    (output,) = launch.outputs
    return output


# Copies, casts and fills.
PLUMBING: dict[str, Callable[[Received], None]] = {
    "aclnnCast": _aclnn(lambda source, _, to: _copy(to, source)),
    "aclnnInplaceCopy": _aclnn(_copy),
    "aclnnInplaceFillScalar": _aclnn(_fill),
    "aclnnInplaceZero": _aclnn(lambda tensor: _fill(tensor, AclScalar(0))),
    "aclnnNpuFormatCast": _aclnn(lambda source, to: to.write(source.read())),
    "AsStrided": lambda launch: _only_output(launch).write(_view(*launch.arguments)),
    "BroadcastTo": _aclop(lambda x, shape: x.expand(shape.tolist())),
    "Cast": _aclop(lambda x, dst_type: x),
    "Fill": _aclop(lambda shape, value: value.expand(shape.tolist())),
    "Identity": _aclop(lambda x: x),
    "OnesLike": _aclop(torch.ones_like),
    "Slice": _aclop(_slice),
    "StridedSlice": _aclop(_strided_slice),
    "Transpose": _aclop(lambda x, axes: x.permute(axes.tolist())),
    "ViewCopy": _view_copy,
    "ZerosLike": _aclop(torch.zeros_like),
}
MODELS = PLUMBING | {"BatchMatMul": _aclop(_batch_matmul)}


def model_of(launch: Received) -> Callable[[Received], None] | None:
    """torch cannot convert a dtype that it holds as plain bytes, so such a cast needs a spec."""
    if launch.kernel == "aclnnCast":
        dtypes = {tensor.dtype for tensor in launch.tensors()}
        if len(dtypes) > 1 and any(dtype in HALF_BYTE_DTYPES or dtype not in DTYPES for dtype in dtypes):
            return None
    return MODELS.get(launch.kernel)
