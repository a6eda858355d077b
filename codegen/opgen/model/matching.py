"""Matching shapes against tensor types, which binds their dims. `runtime/csrc/opgen/shapes.cpp` does so in C++."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from opgen.expr.evaluate import evaluate
from opgen.expr.tree import MEMBER_KEY
from opgen.expr.values import TensorInfo
from opgen.model.op import DimName
from opgen.model.tensor_types import Dim, Shaped


def agrees(sizes: list[int], wanted: list[int], broadcast: bool) -> bool:
    if not broadcast:
        return sizes == wanted
    return len(sizes) <= len(wanted) and all(a in (1, b) for a, b in zip(sizes[::-1], wanted[::-1], strict=False))


def broadcast(first: list[int], second: list[int]) -> list[int]:
    """Where they clash, the result has the size of `first`."""
    return [b if a == 1 else a for a, b in zip_longest(reversed(first), reversed(second), fillvalue=1)][::-1]


class DimMatcher:
    """Adds each dim that it binds to `values`."""

    def __init__(self, dims: Sequence[DimName], values: dict[str, Any]) -> None:
        self._values = values
        self._per_member = {dim.name for dim in dims if dim.per_member}
        # The dims, with their members' numbers, that only `~` entries have met so far.
        self._loose: set[tuple[str, int]] = set()

    def fits(self, value: Any, type: Shaped) -> bool:
        return self._list_fits(value, type) if type.is_list else self._tensor_fits(value, type)

    def _list_fits(self, tensors: list[TensorInfo | None], type: Shaped) -> bool:
        values = self._values
        names = [dim.binds for dim in type.dims if dim.binds and dim.binds in self._per_member]
        lists = [values.setdefault(name, [None] * len(tensors)) for name in names]
        lists += [evaluate(items, values) for items in type.lengths]
        if any(len(items) != len(tensors) for items in lists):
            return False
        try:
            for values[MEMBER_KEY], tensor in enumerate(tensors):
                if tensor and not self._tensor_fits(tensor, type):
                    return False
            return True
        finally:
            values.pop(MEMBER_KEY, None)

    def _tensor_fits(self, tensor: TensorInfo, type: Shaped) -> bool:
        wanted = [self._computed(dim) for dim in type.dims]
        counts = [1 if sizes is None else len(sizes) for sizes in wanted]
        if type.rest is not None:
            counts[type.rest] += tensor.ndim - sum(counts)
        if sum(counts) != tensor.ndim or min(counts, default=0) < 0:
            return False
        axis = 0
        for dim, computed, count in zip(type.dims, wanted, counts, strict=True):
            sizes, axis = list(tensor.shape[axis : axis + count]), axis + count
            if dim.name and not self._meet(dim, dim.name, sizes):
                return False
            if dim.affine:
                value = dim.affine.solve(sizes[0])
                if value is None or not self._meet(dim, dim.affine.name, [value]):
                    return False
            if computed is not None and not agrees(sizes, computed, dim.broadcast):
                return False
        return True

    def _computed(self, dim: Dim) -> list[int] | None:
        if dim.value is None or dim.affine:
            return None
        value = evaluate(dim.value, self._values)
        return value if dim.many else [value]

    def _meet(self, dim: Dim, name: str, sizes: list[int]) -> bool:
        """Bind a dim to these sizes, or compare them with what it has."""
        index = self._values[MEMBER_KEY] if name in self._per_member else -1
        known = self._values[name][index] if index >= 0 else self._values.get(name)
        if known is not None:
            known = known if dim.many else [known]
            if (name, index) not in self._loose:
                return agrees(sizes, known, dim.broadcast)
            if dim.broadcast:
                sizes = broadcast(sizes, known)
            if not agrees(known, sizes, broadcast=True):
                return False
        (self._loose.add if dim.broadcast else self._loose.discard)((name, index))
        value = sizes if dim.many else sizes[0]
        if index >= 0:
            self._values[name][index] = value
        else:
            self._values[name] = value
        return True
