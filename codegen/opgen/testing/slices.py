"""The claim of `parallel`: the golden gives on two slices what it gives on the whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import torch

from opgen import reference
from opgen.model.bind import Refusal, bind
from opgen.runtime.axes import Axis, Matcher
from opgen.runtime.calls import Key, Tensors, by_key
from opgen.runtime.golden import GoldenError, map_tensors
from opgen.testing.data import is_packed
from opgen.testing.judge import comparator_of, fail
from opgen.testing.trial import Trial

# A sum in another order differs by about so much of the largest element, and by a few roundings of a narrow dtype.
_CLOSE = 1e-4
_ROUNDINGS = 4
# The share of whole numbers that such a difference may round the other way.
_FLIPS = 0.002


def check_slices(trial: Trial, data: Mapping[str, Any]) -> bool:
    """Raises `Mismatch` if the claim is false. Says whether the op takes any slices of this case."""
    whole = _Run.of(trial, data)
    matcher = whole.matcher()
    tried = [_cut(whole, axis) or _join(whole, axis) for axis in matcher.axes()]
    return any(tried + [_add(whole, axis) for axis in matcher.missing_axes()])


@dataclass(frozen=True)
class _Run:
    trial: Trial
    data: Mapping[str, Any]
    # What the golden gives, not yet cast: by the number of the result, and for the mutated arguments.
    results: Tensors
    names: Mapping[Key, str]
    dtypes: Mapping[Key, torch.dtype]

    @classmethod
    def of(cls, trial: Trial, data: Mapping[str, Any]) -> "_Run":
        op = trial.op
        mutated = {name: map_tensors(torch.clone, data[name]) for name in op.mutated if name in data}
        outputs = reference.run(op, {**data, **mutated}, cast=False)
        infos = bind(op, reference.describe(op, data)).outputs
        results = by_key(mutated)
        names = {key: str(key[0]) for key in results}
        dtypes = {key: tensor.dtype for key, tensor in results.items()}
        places: dict[str, Key] = {output.name: (output.argument, 0) for output in op.outputs if output.argument}
        for number, result in enumerate(result for result in op.results if result.kind != "argument"):
            places |= {name: (number, member) for member, name in enumerate(result.names)}
        for (name, member), tensor in by_key(outputs).items():
            place, first = places[str(name)]
            key, info = (place, first + member), infos[str(name)]
            results[key], names[key] = tensor, str(name)
            dtypes[key] = getattr(torch, (info[member] if isinstance(info, list) else info).dtype)
        return cls(trial, data, results, names, dtypes)

    @property
    def arguments(self) -> Tensors:
        return by_key(self.data)

    def matcher(self) -> Matcher:
        """From the generated package, so that the axes are those that DTensor and vmap will use."""
        op, package = self.trial.op, self.trial.package.__name__
        defaults = {argument.name: argument.default.value for argument in op.arguments if argument.default}
        metas = {key: torch.empty(t.shape, dtype=self.dtypes[key], device="meta") for key, t in self.results.items()}
        describe = import_module(f"{package}._parallel.{op.stem}").describe
        match = import_module(f"{package}._runtime.axes").match
        matcher: Matcher = match(describe, {**defaults, **self.data}, metas | self.arguments)
        return matcher

    def again(self, tensors: Tensors, shapes: Mapping[Key, list[int]]) -> "_Run | None":
        """With these arguments, unless the op refuses them or would give other shapes. Then it is never called so."""
        data = {
            name: [tensors.get((name, index), item) for index, item in enumerate(value)]
            if isinstance(value, list)
            else tensors.get((name, 0), value)
            for name, value in self.data.items()
        }
        try:
            run = _Run.of(self.trial, data)
        except Refusal:
            return None
        return run if {key: list(tensor.shape) for key, tensor in run.results.items()} == shapes else None

    def shapes(self, axis: Axis, size: int) -> dict[Key, list[int]]:
        """Those of the results, if the axis had this size."""
        shapes = {key: list(tensor.shape) for key, tensor in (self.arguments | self.results).items()}
        return {key: shape for key, shape in axis.resized(shapes, size).items() if key in self.results}

    def having(self, axis: Axis) -> Iterator[tuple[Key, torch.Tensor, int]]:
        return ((key, tensor, axis.places[key]) for key, tensor in self.arguments.items() if key in axis.places)


def _cut(whole: _Run, axis: Axis) -> bool:
    """Unequal slices come first, since they hide the least."""
    cuts = [size for size in dict.fromkeys([axis.size // 3, axis.size // 2, 1]) if 0 < size < axis.size]
    for first in cuts:
        parts = []
        for start, size in ((0, first), (first, axis.size - first)):
            tensors = {key: tensor.narrow(place, start, size) for key, tensor, place in whole.having(axis)}
            parts.append(_again(whole, axis, tensors, whole.shapes(axis, size)))
        if parts[0] and parts[1]:
            _compare(whole, [parts[0], parts[1]], axis, f"slices of {first} and {axis.size - first}")
            return True
    return False


def _join(first: _Run, axis: Axis) -> bool:
    """For a case that cannot be cut: it is one slice, and other data of its shapes the second."""
    other = by_key(first.trial.data(1))
    second = _again(first, axis, {key: other[key] for key, _, _ in first.having(axis)}, first.shapes(axis, axis.size))
    joined = {key: torch.cat([tensor, other[key]], place) for key, tensor, place in first.having(axis)}
    whole = _again(first, axis, joined, first.shapes(axis, 2 * axis.size))
    if whole is None or second is None:
        return False
    _compare(whole, [first, second], axis, f"two slices of {axis.size}")
    return True


def _add(bare: _Run, axis: Axis) -> bool:
    """vmap gives an axis to a `*` dim that has none."""
    results = {key: t.unsqueeze(axis.places[key]) if key in axis.places else t for key, t in bare.results.items()}
    tensors = {key: tensor.unsqueeze(place) for key, tensor, place in bare.having(axis)}
    if longer := _again(bare, axis, tensors, {key: list(tensor.shape) for key, tensor in results.items()}):
        part = _Run(bare.trial, bare.data, results, bare.names, bare.dtypes)
        _compare(longer, [part], axis, "a call in which it has no axis")
    return longer is not None


def _again(run: _Run, axis: Axis, tensors: Tensors, shapes: Mapping[Key, list[int]]) -> _Run | None:
    try:
        return run.again(tensors, shapes)
    except GoldenError as error:
        raise fail(f"`{axis.dim}` is not parallel: the golden fails if it has another size", str(error)) from error


def _compare(whole: _Run, parts: list[_Run], axis: Axis, how: str) -> None:
    trial = whole.trial
    dtypes = [*whole.dtypes.values(), *(tensor.dtype for tensor in whole.arguments.values())]
    roundings = [torch.finfo(dtype).eps for dtype in dtypes if dtype.is_floating_point and dtype.itemsize > 1]
    for key, wanted in whole.results.items():
        name, dtype = whole.names[key], whole.dtypes[key]
        is_ignored = comparator_of(trial.op.tolerance(name), trial.bound.values).name == "ignore"
        # Neither DTensor nor vmap cuts a call whose slices would all write to one argument, or give bools to add.
        if key not in axis.places and (key in whole.arguments or dtype == torch.bool):
            return
        if is_ignored or wanted.numel() == 0:
            continue
        pieces = [_wide(part.results[key]) for part in parts]
        found = torch.cat(pieces, axis.places[key]) if key in axis.places else torch.stack(pieces).sum(0)
        wanted = _wide(wanted)
        largest = max(float(tensor.abs().nan_to_num(0, 0, 0).max()) for tensor in (wanted, *pieces) if tensor.numel())
        if dtype.is_floating_point or dtype.is_complex:
            allowed, flips = largest * max(_CLOSE, _ROUNDINGS * max(roundings, default=0)), 0.0
        else:
            allowed, flips = _CLOSE, _FLIPS if roundings else 0.0
        wrong = ~torch.isclose(found, wanted, rtol=0, atol=allowed, equal_nan=True)
        if int(wrong.sum()) > flips * wrong.numel():
            place = tuple(wrong.nonzero()[0].tolist())
            joined = "put side by side" if key in axis.places else f"added up, since `{name}` lacks the dim"
            raise fail(
                f"`{axis.dim}` is not parallel: `{name}` is not what the golden gives on {how}, {joined}",
                f"{int(wrong.sum())} of {wrong.numel()} elements differ",
                f"at {list(place)} the whole has {wanted[place].item():.6g}, and the slices {found[place].item():.6g}",
            )


def _wide(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.view(torch.uint8) if is_packed(tensor) else tensor
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)
