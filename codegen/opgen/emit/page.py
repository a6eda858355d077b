"""An op's Markdown page, and the index of the pages."""

from collections.abc import Sequence
from typing import assert_never

import jinja2

from opgen.ascend import PLAIN
from opgen.emit.binding import signature
from opgen.emit.formatting import LINE_LENGTH
from opgen.emit.markdown import code
from opgen.model.autocast import autocast_rows
from opgen.model.launch import AclnnStep, AclopStep, AtenStep, FunctionStep, GoldenStep, Launch, LaunchStep, PythonStep
from opgen.model.op import Op
from opgen.model.plan import rules


def page_source(op: Op, package: str, env: jinja2.Environment) -> str:
    opted_out = op.backward.non_differentiable
    with_formula = {name for formula in op.backward.formulas for name in formula.inputs}
    return env.get_template("docs/op.md.j2").render(
        op=op,
        package=package,
        signature=_python_signature(op, package),
        rules=rules(op.plan),
        launches=list(map(_launch, op.launches)),
        plain=PLAIN,
        autocast=_autocast(op),
        without_formula=[name for name in op.inputs if name not in with_formula and name not in opted_out],
    )


def index_source(ops: Sequence[Op], package: str, env: jinja2.Environment) -> str:
    summaries = {op.name: " ".join(op.doc.partition("\n\n")[0].split()).partition(". ")[0].rstrip(".") for op in ops}
    return env.get_template("docs/index.md.j2").render(ops=ops, package=package, summaries=summaries)


def _autocast(op: Op) -> str | None:
    shared = {name for row in autocast_rows(op) for each in row for name in each.arguments}
    cast = ", ".join(code(name) for name in op.inputs if name in shared and name not in op.mutated)
    if not cast:
        return None
    if op.autocast is None:
        return f"Under `torch.autocast`, inputs that share a type variable and differ get the autocast dtype: {cast}."
    target = "float32" if op.autocast == "float32" else "the autocast dtype"
    return f"Under `torch.autocast`, these inputs get {target} if the op takes it for them: {cast}."


def _launch(launch: Launch) -> str:
    steps = [f"{_step(step)} if {code(step.when)}" if step.when else _step(step) for step in launch.steps]
    text = ", then ".join(steps) or "no kernel"
    return f"When {code(launch.when)}: {text}" if launch.when else text


def _step(step: LaunchStep) -> str:
    match step:
        case AclnnStep() | AclopStep():
            return f"{step.kind} {code(step.text)}"
        case FunctionStep():
            return f"the hand-written function {code(step.name)}"
        case PythonStep():
            returns = f", which returns {', '.join(map(code, step.returns))}" if step.returns else ""
            return f"the Python launcher {code(step.text)} from {code(step.module.origin)}{returns}"
        case AtenStep():
            return f"ATen {', '.join(code(assignment.text) for assignment in step.assignments)}"
        case GoldenStep():
            return "the golden, as ATen ops"
        case _:
            assert_never(step)


def _python_signature(op: Op, package: str) -> str:
    python = signature(op)
    if len(line := f"{package}.{python}") <= LINE_LENGTH:
        return line
    parameters = "".join(f"    {parameter},\n" for parameter in python.parameters)
    return f"{package}.{op.schema.name}(\n{parameters}) -> {python.result}"
