"""Matching the tensors of a launch against their types.

`model.bind` has a whole call. Here some names are unknown, and a view may hide a tensor's shape or its dtype.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, product
from typing import Any, NamedTuple

from opgen.expr.tree import MEMBER_KEY
from opgen.model.matching import agrees, broadcast
from opgen.model.op import Op
from opgen.model.readback.reads import reads_of
from opgen.model.readback.steps import name_in
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches
from opgen.sim.reading import Reading
from opgen.sim.tensors import torch_dtype


class Visible(NamedTuple):
    """A tensor's shape and dtype. Each is None where a view hides it, or the tensor is absent."""

    shape: tuple[int, ...] | None = None
    dtype: str | None = None


# An entry of a type, and the sizes that it stands for.
Share = tuple[Dim, list[int]]


class TypeMatcher:
    """Each method takes the members of a list, or a single tensor as a list of one."""

    def __init__(self, op: Op, reading: Reading) -> None:
        self._reading, self._values = reading, reading.values
        self._per_member = {dim.name for dim in op.dims if dim.per_member}
        self._per_member |= {name for name in (*op.lets, *(a.name for a in op.arguments)) if name.endswith("_i")}
        # What `~` entries have met.
        self._broadcast: dict[str, Share] = {}

    def branch(self, type: TensorType, members: Sequence[Visible]) -> Shaped | None:
        """The branch of a type that holds. Where its condition is not known, what those that fit agree on."""
        while isinstance(type, Choice) and (outcome := self._reading.get(type.condition.root)) is not None:
            type = type.then if outcome else type.otherwise
        if not isinstance(type, Choice):
            return type
        fitting = [shaped for shaped, _ in branches(type) if shaped and self.fits(shaped, members)]
        if len(fitting) < 2:
            return fitting[0] if fitting else None
        first = fitting[0]
        if any([dim.many for dim in other.dims] != [dim.many for dim in first.dims] for other in fitting):
            return Shaped(first.text, first.dtype, (Dim("*_", many=True),), is_list=first.is_list)
        columns = zip(*(other.dims for other in fitting), strict=True)
        dims = tuple(a if all(a.text == b.text for b in rest) else Dim("_", many=a.many) for a, *rest in columns)
        return Shaped(first.text, first.dtype, dims, is_list=first.is_list)

    def fits(self, type: Shaped, members: Sequence[Visible]) -> bool:
        lists = [self._values.get(dim.binds) for dim in type.dims if dim.binds and dim.binds in self._per_member]
        lists += map(self._reading.get, type.lengths)
        if any(items is not None and len(items) != len(members) for items in lists):
            return False
        wanted = self._reading.get(type.dtype.root)
        for index, (shape, dtype) in enumerate(members):
            with self._member(index):
                shares = [] if shape is None else self._share_out(type, shape)
                if shares is None or not all(self._may_be(dim, sizes) for dim, sizes in shares):
                    return False
            if wanted and dtype and torch_dtype(wanted) != torch_dtype(dtype):
                return False
        return True

    def learn(self, names: Collection[str], type: Shaped, members: Sequence[Visible]) -> None:
        """Give a value to each of `names` that has none and that the tensors show."""
        by_member: dict[str, list[Any]] = defaultdict(list)
        for index, (shape, dtype) in enumerate(members):
            for read in reads_of(type.dtype.root):
                if dtype and read.name in names:
                    self._reading.learn(read, dtype)
            with self._member(index):
                shares = None if shape is None else self._share_out(type, shape)
            for dim, sizes in shares or ():
                name = name_in(dim)
                if name is None or name not in names or name in self._values:
                    continue
                if name in self._per_member:
                    by_member[name].append(_value_of(dim, sizes))
                elif dim.broadcast:
                    _, earlier = self._broadcast.get(name, (dim, []))
                    self._broadcast[name] = dim, broadcast(sizes, earlier)
                else:
                    self._values[name] = _value_of(dim, sizes)
        for name in filter(None, map(name_in, type.dims)):
            if name in self._per_member and type.is_list and len(by_member[name]) == len(members):
                self._values.setdefault(name, by_member[name])

    def assume_no_broadcast(self, names: Collection[str]) -> None:
        for name in self._broadcast.keys() & names:
            dim, sizes = self._broadcast[name]
            # A `let` that can be computed needs no guess.
            if self._wanted(dim) is None:
                self._values.setdefault(name, _value_of(dim, sizes))

    def guess_shape(self, type: Shaped, numel: int) -> list[int]:
        """The kernel cannot tell the open dims apart, so the first takes what is left and the others are 1."""
        wanted = [self._wanted(dim) for dim in type.dims]
        for index, dim in enumerate(type.dims):
            if dim.affine and wanted[index] is None and None in wanted[:index]:
                wanted[index] = [max(dim.affine.scale + dim.affine.offset, 1)]
        known = math.prod(size for sizes in wanted if sizes for size in sizes)
        if None in wanted:
            wanted[wanted.index(None)] = [numel // known if known else 1]
        # Each `~` entry may have been 1.
        choices = [
            (size, 1) if dim.broadcast else (size,)
            for dim, sizes in zip(type.dims, wanted, strict=True)
            for size in ([1] if sizes is None else sizes)
        ]
        for shape in product(*choices):
            if math.prod(shape) == numel:
                return list(shape)
        raise ValueError(f"{numel} elements do not make a {type.text}")

    @contextmanager
    def _member(self, index: int) -> Iterator[None]:
        self._values[MEMBER_KEY] = index
        try:
            yield
        finally:
            del self._values[MEMBER_KEY]

    def _wanted(self, dim: Dim) -> list[int] | None:
        """The sizes that an entry must have, if they are known."""
        value = self._reading.get(dim.value) if dim.value else self._values.get(dim.name or "")
        if value is not None and dim.name in self._per_member:
            index = self._values.get(MEMBER_KEY, 0)
            value = value[index] if index < len(value) else None
        return value if dim.many or value is None else [value]

    def _may_be(self, dim: Dim, sizes: list[int]) -> bool:
        if dim.affine and dim.affine.solve(sizes[0]) is None:
            return False
        wanted = self._wanted(dim)
        return wanted is None or agrees(sizes, wanted, dim.broadcast)

    def _length(self, dim: Dim) -> int | None:
        """How many axes an entry takes, if that is known."""
        if not dim.many:
            return 1
        wanted = None if dim.broadcast else self._wanted(dim)
        return None if wanted is None else len(wanted)

    def _share_out(self, type: Shaped, shape: tuple[int, ...]) -> list[Share] | None:
        """None if the rank is wrong, and nothing if two `*` entries are still open."""
        lengths = list(map(self._length, type.dims))
        left = len(shape) - sum(filter(None, lengths))
        if left < 0 or (left > 0 and None not in lengths):
            return None
        if lengths.count(None) > 1:
            return []
        sizes = iter(shape)
        return [
            (dim, list(islice(sizes, left if length is None else length)))
            for dim, length in zip(type.dims, lengths, strict=True)
        ]


def _value_of(dim: Dim, sizes: list[int]) -> Any:
    """The value of the name in an entry that has these sizes. `TypeMatcher._wanted` goes the other way."""
    if dim.affine:
        return dim.affine.solve(sizes[0])
    return sizes if dim.many else sizes[0]
