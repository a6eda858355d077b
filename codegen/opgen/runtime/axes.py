"""Where the `parallel` dims lie in one call. The op's module in `_parallel/` spells out its tensor types for this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import torch

from .calls import Key, Tensors


class Label(NamedTuple):
    """A plain dim, or one axis of a `*` dim. Those are counted from the end, as broadcasting does."""

    dim: str
    position: int = -1


class Labels(list[Label | None]):
    """Those of a run of axes. `empty` has the place of each `*` dim in it that has no axes."""

    def __init__(self, labels: Iterable[Label | None] = ()) -> None:
        super().__init__(labels)
        self.empty: dict[str, int] = {}


# An entry of a type: `"H"`, `"_"`, `"*lead"` for the axes left over, or what an expression has made of labels.
Entry = str | Label | None | list[Label | None]


@dataclass(frozen=True)
class Axis:
    """One along which the call can be cut into slices."""

    dim: str
    size: int
    # Its place in each tensor that has it. One that broadcasts along it does not.
    places: Mapping[Key, int]

    def resized(self, shapes: Mapping[Key, Sequence[int]], size: int) -> dict[Key, list[int]]:
        changed = {key: list(shape) for key, shape in shapes.items()}
        for key, place in self.places.items():
            changed[key][place] = size
        return changed


class Matcher:
    """Labels the axes of a valid call's arguments and results."""

    def __init__(self, values: Mapping[str, Any], tensors: Tensors) -> None:
        self._values = dict(values)
        self._tensors = tensors
        self._keys: dict[str | int, list[Key]] = {}
        for key in tensors:
            self._keys.setdefault(key[0], []).append(key)
        self._labels: dict[Key, Labels] = {}
        self._parallel: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Any:
        """An argument, a type variable, or a dim that has been matched."""
        return self._values[name]

    def parallel(self, *dims: str) -> None:
        self._parallel = dims

    def name_result(self, name: str, result: int, member: int | None = None) -> None:
        self._keys[name] = [key for key in self._keys.get(result, []) if member in (None, key[1])]

    def bind_dtype(self, variable: str, *tensors: str) -> None:
        for key in (key for name in tensors for key in self._keys.get(name, [])):
            self._values.setdefault(variable, self.dtype_name(self._tensors[key].dtype))

    @staticmethod
    def dtype_name(dtype: torch.dtype | int | None, codes: Mapping[int, str] | None = None) -> str | None:
        if isinstance(dtype, int):
            return (codes or {})[dtype]
        return None if dtype is None else str(dtype).removeprefix("torch.")

    def has(self, tensor: str) -> bool:
        return bool(self._keys.get(tensor))

    def label(self, dim: str) -> Label:
        return Label(dim)

    def labels(self, dim: str) -> Labels:
        return _labels_of_run(dim, len(self._values[dim]))

    def labels_of(self, tensor: str) -> Labels:
        return self._labels[tensor, 0]

    def match(self, tensor: str, *entries: Entry, may_be_shorter: int | None = None) -> None:
        """The entry at `may_be_shorter` broadcasts, so the tensor may lack its first axes."""
        for key in self._keys.get(tensor, []):
            shape, labels = list(self._tensors[key].shape), Labels()
            left_over = len(shape) + 1 - sum(len(entry) if isinstance(entry, list) else 1 for entry in entries)
            for index, entry in enumerate(entries):
                start = len(labels)
                if index == may_be_shorter and isinstance(entry, list) and left_over < 1:
                    entry = entry[1 - left_over :]
                if isinstance(entry, str):
                    run = self._bind(entry, shape[start : start + (left_over if entry.startswith("*") else 1)])
                else:
                    run = entry if isinstance(entry, list) else [entry]
                if isinstance(run, Labels):
                    labels.empty |= {dim: start + place for dim, place in run.empty.items()}
                labels.extend(run)
            self._labels[key] = labels

    def axes(self) -> list[Axis]:
        found: dict[Label, list[tuple[Key, int]]] = {}
        for key, labels in self._labels.items():
            for place, label in enumerate(labels):
                if label is not None and label.dim in self._parallel:
                    found.setdefault(label, []).append((key, place))
        axes = []
        for label, places in found.items():
            sizes = {key: self._tensors[key].shape[place] for key, place in places}
            size = next((size for size in sizes.values() if size != 1), 1)
            if len(sizes) == len(places):  # no tensor has it twice
                axes.append(Axis(label.dim, size, {key: place for key, place in places if sizes[key] == size}))
        return axes

    def missing_axes(self) -> list[Axis]:
        """For each parallel `*` dim that has no axes in this call, where one would go."""
        return [
            Axis(dim, 1, {key: labels.empty[dim] for key, labels in self._labels.items() if dim in labels.empty})
            for dim in self._parallel
            if self._values.get(dim) == []
        ]

    def _bind(self, entry: str, sizes: list[int]) -> list[Label | None]:
        dim = entry.removeprefix("*")
        if dim == "_":
            return [None] * len(sizes)
        if dim == entry:
            if self._values.get(dim, 1) == 1:
                self._values[dim] = sizes[0]
            return [Label(dim)]
        pairs = zip_longest(reversed(self._values.get(dim, [])), reversed(sizes), fillvalue=1)
        self._values[dim] = [new if known == 1 else known for known, new in pairs][::-1]
        return _labels_of_run(dim, len(sizes))


Description = Callable[[Matcher], None]


def match(describe: Description | None, values: Mapping[str, Any], tensors: Tensors) -> Matcher:
    """`tensors` are the arguments and the results. A type that reads what is not bound here leaves the call whole."""
    matcher = Matcher(values, tensors)
    try:
        if describe:
            describe(matcher)
    except LookupError:
        return Matcher(values, tensors)
    return matcher


def _labels_of_run(dim: str, count: int) -> Labels:
    labels = Labels(Label(dim, position) for position in range(-count, 0))
    if count == 0:
        labels.empty[dim] = 0
    return labels
