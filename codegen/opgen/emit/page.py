"""An op's Markdown page, and the index of the pages."""

from collections.abc import Sequence

import jinja2

from opgen.ascend import PLAIN
from opgen.emit.binding import signature
from opgen.emit.formatting import LINE_LENGTH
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
        plain=PLAIN,
        without_formula=[name for name in op.inputs if name not in with_formula and name not in opted_out],
    )


def index_source(ops: Sequence[Op], package: str, env: jinja2.Environment) -> str:
    summaries = {op.name: " ".join(op.doc.partition("\n\n")[0].split()).partition(". ")[0].rstrip(".") for op in ops}
    return env.get_template("docs/index.md.j2").render(ops=ops, package=package, summaries=summaries)


def _python_signature(op: Op, package: str) -> str:
    python = signature(op)
    if len(line := f"{package}.{python}") <= LINE_LENGTH:
        return line
    parameters = "".join(f"    {parameter},\n" for parameter in python.parameters)
    return f"{package}.{op.schema.name}(\n{parameters}) -> {python.result}"
