"""An op's golden, as a module of the generated package."""

import ast

import jinja2

from opgen.emit.python_text import annotation
from opgen.expr.types import DTYPE, INT, SHAPE, STR, Type, list_of
from opgen.model.op import Op
from opgen.model.randomness import DRAWN


def golden_source(op: Op, package: str, env: jinja2.Environment) -> str:
    types = _types(op)
    parameters = {name: annotation(types[name]) for name in op.golden.reads}
    used = {node.id for node in ast.walk(ast.parse(op.golden.text)) if isinstance(node, ast.Name)} - parameters.keys()
    annotations = " ".join(parameters.values())
    used |= {name for name in ("torch", "Tensor") if name in annotations}
    return env.get_template("python/golden.py.j2").render(op=op, parameters=parameters, used=used)


def _types(op: Op) -> dict[str, Type]:
    types = {"soc": STR} | {argument.name: argument.type.value_type for argument in op.arguments}
    types |= dict.fromkeys(op.type_variables, DTYPE) | dict.fromkeys(DRAWN if op.random else (), INT)
    for dim in op.dims:
        type = SHAPE if dim.many else INT
        types[dim.name] = list_of(type) if dim.per_member else type
    return types | {name: let.root.type for name, let in op.lets.items()}
