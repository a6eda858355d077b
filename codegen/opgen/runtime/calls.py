"""A call of an op, taken apart so that it can be made again with other tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

# A tensor of a call: an argument's name or a result's number, and the tensor's place if that is a list.
Key = tuple[str | int, int]
Tensors = dict[Key, torch.Tensor]


class DispatchedCall:
    """The op returns none of its arguments."""

    def __init__(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.op = op
        self.name = op._schema.name.partition("::")[2]
        parameters = op._schema.arguments
        self._given = dict(zip((parameter.name for parameter in parameters), args, strict=False), **kwargs)
        self.values = {parameter.name: parameter.default_value for parameter in parameters} | self._given
        self.tensors = by_key(self._given)
        written = {p.name for p in parameters if p.alias_info is not None and p.alias_info.is_write}
        self.mutated = [key for key in self.tensors if key[0] in written]

    @property
    def is_random(self) -> bool:
        return torch.Tag.nondeterministic_seeded in self.op.tags

    def run(self, tensors: Tensors) -> "Results":
        arguments = _substituted(self._given, tensors)
        # By position where the schema allows it, since an argument may be called `self`.
        leading = [
            arguments.pop(p.name) for p in self.op._schema.arguments if not p.kwarg_only and p.name in self._given
        ]
        return Results(self.op(*leading, **arguments), len(self.op._schema.returns))

    def on_meta(self, shapes: Mapping[Key, Sequence[int]]) -> "Results":
        """The results on the meta device, for tensors of these shapes. No tracer sees this call."""
        with _disable_current_modes(), torch._C._DisableFuncTorch():
            blanks = {key: torch.empty(shapes[key], dtype=t.dtype, device="meta") for key, t in self.tensors.items()}
            return self.run(blanks)

    def gives(self, shapes: Mapping[Key, Sequence[int]]) -> bool:
        """Whether the op takes arguments of these shapes, and its results then have theirs."""
        try:
            results = self.on_meta(shapes).tensors
        except RuntimeError:
            return False
        wanted = {key: list(shape) for key, shape in shapes.items() if key not in self.tensors}
        return {key: list(result.shape) for key, result in results.items()} == wanted


class Results:
    def __init__(self, returned: Any, count: int) -> None:
        self._values = dict(enumerate([returned] if count == 1 else returned or []))
        self.tensors = by_key(self._values)
        self.numbers = {
            place: value
            for place, value in self._values.items()
            if value is not None and not isinstance(value, torch.Tensor | list | tuple)
        }

    def each(self, tensors: Tensors) -> list[Any]:
        """A value for each of the schema's returns, with these tensors in place of the op's."""
        return list(_substituted(self._values | self.numbers, tensors).values())

    def returned(self, tensors: Tensors) -> Any:
        """The same, as an op returns it."""
        values = self.each(tensors)
        return values[0] if len(values) == 1 else tuple(values) or None


def by_key(values: Mapping[Any, Any]) -> Tensors:
    return {
        (name, index): item
        for name, value in values.items()
        for index, item in enumerate(value if isinstance(value, list | tuple) else [value])
        if isinstance(item, torch.Tensor)
    }


def shapes_of(*groups: Tensors) -> dict[Key, list[int]]:
    return {key: list(tensor.shape) for tensors in groups for key, tensor in tensors.items()}


def _substituted(values: Mapping[Any, Any], tensors: Tensors) -> dict[Any, Any]:
    return {
        name: (
            [tensors.get((name, index), item) for index, item in enumerate(value)]
            if isinstance(value, list | tuple)
            else tensors.get((name, 0), value)
        )
        for name, value in values.items()
    }
