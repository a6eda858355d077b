"""Warnings about what a spec may say, but cannot have meant."""

from itertools import combinations

from opgen.ascend import is_quantized
from opgen.expr.tree import Const, names
from opgen.frontend.report import Report
from opgen.frontend.structure import Tree, as_list, key_of
from opgen.model.launch import AclnnStep
from opgen.model.op import Op
from opgen.model.tensor_types import branches


def advise(op: Op, tree: Tree, report: Report) -> None:
    _quantized_tensors(op, tree, report)
    _shadowed_rows(op, tree, report)
    _gradients_of_mutated(op, tree, report)
    _unrepeatable_draw(op, tree, report)
    for step in op.launch_steps:
        if isinstance(step, AclnnStep) and step.op_host:
            _null_list_attributes(op, step, report)


def _quantized_tensors(op: Op, tree: Tree, report: Report) -> None:
    written = {**tree["inputs"], **tree.get("outputs", {})}
    for name, type in {**op.inputs, **{output.name: output.type for output in op.outputs}}.items():
        dtypes = [shaped.dtype for shaped, _ in branches(type) if shaped]
        possible = [dtype.root.value for dtype in dtypes if isinstance(dtype.root, Const)]
        possible += [one for dtype in dtypes for row in op.dtype_rows for one in row.dtypes.get(dtype.text, ())]
        if quantized := next(filter(is_quantized, possible), None):
            report.warn(
                written[name],
                f"a call in which `{name}` is {quantized} will fail: an op's tensors have plain dtypes, so hold the "
                "values in int8, uint8 or int32",
            )


def _shadowed_rows(op: Op, tree: Tree, report: Report) -> None:
    rows = zip(op.dtype_rows, filter(None, as_list(tree.get("dtypes", []))), strict=True)
    for (first, _), (later, written) in combinations(rows, 2):
        chosen = [name for name in op.row_variables if first.dtypes[name] != later.dtypes[name]]
        given = first.dtypes.keys() - set(op.row_variables)
        overlap = all(set(first.dtypes[name]) & set(later.dtypes[name]) for name in given)
        if chosen and overlap and not set(later.socs) <= set(first.socs):
            report.warn(
                written,
                f"an earlier row fits the same inputs, and gives `{chosen[0]}` its dtype on every chip; "
                "for a dtype that depends on the chip, write a `let` that reads `soc`",
            )


def _gradients_of_mutated(op: Op, tree: Tree, report: Report) -> None:
    mutated = [name for formula in op.backward.formulas for name in formula.inputs if name in op.mutated]
    if op.backward.from_golden and op.inputs.keys() <= set(op.mutated):
        mutated = list(op.mutated)
    if mutated:
        report.warn(
            key_of(tree, "backward"),
            f"`{mutated[0]}` never gets a gradient: the op writes to it, so it cannot require one",
        )


def _unrepeatable_draw(op: Op, tree: Tree, report: Report) -> None:
    kernel = next(op.kernels, None)
    if kernel and op.is_random and op.backward.from_golden:
        report.warn(
            key_of(tree, "backward"),
            f"on the NPU the backward pass will fail, since the golden cannot repeat what `{kernel.name}` draws; "
            "return the draw, such as a mask or the seed and the offset, and write a formula that reads it",
        )


def _null_list_attributes(op: Op, step: AclnnStep, report: Report) -> None:
    """For a null list, the function that `op_build` makes passes on one item of an array that has none."""
    for argument, c_type in zip(reversed(step.arguments), reversed(step.signature), strict=True):
        type = argument.root.type
        if "Scalar" in c_type or (type.holds_tensors and op.inputs.keys() & names(argument.root, into_lets=True)):
            return
        if c_type.endswith("Array*") and type.is_optional:
            message = (
                f"CANN reads a list attribute that is None as one arbitrary number; write `{argument} if {argument} "
                "is not None else []`, or put it before the last input tensor, where it is an optional input"
            )
            report.diagnostics.append(step.place.warning(message))
