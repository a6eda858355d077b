"""The same call on values that break careless kernels: huge, tiny, offset, zero, tied, NaN and infinite.

Only inputs without a `tests.data` entry change, since an entry states what the op may be given. Where two right
kernels could differ, nothing is demanded.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opgen.model.tensor_types import branches
from opgen.runtime.golden import GoldenError, tensors
from opgen.testing.data import is_packed
from opgen.testing.differences import wide
from opgen.testing.judge import Judge, Mismatch
from opgen.testing.noise import Noise
from opgen.testing.ranking import RANKING, decided_by_ranks, torch_name
from opgen.testing.trial import Tensors, Trial, labelled, name_of, substituted

# Past where `exp` overflows in float32, and a square in float16.
_HUGE = 300
# In a larger call, one input takes the hard values and not each in turn.
_FEW_ELEMENTS, _FEW_INPUTS = 4096, 12

# Whether a NaN comes through these depends on which way round a kernel writes its comparison.
_SELECTING = set(
    """amax amin aminmax clamp clamp_max clamp_min clip fmax fmin hardshrink hardsigmoid hardswish hardtanh max
    max_pool1d max_pool2d max_pool3d maximum min minimum nan_to_num relu relu6 sgn sign softshrink threshold
    cummax cummin copysign heaviside normalize""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class _Variant:
    what: str
    changes: Tensors
    # For NaN and infinity: the same element with another finite value, which shows the results that depend on it.
    probe: Tensors | None = None
    is_about_ties: bool = False


def open_inputs(trial: Trial) -> list[str]:
    """The labels of the inputs whose values the spec leaves open."""
    op = trial.op
    read = {name for code in op.tests.data.values() for name in code.reads}
    names = op.inputs.keys() - op.tests.data.keys()
    # An input that another's entry is computed from would no longer fit it.
    return [label for label in trial.infos if name_of(label) in names - read]


def check_hard_data(trial: Trial, data: Mapping[str, Any], golden: Tensors) -> None:
    given = labelled(data)
    labels = open_inputs(trial)
    if max(tensor.numel() for tensor in given.values()) > _FEW_ELEMENTS or len(labels) > _FEW_INPUTS:
        labels = [labels[trial.seed % len(labels)]]
    for label in labels:
        variants = _variants(label, given, open_inputs(trial), trial.seed)
        for variant in chain(variants, _wide_ints(trial, label, given[label])):
            try:
                _check(trial, data, golden, variant)
            except Mismatch as mismatch:
                raise Mismatch(
                    f"with {variant.what} in `{label}`, {mismatch}\n"
                    f"If the op need not take such values, give `{name_of(label)}` its range under `tests.data`."
                ) from mismatch.__cause__


def _variants(label: str, given: Tensors, open_labels: list[str], seed: int) -> Iterator[_Variant]:
    tensor = given[label]

    def changed(change: Callable[[torch.Tensor], Any]) -> Tensors:
        """`change` works in place, on rows."""
        values = tensor.clone()
        change(values.view(-1, tensor.shape[-1] if tensor.ndim else 1))
        return {label: values}

    if tensor.dtype == torch.bool:
        yield _Variant("a row of True", changed(lambda rows: rows[0].fill_(True)))
        yield _Variant("only False", {label: torch.zeros_like(tensor)})
    elif tensor.dtype in (torch.int8, torch.uint8, torch.int16):
        low, high = torch.iinfo(tensor.dtype).min, torch.iinfo(tensor.dtype).max
        generator = torch.Generator().manual_seed(seed)
        yield _Variant(
            "the dtype's whole range", changed(lambda rows: rows.random_(low, high + 1, generator=generator))
        )
        yield _Variant(f"only {low or high}", {label: torch.full_like(tensor, low or high)})
    elif tensor.is_floating_point() and tensor.element_size() > 1:
        yield _Variant(f"values up to ±{_HUGE}", {label: tensor * _HUGE})
        yield _Variant("values within ±0.001", {label: tensor / 1000})
        yield _Variant("values around -200", {label: tensor - 200})
        yield _Variant("zeros", changed(lambda rows: (rows[0].zero_(), rows.view(-1)[::3].zero_())))
        others = {other: _powers_of_two(given[other]) for other in open_labels if given[other].dtype == tensor.dtype}
        yield _Variant("ties for rounding", others | {label: (tensor * 16).round() / 4}, is_about_ties=True)
        # An infinity goes last in its row: a running maximum that starts from one may differ between right kernels.
        width = tensor.shape[-1] if tensor.ndim else 1
        index = seed % tensor.numel()
        row_end = index - index % width + width - 1
        for what, value, at in (
            ("a NaN", torch.nan, index),
            ("inf", torch.inf, row_end),
            ("-inf", -torch.inf, row_end),
        ):
            special, probe = tensor.clone(), tensor.clone()
            special.view(-1)[at] = value
            probe.view(-1)[at] += 1
            place = [int(i) for i in torch.unravel_index(torch.tensor(at), tensor.shape)]
            yield _Variant(f"{what} at {place}", {label: special}, {label: probe})


def _wide_ints(trial: Trial, label: str, tensor: torch.Tensor) -> Iterator[_Variant]:
    """Not for what may be indices or lengths, which a right kernel may follow out of bounds."""
    op = trial.op
    variables = [shaped.dtype.text for shaped, _ in branches(op.inputs[name_of(label)]) if shaped]
    allowed = {dtype for row in op.dtype_rows for name in variables for dtype in row.dtypes.get(name, ())}
    is_data = allowed - {"int32", "int64"} or (allowed and len(op.inputs) == 1)
    if is_data and tensor.dtype in (torch.int32, torch.int64):
        generator = torch.Generator().manual_seed(trial.seed)
        bits = torch.iinfo(tensor.dtype).bits * 5 // 8
        values = torch.randint(-(2**bits), 2**bits, tensor.shape, dtype=tensor.dtype, generator=generator)
        yield _Variant(f"values up to ±2**{bits}", {label: values})


def _powers_of_two(tensor: torch.Tensor) -> torch.Tensor:
    return torch.where(tensor.abs() < 0.5, 0.5, 1.0).to(tensor.dtype).copysign(tensor)


def _check(trial: Trial, plain: Mapping[str, Any], before: Tensors, variant: _Variant) -> None:
    data = trial.laid_out(substituted(plain, variant.changes))
    try:
        with _Watcher() as seen:
            golden = trial.golden(data)
    except GoldenError:
        return
    if variant.is_about_ties and (seen.ranks or not seen.rounds or seen.rounds_inexactly):
        return
    results, noise = trial.run(data), Noise(trial.golden, data)
    if seen.selects_nan:
        return
    after = cache(lambda: trial.golden(trial.laid_out(substituted(plain, variant.probe or {}))))
    ranked = cache(lambda: decided_by_ranks(golden, lambda: trial.golden(data)) if seen.ranks else set())
    for judge in trial.judges(data, golden):
        actual = results[judge.label]
        if is_packed(actual) or (seen.overflows and not (actual.is_floating_point() or actual.is_complex())):
            continue
        if judge.passes(actual):
            continue
        got, wanted = wide(actual), wide(judge.golden)
        unspecified = ~wanted.isfinite()
        if variant.probe:
            # An infinity may turn into NaN on the way, and a NaN that came of one may be anything.
            is_nan = any(tensor.isnan().any() for tensor in variant.changes.values())
            due = wanted.isnan() if is_nan else wanted.isinf() & ~got.isnan()
            unspecified &= ~(due & (wide(before[judge.label]) != wide(after()[judge.label])))
        # Hard values make ties, and right kernels break them in different ways.
        allowances = iter([torch.tensor(torch.inf)]) if judge.label in ranked() else noise.allowances(judge)
        judge.check(actual, None if variant.is_about_ties else allowances, unspecified | _borderline(judge, got))


def _borderline(judge: Judge, got: torch.Tensor) -> torch.Tensor:
    """The results that overflowed where the golden all but did."""
    if not judge.golden.is_floating_point():
        return torch.tensor(False)
    wanted = wide(judge.golden)
    return got.isinf() & wanted.isfinite() & (wanted.abs() > 0.9 * torch.finfo(judge.golden.dtype).max)


class _Watcher(TorchFunctionMode):
    """Notes the steps of a golden at which right kernels may part ways."""

    selects_nan = overflows = ranks = rounds = rounds_inexactly = False

    def __enter__(self) -> "_Watcher":
        super().__enter__()  # type: ignore[no-untyped-call]
        return self

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = torch_name(func)
        operands = [t for value in (*args, *(kwargs or {}).values()) for t in tensors(value) if _is_real(t)]
        special = [tensor for tensor in operands if not math.isfinite(wide(tensor.detach()).sum())]
        if name == "round" and operands:
            self.rounds = True
            self.rounds_inexactly |= bool((operands[0] * 64).frac().any())
        result = func(*args, **(kwargs or {}))
        gives_integers = any(not (t.is_floating_point() or t.is_complex()) for t in tensors(result))
        self.overflows |= bool(special)
        self.ranks |= bool(operands) and name in RANKING and gives_integers
        if (name in _SELECTING or gives_integers) and not name.endswith("_like") and not name.startswith("new_"):
            self.selects_nan |= any(wide(tensor).isnan().any() for tensor in special)
        return result


def _is_real(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and not is_packed(tensor)
