"""The op's gradients against autograd through its golden, and the errors that stand in for a missing one."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import torch

from opgen import reference
from opgen.ascend import PLAIN, is_floating
from opgen.model.op import Op
from opgen.runtime.golden import GoldenError
from opgen.testing.data import draw, seed_of
from opgen.testing.differences import wide
from opgen.testing.judge import Judge, Mismatch, comparator_of, fail
from opgen.testing.noise import Noise, rounding_step
from opgen.testing.placement import Placed
from opgen.testing.trial import POISONS, Tensors, Trial, labelled, name_of, substituted

_LEAST_RANKS = {"transposed": 2, "channels_last": 3}


class Gradients:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        op, backward = trial.op, trial.op.backward
        inputs = {
            name: value for name, value in trial.arguments.items() if name in op.inputs and name not in op.mutated
        }
        outputs = {output.name: trial.bound.outputs[output.name] for output in op.outputs if not output.argument}
        self.inputs, self.outputs = _differentiable(op, inputs), _differentiable(op, outputs)
        with_formula = {name for formula in backward.formulas for name in formula.inputs}
        read = {name for formula in backward.formulas for name in formula.gradients}
        # The inputs that get a gradient, and the outputs that may send one.
        self.inputs_with_formula = [
            label for label in self.inputs if backward.from_golden or name_of(label) in with_formula
        ]
        self.outputs_in_formulas = [label for label in self.outputs if backward.from_golden or name_of(label) in read]

    @property
    def compared_inputs(self) -> list[str]:
        """Those whose gradient's tolerance is not `ignore()`."""
        values = self._trial.bound.values
        tolerances = {label: self._trial.op.tolerance(f"{name_of(label)}.grad") for label in self.inputs_with_formula}
        return [label for label, tolerance in tolerances.items() if comparator_of(tolerance, values).name != "ignore"]

    @property
    def has_formulas(self) -> bool:
        """Whether a backward pass of this call can give a gradient."""
        return bool(self.inputs_with_formula and self.outputs_in_formulas)

    def check(self, data: Mapping[str, Any]) -> dict[str, float]:
        """Raises `Mismatch`. Returns the gradients for which zeros would pass too, each with its largest value."""
        return self._compare(data, self.inputs_with_formula, self.outputs_in_formulas) if self.has_formulas else {}

    def check_one_by_one(self, data: Mapping[str, Any]) -> None:
        """Formulas branch on which gradients are needed and on which have arrived."""
        inputs, outputs = self.inputs_with_formula, self.outputs_in_formulas
        if len(inputs) > 1 and outputs:
            for label in inputs:
                self._compare(data, [label], outputs, f"with only `{label}` requiring grad, ")
        if len(outputs) > 1 and inputs:
            for label in outputs:
                self._compare(data, inputs, [label], f"with a gradient for `{label}` alone, ")

    def check_missing(self, data: Mapping[str, Any]) -> None:
        """A gradient that the spec does not give is an error, never a silent zero."""
        # The members of a list share their formula, so one stands for all.
        for label in {name_of(label): label for label in self.inputs}.values():
            if label in self.inputs_with_formula:
                continue
            if self.outputs_in_formulas:
                self._expect_error(data, [label], self.outputs_in_formulas, [label])
            elif self.outputs:
                self._expect_error(data, [label], self.outputs, [label, *self.outputs])
        for label in self.outputs:
            if label not in self.outputs_in_formulas and self.inputs_with_formula:
                self._expect_error(data, self.inputs_with_formula, [label], [label])

    def _compare(
        self, data: Mapping[str, Any], inputs: list[str], outputs: list[str], context: str = ""
    ) -> dict[str, float]:
        trial = self._trial
        incoming = self.incoming(data, outputs)

        def golden(values: Mapping[str, Any], baseline: bool = False) -> Tensors:
            gradients = {label: values[f"{label}.grad"] for label in outputs}
            return self.from_golden({name: values[name] for name in data}, inputs, gradients, baseline=baseline)

        everything = {**data, **{f"{label}.grad": gradient for label, gradient in incoming.items()}}
        expected, baseline = golden(everything), cache(lambda: golden(everything, True))
        noise = Noise(golden, everything)
        # A formula may read a saved output, whose rounding the incoming gradient multiplies.
        least = max(rounding_step(g.dtype) * float(wide(g).abs().max()) if g.numel() else 0 for g in incoming.values())

        too_small = {}

        def check(label: str, actual: torch.Tensor) -> None:
            subject = gradient_subject(label)
            judge = Judge.of(
                label, trial.op.tolerance(subject), trial.bound.values, expected[label], lambda: baseline()[label]
            )
            is_strict = judge.comparator == "exact" and subject in trial.op.tolerances
            # Where autograd gives NaN, as for the root of zero, the golden has no gradient to compare with.
            judge.check(actual, None if is_strict else noise.allowances(judge, least), wide(judge.golden).isnan())
            noise.refuse_zeros(judge, actual)
            if not context and noise.zeros_would_pass(judge):
                too_small[label] = float(wide(judge.golden).abs().nan_to_num().max())

        problems = []
        for label, actual in self.from_op(data, inputs, incoming).items():
            try:
                check(label, actual)
            except Mismatch as mismatch:
                problems.append(f"{context}{mismatch}")
        if problems:
            raise Mismatch("\n".join(problems))
        return too_small

    def incoming(self, data: Mapping[str, Any], outputs: list[str]) -> Tensors:
        trial = self._trial
        drawn = {
            name: draw(
                trial.op, f"{name}.grad", trial.bound.outputs[name], trial.bound.values, data, seed_of(trial.seed)
            )
            for name in dict.fromkeys(map(name_of, outputs))
        }
        gradients = {label: gradient for label, gradient in labelled(drawn).items() if label in outputs}
        return {
            label: g[:1].expand_as(g).clone() if self._layout(g) == "expanded" else g for label, g in gradients.items()
        }

    def _layout(self, gradient: torch.Tensor) -> str | None:
        """A case whose inputs are not contiguous gets such gradients too."""
        layout = next(iter(self._trial.layouts.values()), None)
        return layout if layout and gradient.ndim >= _LEAST_RANKS.get(layout, 1) else None

    def from_golden(
        self, data: Mapping[str, Any], inputs: Collection[str], incoming: Tensors, *, baseline: bool = False
    ) -> Tensors:
        op = self._trial.op
        leaves = {label: t.detach().requires_grad_() for label, t in labelled(data).items() if label in inputs}
        bound = self._trial.with_next_draw(data)
        results = labelled(reference.run_with_graph(op, substituted(data, leaves), baseline=baseline, bound=bound))
        try:
            return backward(results, leaves, incoming)
        except RuntimeError as error:
            raise GoldenError(f"{op.name}: autograd through the golden failed: {error}") from error

    def from_op(self, data: Mapping[str, Any], inputs: Collection[str], incoming: Tensors) -> Tensors:
        trial = self._trial
        arguments = trial.place(data)
        leaves = {label: t.detach().requires_grad_() for label, t in labelled(arguments).items() if label in inputs}
        outputs = labelled(trial.call(substituted(arguments, leaves)))
        for label, output in outputs.items():
            if output.requires_grad != (label in self.outputs):
                raise fail(f"`{label}` {'must not' if output.requires_grad else 'must'} require grad")
        placed = {
            label: Placed(f"{label}.grad", gradient, trial.device, PLAIN, self._layout(gradient))
            for label, gradient in incoming.items()
        }
        for label, gradient in placed.items():
            gradient.fill(incoming[label], POISONS[0])
        with trial.poisoned(POISONS[0]), trial.blaming("the backward pass"):
            gradients = backward(outputs, leaves, {label: gradient.tensor for label, gradient in placed.items()})
        for gradient in placed.values():
            gradient.check_writes(is_mutable=False)
        return gradients

    def _expect_error(self, data: Mapping[str, Any], inputs: list[str], outputs: list[str], blamed: list[str]) -> None:
        op = self._trial.op
        try:
            self.from_op(data, inputs, self.incoming(data, outputs))
        except Mismatch as mismatch:
            if not isinstance(mismatch.__cause__, RuntimeError):
                raise
            text = str(mismatch.__cause__)
            if op.schema.name not in text or not any(name_of(label) in text for label in blamed):
                raise fail(f"the error for a missing gradient must name the op and `{blamed[0]}`", text) from None
        else:
            raise fail(f"`backward` has nothing for `{blamed[0]}`, but the backward pass raised no error")


def gradient_subject(label: str) -> str:
    """How a spec names a gradient: `xs.grad` for `xs[0].grad`."""
    return f"{name_of(label.removesuffix('.grad'))}.grad"


def _differentiable(op: Op, infos: Mapping[str, Any]) -> list[str]:
    return [
        label
        for label, info in labelled(infos).items()
        if is_floating(info.dtype) and name_of(label) not in op.backward.non_differentiable
    ]


def backward(outputs: Tensors, leaves: Tensors, incoming: Tensors) -> Tensors:
    """The leaves' gradients on the CPU, as `x.grad`. One that the outputs do not depend on gets zeros."""
    sending = [label for label in incoming if outputs[label].requires_grad]
    gradients: Any = [None] * len(leaves)
    if sending:
        results, weights = [outputs[label] for label in sending], [incoming[label] for label in sending]
        gradients = torch.autograd.grad(results, list(leaves.values()), weights, allow_unused=True)
    return {
        f"{label}.grad": torch.zeros(leaf.shape, dtype=leaf.dtype) if gradient is None else gradient.cpu().contiguous()
        for (label, leaf), gradient in zip(leaves.items(), gradients, strict=True)
    }
