"""`torch.vmap` of an op with `parallel` dims: the batch joins one of them, or else the op runs once for each entry."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._C._functorch import _add_batch_dim, _unwrap_batched
from torch._functorch.pyfunctorch import retrieve_current_functorch_interpreter

from .axes import Axis, Description, match
from .calls import DispatchedCall, Key, Results, Tensors, shapes_of

_BATCHED = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchBatched)


def run(call: DispatchedCall, describe: Description | None) -> Any:
    interpreter: Any = retrieve_current_functorch_interpreter()
    level = interpreter.level()
    with torch._C._ExcludeDispatchKeyGuard(_BATCHED):
        batched = {}
        for key, tensor in call.tensors.items():
            whole, place = _unwrap_batched(tensor, level)
            if place is not None:
                batched[key] = whole.movedim(place, 0)
        if not batched:
            results = call.run({})
            return results.returned(results.tensors)
        for name, _ in (key for key in call.mutated if key not in batched):
            raise RuntimeError(f"vmap: {call.name} writes to {name}, so that must be batched if another argument is")
        results, stacked = _Batch(call, batched, interpreter.batch_size()).run(describe)
    return results.returned({key: _add_batch_dim(tensor, 0, level) for key, tensor in stacked.items()})


class _Batch:
    """The batch is the first axis of each tensor in `batched`, and of each result."""

    def __init__(self, call: DispatchedCall, batched: Tensors, size: int) -> None:
        self._call, self._batched, self._size = call, batched, size

    def run(self, describe: Description | None) -> tuple[Results, Tensors]:
        call = self._call
        metas = call.on_meta(shapes_of(call.tensors))
        shapes = shapes_of(call.tensors, metas.tensors)
        matcher = match(describe, call.values, call.tensors | metas.tensors)
        choices = [(axis, shapes) for axis in matcher.axes()]
        choices += [(axis, _with_new_axis(shapes, axis)) for axis in matcher.missing_axes()]
        # An argument that has the axis and is not batched must be repeated.
        choices.sort(key=lambda choice: len(choice[0].places.keys() - self._batched.keys()))
        for axis, of_one in choices:
            # A batched argument without the axis differs between slices, and a result without it would be a sum.
            is_everywhere = all(key in axis.places for key in (*self._batched, *metas.tensors))
            if is_everywhere and call.gives(axis.resized(of_one, self._size * axis.size)):
                return metas, self._at_once(axis, of_one, shapes)
        return metas, self._one_by_one(metas)

    def _at_once(self, axis: Axis, of_one: Mapping[Key, list[int]], shapes: Mapping[Key, list[int]]) -> Tensors:
        """`of_one` are the `shapes` of one entry, with the axis if they lack it."""
        call, joined = self._call, {}
        for key in call.tensors.keys() & axis.places.keys():
            place = axis.places[key]
            tensor = self._batched[key] if key in self._batched else call.tensors[key].expand(self._size, *shapes[key])
            tensor = tensor.reshape(self._size, *of_one[key]).movedim(0, place).flatten(place, place + 1)
            joined[key] = tensor.clone() if key in call.mutated else tensor

        def parted(key: Key, tensor: torch.Tensor) -> torch.Tensor:
            place = axis.places[key]
            entries = torch.unflatten(tensor, place, (self._size, axis.size)).movedim(place, 0)
            return entries.reshape(self._size, *shapes[key])

        results = call.run(joined)
        for key in call.mutated:
            self._batched[key].copy_(parted(key, joined[key]))
        return {key: parted(key, tensor) for key, tensor in results.tensors.items()}

    def _one_by_one(self, metas: Results) -> Tensors:
        if self._size == 0:
            like = next(iter(self._batched.values()))
            return {key: like.new_empty((0, *t.shape), dtype=t.dtype) for key, t in metas.tensors.items()}
        entries = [
            self._call.run({key: tensor[index] for key, tensor in self._batched.items()}).tensors
            for index in range(self._size)
        ]
        return {key: torch.stack([entry[key] for entry in entries]) for key in metas.tensors}


def _with_new_axis(shapes: Mapping[Key, Sequence[int]], axis: Axis) -> dict[Key, list[int]]:
    longer = {key: list(shape) for key, shape in shapes.items()}
    for key, place in axis.places.items():
        longer[key].insert(place, 1)
    return longer
