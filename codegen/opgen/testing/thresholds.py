"""Finding data on both sides of the thresholds that a golden or a formula compares with.

A threshold often applies to a value in the middle of a computation, such as a norm. So the computation is watched while
its inputs grow and shrink.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opgen.testing.ranking import torch_name
from opgen.testing.trial import Tensors, name_of

# Where these functions have a kink, whatever their arguments.
_KINKS = {
    **dict.fromkeys(("abs", "celu", "elu", "leaky_relu", "prelu", "relu", "selu", "sgn", "sign"), (0,)),
    **dict.fromkeys(("hardsigmoid", "hardswish"), (-3, 3)),
    "relu6": (0, 6),
}
# These compare their first argument with each of the others.
_COMPARISONS = set(
    """clamp clamp_max clamp_min clip fmax fmin ge greater greater_equal gt hardshrink hardtanh le less less_equal lt
    maximum minimum softshrink threshold""".split()  # noqa: SIM905
)
# A smaller constant that is added, such as an epsilon, matters only beside values that are as small.
_EPSILON = 1e-3
# torch's losses pass this on even if the golden never names it.
_USUAL_IGNORE_INDEX = -100
# A side counts as reached once it has this share of the elements.
_ENOUGH = 0.1
# Nearest first. Each row is scaled by up to 4 times more or less, which closes the gaps.
_SCALES = [4.0**power for step in (1, 2, 3, 4, 5, 7, 9, 11, 13, 15, 18, 21, 24) for power in (step, -step)]
_MOST_ELEMENTS_SEARCHED = 2**23
# Tensors are given up after so many scales in a row that leave the compared values as they were.
_PATIENCE = 4

# A threshold's place in the computation, and "below" or "above".
Side = tuple[int, str]


@dataclass(frozen=True)
class Variant:
    # Completes "with ...".
    what: str
    tensors: Tensors


class ThresholdSearch:
    """`compute` says whether it could use the data. It is first run on `data`."""

    def __init__(self, compute: Callable[[Tensors], bool], data: Tensors, seed: int) -> None:
        self._compute, self._data = compute, data
        self._generator = torch.Generator().manual_seed(seed)
        with _Watcher() as watcher:
            compute(data)
        # The best so far.
        self._shares = watcher.shares
        self._first_margins = watcher.margins
        self._constants, self._integers = sorted(watcher.constants), sorted(watcher.integers)

    @property
    def unreached(self) -> list[Side]:
        return [side for side, share in self._shares.items() if not share]

    def crossing(self, dtypes: Mapping[str, torch.dtype]) -> list[Variant]:
        """Data for the sides that have too little. Only the tensors in `dtypes` change, within those dtypes' ranges."""
        best: dict[Side, Variant] = {}
        size = sum(tensor.numel() for tensor in self._data.values())
        runs_left = max(len(_SCALES), _MOST_ELEMENTS_SEARCHED // max(size, 1))
        names = list(dict.fromkeys(map(name_of, dtypes)))
        groups = [names, *([name] for name in names)] if len(names) > 1 else [names]
        for group in groups if names else ():
            runs_without_effect = 0
            for variant in self._candidates({label: dtypes[label] for label in dtypes if name_of(label) in group}):
                wanted = [side for side, share in self._shares.items() if share < _ENOUGH]
                if not wanted or not runs_left:
                    break
                runs_left -= 1
                with _Watcher() as watcher:
                    is_usable = self._compute(variant.tensors)
                if any(watcher.margins.get(place) != self._first_margins[place] for place, _ in wanted):
                    runs_without_effect = 0
                elif (runs_without_effect := runs_without_effect + 1) == _PATIENCE:
                    break
                for side in wanted if is_usable else ():
                    if watcher.shares.get(side, 0) > self._shares[side]:
                        self._shares[side], best[side] = watcher.shares[side], variant
        return list({variant.what: variant for variant in best.values()}.values())

    def near_constants(self, dtypes: Mapping[str, torch.dtype]) -> Iterator[Variant]:
        """Shows a narrow window between two thresholds, and a threshold that is a little off."""
        if not self._constants or not dtypes:
            return
        constants = torch.tensor(self._constants, dtype=torch.float64)
        changed = {}
        for label in dtypes:
            tensor = self._data[label]
            chosen = constants[torch.randint(len(constants), tensor.shape, generator=self._generator)]
            # From a thousandth to a third of the constant away, on either side.
            distance = 10 ** self._uniform(tensor.shape, -3, -0.5) * self._uniform(tensor.shape, -1, 1).sign()
            near = (chosen * (1 + distance)).to(tensor.dtype)
            changed[label] = torch.where(self._uniform(tensor.shape, 0, 1) < 0.75, near, tensor)
        yield Variant(f"values near {', '.join(f'{c:g}' for c in self._constants)}", self._data | changed)

    def at_integers(self, labels: Iterable[str]) -> Iterator[Variant]:
        """Puts each integer that is treated apart, such as a padding index, into each of these integer tensors."""
        for label in labels:
            tensor = self._data[label]
            limits = torch.iinfo(tensor.dtype)
            for value in (value for value in self._integers if limits.min <= value <= limits.max):
                changed = tensor.clone()
                changed.view(-1)[::2] = value
                yield Variant(f"{value} in `{label}`", self._data | {label: changed})

    def _candidates(self, dtypes: Mapping[str, torch.dtype]) -> Iterator[Variant]:
        names = ", ".join(f"`{name}`" for name in dict.fromkeys(map(name_of, dtypes)))
        for sign in (None, "positive", "negative"):
            for scale in _SCALES if sign is None else [1.0, *_SCALES[:10:2]]:
                if all(_holds(dtype, scale) for dtype in dtypes.values()):
                    changed = {label: self._scaled(self._data[label], scale, sign) for label in dtypes}
                    what = f"{names} about {scale:.3g} times as large"
                    yield Variant(f"{what} and {sign}" if sign else what, self._data | changed)

    def _scaled(self, tensor: torch.Tensor, scale: float, sign: str | None) -> torch.Tensor:
        if sign:
            tensor = (tensor.abs() if sign == "positive" else -tensor.abs()).to(tensor.dtype)
        rows = [*tensor.shape[:-1], 1] if tensor.ndim else []
        scaled: torch.Tensor = tensor * scale * 4 ** self._uniform(rows, -1, 1)
        return scaled

    def _uniform(self, shape: Any, low: float, high: float) -> torch.Tensor:
        return torch.empty(shape, dtype=torch.float64).uniform_(low, high, generator=self._generator)


def _holds(dtype: torch.dtype, scale: float) -> bool:
    info = torch.finfo(dtype)
    return info.tiny * info.eps <= scale <= info.max


class _Watcher(TorchFunctionMode):
    """Notes what share of the elements lies on each side of each threshold."""

    def __init__(self) -> None:
        super().__init__()
        self.shares: dict[Side, float] = {}
        # By place: a sum that changes whenever the compared values do.
        self.margins: dict[int, float] = {}
        self.constants: set[float] = set()
        self.integers: set[int] = set()

    def __enter__(self) -> "_Watcher":
        super().__enter__()  # type: ignore[no-untyped-call]
        return self

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operand, *others = [*args, *kwargs.values()] or [None]
        if isinstance(operand, torch.Tensor) and operand.is_floating_point():
            for value, bound in _thresholds(torch_name(func), operand, others):
                self._note(value, bound)
        if isinstance(operand, torch.Tensor):
            self.integers.update(_special_integers(torch_name(func), operand, others, kwargs))
        return func(*args, **kwargs)

    def _note(self, value: torch.Tensor, bound: Any) -> None:
        margin = (value - bound).detach()
        if not margin.numel():
            return
        place = len(self.margins)
        self.margins[place] = float(margin.nan_to_num(0, 0, 0).sum())
        self.shares[place, "below"] = int((margin < 0).sum()) / margin.numel()
        self.shares[place, "above"] = int((margin > 0).sum()) / margin.numel()
        if _is_number(bound) and _EPSILON <= abs(bound) <= torch.finfo(torch.float16).max:
            self.constants |= {bound, -bound}


def _thresholds(name: str, operand: torch.Tensor, others: list[Any]) -> list[tuple[torch.Tensor, Any]]:
    """The values that a call compares, each with what it is compared with."""
    if name in _KINKS:
        return [(operand, bound) for bound in _KINKS[name]]
    numbers = list(filter(_is_number, others))
    tensors = [other for other in others if isinstance(other, torch.Tensor) and other.is_floating_point()]
    if name in _COMPARISONS:
        return [(operand, bound) for bound in (*numbers, *tensors)]
    # For these a number is an axis.
    if name in ("max", "min"):
        return [(operand, bound) for bound in tensors]
    if name in ("huber_loss", "smooth_l1_loss") and tensors and numbers:
        return [((operand - tensors[0]).abs(), numbers[-1])]
    if name in ("add", "radd") and numbers and 0 < abs(numbers[0]) < _EPSILON:
        return [(operand.abs(), abs(numbers[0]))]
    return []


def _special_integers(name: str, operand: torch.Tensor, others: list[Any], kwargs: Mapping[str, Any]) -> list[int]:
    if (index := kwargs.get("ignore_index", _USUAL_IGNORE_INDEX)) != _USUAL_IGNORE_INDEX:
        return [index]
    if operand.is_floating_point():
        return []
    bounds = [other for other in others if _is_number(other) and isinstance(other, int)]
    if name in ("eq", "ne"):
        return bounds
    return [bound + step for bound in bounds for step in (-1, 0, 1)] if name in _COMPARISONS else []


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
