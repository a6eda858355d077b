"""An op on DTensors: each rank calls it on its own shards, or on whole tensors where that would be wrong.

Autograd records the call on the shards. So gradient formulas and `backward: golden` never see a DTensor.
"""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import torch
from torch._prims_common import make_contiguous_strides_for
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard

from .axes import Axis, Description, match
from .calls import DispatchedCall, Key, Results, Tensors, shapes_of


def run(call: DispatchedCall, describe: Description | None) -> tuple[Results, Tensors]:
    """The results as meta tensors, and the DTensors that go in their places."""
    mesh, spread = _as_dtensors(call)
    metas = call.on_meta(shapes_of(call.tensors))
    plan = _Plan(call, mesh, spread, metas.tensors, describe)
    local = {key: plan.local(key, tensor) for key, tensor in spread.items()}
    if mesh.get_coordinate() is None:
        # A rank outside the mesh holds empty tensors.
        like = next(iter(local.values()))
        results = {key: like.new_empty(0, dtype=tensor.dtype) for key, tensor in metas.tensors.items()}
    else:
        on_shards = call.run(local)
        results = on_shards.tensors
        if call.is_random:
            # Only a run gives a seed. Every other number is known on the meta device.
            for place, number in on_shards.numbers.items():
                if type(number) is int:
                    metas.numbers[place] = _first_ranks(torch.tensor(number, device=mesh.device_type), mesh).item()
            results = {key: _first_ranks(tensor, mesh) for key, tensor in results.items()}
        with torch.no_grad():
            for key in (key for key in call.mutated if key in spread):
                if call.is_random:
                    local[key].copy_(_first_ranks(local[key], mesh))
                _write_back(local[key], plan.placements(key, Replicate()), spread[key])
    returned = {
        key: _from_shards(tensor, mesh, plan.placements(key, Partial()), metas.tensors[key].shape)
        for key, tensor in results.items()
    }
    _notice_writes([tensor for key, tensor in spread.items() if key not in call.mutated], list(returned.values()))
    return metas, returned


def _notice_writes(inputs: Sequence[torch.Tensor], results: Sequence[torch.Tensor]) -> None:
    """A write to a DTensor leaves its shard's version as it was, so autograd would not see that a saved one changed."""
    nodes = [result.grad_fn for result in results if result.grad_fn]
    if not nodes:
        return
    versions = [(weakref.ref(tensor), tensor._version) for tensor in (*inputs, *results) if not tensor.is_inference()]

    def before_backward(_: Any) -> None:
        for reference, version in versions:
            tensor: Any = reference()
            if tensor is not None and tensor._version != version:
                torch.autograd.graph.increment_version(tensor._local_tensor)

    for node in nodes:
        node.register_prehook(before_backward)


def _as_dtensors(call: DispatchedCall) -> tuple[DeviceMesh, dict[Key, DTensor]]:
    """The call's mesh, and its tensors on that kind of device. One that stays on the host is whole on every rank."""
    mesh = next(tensor.device_mesh for tensor in call.tensors.values() if isinstance(tensor, DTensor))
    spread = {}
    for key, tensor in call.tensors.items():
        if isinstance(tensor, DTensor):
            if tensor.device_mesh != mesh:
                raise RuntimeError(f"{call.name}: {key[0]} is on another device mesh than the arguments before it")
            spread[key] = tensor
        elif tensor.device.type == mesh.device_type:
            # As for torch's own ops. A plain tensor may well differ between ranks.
            if (tensor.ndim > 1 or tensor.numel() != 1) and not DTensor._op_dispatcher._allow_implicit_replication:
                raise RuntimeError(f"{call.name}: got mixed torch.Tensor and DTensor; make {key[0]} a DTensor too")
            spread[key] = DTensor.from_local(tensor, mesh, [Replicate()] * mesh.ndim, run_check=False)
    return mesh, spread


class _Plan:
    """For each dim of the mesh, the axis along which the call is cut, if any. Every rank comes to the same plan."""

    def __init__(
        self,
        call: DispatchedCall,
        mesh: DeviceMesh,
        spread: Mapping[Key, DTensor],
        metas: Tensors,
        describe: Description | None,
    ) -> None:
        self._call, self._mesh, self._spread = call, mesh, spread
        self._shapes = shapes_of(call.tensors, metas)
        # Each slice must have its own part of what is written to, and bools have no sum.
        needed = [*call.mutated, *(key for key, tensor in metas.items() if tensor.dtype == torch.bool)]
        on_host = call.tensors.keys() - spread.keys()
        axes = [
            axis
            for axis in match(describe, call.values, call.tensors | metas).axes()
            if all(key in axis.places for key in needed) and on_host.isdisjoint(axis.places)
        ]
        self._cuts: list[Axis | None] = []
        for mesh_dim in range(mesh.ndim):
            in_place = sorted(axes, key=lambda axis: -self._tensors_in_place(axis, mesh_dim))
            fitting = (a for a in in_place if self._tensors_in_place(a, mesh_dim) and self._fits([*self._cuts, a]))
            self._cuts.append(next(fitting, None))

    def placements(self, key: Key, without_axis: Placement) -> tuple[Placement, ...]:
        def along(axis: Axis | None) -> Placement:
            if axis is None:
                return Replicate()
            return Shard(axis.places[key]) if key in axis.places else without_axis

        return tuple(map(along, self._cuts))

    def local(self, key: Key, tensor: DTensor) -> torch.Tensor:
        tensor = _placed(tensor, self.placements(key, Replicate()))
        if key in self._call.mutated or not torch.is_grad_enabled():
            with torch.no_grad():
                return tensor.to_local()  # the shard itself, and not a view that autograd follows
        if self._call.is_random:
            return _to_shard(tensor, (Partial(),) * self._mesh.ndim)
        return _to_shard(tensor, self.placements(key, Partial()))

    def _tensors_in_place(self, axis: Axis, mesh_dim: int) -> int:
        """How many need no communication if the call is cut along this axis."""
        found = ((self._spread[key].placements[mesh_dim], at) for key, at in axis.places.items() if key in self._spread)
        return len([place for placement, place in found if type(placement) is Shard and placement.dim == place])

    def _fits(self, cuts: Sequence[Axis | None]) -> bool:
        """Whether every rank's shards make a valid call. Many a golden is undefined for empty ones."""
        axes = list({id(axis): axis for axis in cuts if axis}.values())
        sizes = []
        for axis in axes:
            pieces = [axis.size]
            for mesh_dim in (mesh_dim for mesh_dim, cut in enumerate(cuts) if cut is axis):
                pieces = [size for piece in pieces for size in _chunk_sizes(piece, self._mesh.size(mesh_dim))]
            if 0 in pieces:
                return False
            sizes.append(pieces)
        for local_sizes in product(*sizes):
            shapes = self._shapes
            for axis, size in zip(axes, local_sizes, strict=True):
                shapes = axis.resized(shapes, size)
            if not self._call.gives(shapes):
                return False
        return True


def _chunk_sizes(size: int, ranks: int) -> Iterator[int]:
    """That of the first shard, and that of the last if it is smaller. DTensor cuts as `torch.chunk` does."""
    first = (size + ranks - 1) // ranks
    yield first
    if first * ranks != size:
        yield max(size - first * (ranks - 1), 0)


def _from_shards(local: torch.Tensor, mesh: DeviceMesh, placements: Sequence[Placement], shape: torch.Size) -> Any:
    return _FromShards.apply(local, mesh, placements, shape)  # type: ignore[no-untyped-call]


def _to_shard(tensor: DTensor, gradient_placements: Sequence[Placement]) -> torch.Tensor:
    shard: torch.Tensor = _ToShard.apply(tensor, gradient_placements)  # type: ignore[no-untyped-call]
    return shard


class _FromShards(torch.autograd.Function):
    """`DTensor.from_local`, but each term of a sum gets the whole gradient, which older torch does not ensure."""

    @staticmethod
    def forward(ctx: Any, local: torch.Tensor, mesh: DeviceMesh, placements: Any, shape: torch.Size) -> torch.Tensor:
        ctx.placements = placements
        shard, stride = local.detach().contiguous(), make_contiguous_strides_for(shape)
        return DTensor.from_local(shard, mesh, placements, run_check=False, shape=shape, stride=stride)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return _to_shard(_placed(gradients[0], _summed(ctx.placements)), ctx.placements), None, None, None


class _ToShard(torch.autograd.Function):
    """`DTensor.to_local`, but with a second derivative, which older torch drops."""

    @staticmethod
    def forward(ctx: Any, tensor: DTensor, gradient_placements: Any) -> torch.Tensor:
        ctx.layout = tensor.device_mesh, gradient_placements, tensor.shape
        ctx.set_materialize_grads(False)
        return tensor.to_local().detach()

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None if gradients[0] is None else _from_shards(gradients[0], *ctx.layout), None


def _placed(tensor: DTensor, placements: tuple[Placement, ...]) -> DTensor:
    if not _is_plain(tensor):
        tensor = tensor.redistribute(placements=[Replicate()] * len(placements))
    return tensor if tensor.placements == placements else tensor.redistribute(placements=placements)


def _is_plain(tensor: DTensor) -> bool:
    """Older torch takes a strided shard for equal to a plain one, though it holds other rows."""
    return all(type(placement) in (Shard, Replicate, Partial) for placement in tensor.placements)


def _summed(placements: Sequence[Placement]) -> tuple[Placement, ...]:
    return tuple(Replicate() if placement.is_partial() else placement for placement in placements)


def _first_ranks(local: torch.Tensor, mesh: DeviceMesh) -> torch.Tensor:
    """Ranks draw different numbers, so all take the first one's result. Only that rank then gets a gradient."""
    draws = DTensor.from_local(local.unsqueeze(0), mesh, [Shard(0)] * mesh.ndim, run_check=False)
    return draws.full_tensor()[0].clone()


def _write_back(local: torch.Tensor, placements: tuple[Placement, ...], argument: DTensor) -> None:
    if placements == argument.placements and _is_plain(argument):
        return
    mesh, shard = argument.device_mesh, argument.to_local()
    updated = _from_shards(local, mesh, placements, argument.shape)
    if not _is_plain(argument):
        updated = _placed(updated, (Replicate(),) * mesh.ndim)
    shard.copy_(updated.redistribute(placements=_summed(argument.placements)).to_local())
    for mesh_dim, placement in enumerate(argument.placements):
        if placement == Partial("sum") and mesh.get_local_rank(mesh_dim) > 0:
            shard.zero_()
