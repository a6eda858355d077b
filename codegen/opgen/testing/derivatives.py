"""Whether a spec's formulas are the derivatives of its golden.

That is mathematics, so neither the device nor the tolerance has a part in it. Both sides run in float64, and an error
is measured against the gradient's own size.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from opgen import reference
from opgen.errors import OpgenError
from opgen.expr.evaluate import EvaluationError
from opgen.expr.tree import Apply, walk
from opgen.model.bind import Bound, Refusal
from opgen.model.op import Op
from opgen.testing.differences import describe, draw_map
from opgen.testing.float64 import in_float64
from opgen.testing.formulas import Formulas
from opgen.testing.gradients import Gradients, backward
from opgen.testing.judge import Mismatch, fail
from opgen.testing.noise import Noise
from opgen.testing.thresholds import ThresholdSearch, Variant
from opgen.testing.trial import Tensors, Trial, labelled, name_of, substituted

# Lets a formula write a constant with four digits, such as 0.7071.
_RELATIVE_ERROR = 1e-4
# What float64 loses where a function saturates, as in `1 - y * y`: of the incoming gradient, and of the usual result.
_LOST_OF_INCOMING, _LOST_OF_USUAL = 1e-15, 1e-9
# These show a smooth function's far ends, which no threshold marks.
_SCALES = (1e-3, 8, 300)
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
# What torch, a golden or a called op raises for data or dtypes that it does not take.
_ERRORS = (RuntimeError, TypeError, ValueError, IndexError, EvaluationError, Refusal, OpgenError)


@dataclass(frozen=True)
class _Pass:
    """One way to ask for gradients."""

    formulas: Formulas
    # The labels of the outputs that get a gradient.
    outputs: list[str]
    # Starts a failure's message.
    context: str = ""


@dataclass(frozen=True)
class _Result:
    actual: Tensors
    expected: Tensors
    has_finite_outputs: bool


class Derivatives:
    """Data is a flat mapping here: the inputs by label, and the incoming gradients as `y.grad`."""

    def __init__(self, trial: Trial, ops: Mapping[str, Op]) -> None:
        self._trial, self._ops = trial, ops
        self._gradients = Gradients(trial)
        self._inputs = self._gradients.compared_inputs
        self._outputs = self._gradients.outputs_in_formulas
        # By gradient: whether some data so far would have shown it to be wrong.
        self._is_telling = {f"{label}.grad": False for label in self._inputs}

    def check(self, *, varies_data: bool) -> str | None:
        """Raises `Mismatch`. Returns why the check is unable to fail, if it is."""
        try:
            whole = self._pass(self._inputs, self._outputs)
            self._usual = self._run(whole, self._data)
            partial = list(self._branch_passes())
            if varies_data:
                partial += self._single_output_passes()
        except _ERRORS as error:
            if self._trial.is_empty:
                return None
            cause = str(error).strip().partition("\n")[0]
            return f"the formulas were compared only in the op's own dtypes; in float64, {cause}"
        self._compare(whole, Variant("the spec's data", self._data), self._usual)
        for backward_pass in partial:
            self._compare_all(backward_pass, [Variant("the spec's data", self._data)])
        if not varies_data:
            return None

        op = self._trial.op
        search = ThresholdSearch(lambda data: self._try(whole, data) is not None, self._data, self._trial.seed)
        free = {label: dtype for label, dtype in self._dtypes.items() if _may_vary(op, label)}
        integers = [label for label, tensor in self._data.items() if tensor.dtype in _INTEGERS]
        variants = [
            *search.crossing(free),
            *search.near_constants(free),
            *search.at_integers(label for label in integers if _may_vary(op, label)),
            *self._scaled(free),
            *self._with_extreme_masks(),
        ]
        for backward_pass in (whole, *partial):
            self._compare_all(backward_pass, variants)

        # Outside what `tests.data` allows, a formula need not be right. But the author should know.
        outside = list(search.at_integers(label for label in integers if not _may_vary(op, label)))
        if search.unreached and free != self._dtypes:
            outside += search.crossing(self._dtypes)
        try:
            self._compare_all(whole, outside)
        except Mismatch as mismatch:
            headline = str(mismatch).partition("\n")[0]
            return f"`tests.data` stays on one side of a threshold; {headline}"
        return self._why_zeros_pass(whole)

    @cached_property
    def _narrow(self) -> dict[str, torch.Tensor]:
        """The data in the call's own dtypes."""
        return self._flat(self._arguments)

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        return self._trial.data()

    @cached_property
    def _data(self) -> Tensors:
        """Drawn anew and not widened, so that what `tests.data` promises, such as a sum of 1, holds closely."""
        with in_float64():
            return self._flat(self._trial.data())

    @cached_property
    def _dtypes(self) -> dict[str, torch.dtype]:
        """The own dtype of each tensor that was widened."""
        wide = (torch.float64, torch.complex128)
        return {label: self._narrow[label].dtype for label, tensor in self._data.items() if tensor.dtype in wide}

    @cached_property
    def _bound(self) -> Bound:
        return self._trial.with_next_draw(self._arguments) or reference.bind_call(self._trial.op, self._arguments)

    def _flat(self, arguments: Mapping[str, Any]) -> Tensors:
        incoming = self._gradients.incoming(arguments, self._outputs)
        return labelled(arguments) | {f"{label}.grad": gradient for label, gradient in incoming.items()}

    def _pass(self, inputs: list[str], outputs: list[str], context: str = "") -> _Pass:
        formulas = Formulas(self._trial.op, self._ops, self._bound.values, inputs)
        # Shows the formulas the call's own dtypes.
        formulas.run(self._arguments | self._narrow_outputs, {y: self._narrow[f"{y}.grad"] for y in outputs})
        return _Pass(formulas, outputs, context)

    @cached_property
    def _narrow_outputs(self) -> dict[str, Any]:
        return reference.run_with_graph(self._trial.op, self._arguments, bound=self._bound)

    def _branch_passes(self) -> Iterator[_Pass]:
        """A formula may branch on what is needed."""
        nodes = (node for formula in self._trial.op.backward.formulas for node in walk(formula.expression.root))
        if any(isinstance(node, Apply) and node.function == "needs_grad" for node in nodes):
            for name, labels in _several_names(self._inputs).items():
                yield self._pass(labels, self._outputs, f"with only `{name}` requiring grad, ")

    def _single_output_passes(self) -> Iterator[_Pass]:
        """One output's large share may hide another's small one."""
        for name, labels in _several_names(self._outputs).items():
            yield self._pass(self._inputs, labels, f"with a gradient for `{name}` alone, ")

    def _scaled(self, dtypes: Mapping[str, torch.dtype]) -> Iterator[Variant]:
        for scale in _SCALES if dtypes else ():
            scaled = {label: self._data[label] * scale for label in dtypes}
            yield Variant(f"values {scale:g} times as large", self._data | scaled)

    def _with_extreme_masks(self) -> Iterator[Variant]:
        """A random mask hardly ever covers a whole row."""
        op = self._trial.op
        for label, tensor in self._data.items():
            if tensor.dtype == torch.bool and name_of(label) in op.inputs and _may_vary(op, label):
                for value in (True, False):
                    yield Variant(f"only {value} in `{label}`", self._data | {label: torch.full_like(tensor, value)})

    def _run(self, backward_pass: _Pass, data: Tensors) -> _Result:
        leaves = {label: data[label].detach().requires_grad_() for label in backward_pass.formulas.needed}
        incoming = {label: data[f"{label}.grad"] for label in backward_pass.outputs}
        arguments = substituted(self._arguments, data)
        self._trial.reseed()
        with in_float64():
            outputs = reference.run_with_graph(self._trial.op, substituted(arguments, leaves), bound=self._bound)
            saved = {label: output.detach() for label, output in labelled(outputs).items()}
            actual = backward_pass.formulas.run(arguments | substituted(outputs, saved), incoming)
        expected = backward(labelled(outputs), leaves, incoming)
        return _Result(actual, expected, all(saved[label].isfinite().all() for label in self._outputs))

    def _try(self, backward_pass: _Pass, data: Tensors) -> _Result | None:
        """None for data outside the golden's domain."""
        try:
            result = self._run(backward_pass, data)
        except _ERRORS:
            return None
        return None if self._usual.has_finite_outputs and not result.has_finite_outputs else result

    def _compare_all(self, backward_pass: _Pass, variants: list[Variant]) -> None:
        for variant in variants:
            if result := self._try(backward_pass, variant.tensors):
                self._compare(backward_pass, variant, result)

    def _compare(self, backward_pass: _Pass, variant: Variant, result: _Result) -> None:
        data = variant.tensors
        of_formulas = self._noise(backward_pass, data, lambda other: other.actual)
        of_golden = self._noise(backward_pass, data, lambda other: other.expected)
        incoming = max(_mean_size(data[f"{label}.grad"]) for label in backward_pass.outputs)
        for label, expected in result.expected.items():
            actual = result.actual[label]
            lost = _LOST_OF_INCOMING * incoming + _LOST_OF_USUAL * _mean_size(self._usual.expected[label])
            allowed = _RELATIVE_ERROR * (expected.abs() + _mean_size(expected)) + lost
            # Overflow is no fault of the mathematics, and where autograd gives NaN there is no derivative.
            is_known = actual.isfinite() & expected.isfinite()
            error = torch.where(is_known, (actual - expected).abs(), 0)
            self._is_telling[label] |= bool((is_known & (expected.abs() > allowed)).any())

            # At a tie, at a kink and where terms cancel, a small move of the inputs changes the result as much.
            wrong = error > allowed
            moves = zip(of_formulas.movements(label, actual), of_golden.movements(label, expected), strict=True)
            while wrong.any() and (moved := next(moves, None)):
                wrong = error > allowed + 2 * sum(moved)
            if wrong.any():
                values = data[label.removesuffix(".grad")][wrong].abs()
                raise fail(
                    f"{backward_pass.context}`{label}` differs from the golden's derivative, with {variant.what}",
                    "the formula is wrong: both were computed in float64, so this is no rounding error",
                    *describe(actual, expected, wrong),
                    f"there, abs({label.removesuffix('.grad')}) is from {values.min():.4g} to {values.max():.4g}",
                    *draw_map(wrong),
                )

    def _noise(self, backward_pass: _Pass, data: Tensors, side: Callable[[_Result], Tensors]) -> Noise:
        def compute(moved: Tensors) -> Tensors:
            result = self._try(backward_pass, data | moved)
            return side(result) if result else {}

        return Noise(compute, {label: data[label] for label in self._inputs}, _RELATIVE_ERROR / 2)

    def _why_zeros_pass(self, whole: _Pass) -> str | None:
        noise = self._noise(whole, self._data, lambda other: other.expected)
        for label, expected in self._usual.expected.items():
            if self._is_telling[label] or not expected.numel():
                continue
            if not expected.isfinite().any():
                return f"the golden has no finite `{label}` on this data; give the inputs a range under `tests.data`"
            if expected.any():
                *_, moved = noise.movements(label, expected)
                # Otherwise the gradient is zero, and this is what is left of terms that cancel.
                if (expected.abs() > 2 * moved).sum() > expected.count_nonzero() / 2:
                    return f"a `{label}` of all zeros would pass, though it reaches {expected.abs().max():.3g}"
        return None


def _may_vary(op: Op, label: str) -> bool:
    """An entry of `tests.data` states what the op may be given. A normal distribution allows any value."""
    is_gradient = label.endswith(".grad")
    name = name_of(label.removesuffix(".grad"))
    entry = op.tests.data.get(f"{name}.grad" if is_gradient else name)
    if entry and not re.fullmatch(r"normal\([^()]*\)", entry.text.strip()):
        return False
    # An input whose values another's entry reads would no longer fit it.
    reads_values = re.compile(rf"\b{name}\b(?!\.(shape|size|ndim|dim|numel|dtype)\b)")
    return not any(name in code.reads and reads_values.search(code.text) for code in op.tests.data.values())


def _several_names(labels: list[str]) -> dict[str, list[str]]:
    """The labels by name, or nothing if they all have one name."""
    by_name = {name: [label for label in labels if name_of(label) == name] for name in map(name_of, labels)}
    return by_name if len(by_name) > 1 else {}


def _mean_size(tensor: torch.Tensor) -> float:
    sizes = tensor.abs().nan_to_num(0, 0)
    return float(sizes.mean()) if sizes.numel() else 0.0
