"""The `backward` of an imported op, from its entry in derivatives.yaml."""

import re
from collections.abc import Callable, Sequence

from opgen.authoring.cpp_expressions import translate
from opgen.authoring.op_plugin import Entry
from opgen.model.schema import Schema

_OPTED_OUT = "non_differentiable"


def draft_backward(
    entry: Entry, schema: Schema, outputs: Sequence[str], find_op: Callable[[str], Schema | None]
) -> dict[str, str | list[str]]:
    """A formula is op-plugin's own in the spec's spelling, or else a mark that quotes it."""
    arguments = {argument.name: argument.name for argument in schema.arguments}
    # The other keys are settings, and forward-mode formulas.
    formulas = {}
    for key, formula in entry.items():
        inputs = tuple(name.strip() for name in key.split(","))
        if isinstance(formula, str) and all(name in arguments for name in inputs):
            formulas[inputs] = formula
    results = _results(schema, outputs)
    tensors = {index: name for index, name in results.items() if schema.returns[index].type.is_tensor}
    differentiable = _differentiable(entry, tensors, " ".join(formulas.values()))

    names = {f"result{index}": name for index, name in results.items()}
    names |= {schema.returns[index].name or "result": name for index, name in reversed(results.items())}
    names |= {f"grads[{index}]": f"{name}.grad" for index, name in enumerate(differentiable)}
    if differentiable:
        names["grad"] = names["grads[0]"]

    backward: dict[str, str | list[str]] = {}
    opted_out = [name for name in tensors.values() if name not in differentiable]
    for inputs, cpp in formulas.items():
        if cpp == _OPTED_OUT:
            opted_out += inputs
            continue
        mask = {"grad_input_mask": f"[{', '.join(f'needs_grad({name})' for name in inputs)}]"}
        formula = translate(cpp, arguments | names | mask, find_op)
        backward[", ".join(inputs)] = formula or f"TODO what op-plugin computes as {cpp}"
    if opted_out:
        backward[_OPTED_OUT] = opted_out
    return backward


def _results(schema: Schema, outputs: Sequence[str]) -> dict[int, str]:
    """The outputs by their place among the returns."""
    places = [index for index, result in enumerate(schema.returns) if not result.type.mutable]
    return dict(zip(places, outputs, strict=True))


def _differentiable(entry: Entry, results: dict[int, str], formulas: str) -> list[str]:
    """The outputs that `grads` counts, by torchgen's rules."""
    flags = entry.get("output_differentiability")
    if isinstance(flags, list):
        opted_out = [index for index, flag in enumerate(flags) if flag in ("false", "False")]
        return [name for index, name in results.items() if index not in opted_out]
    names = list(results.values())
    return names[:1] if re.search(r"\bgrad\b", formulas) else names
