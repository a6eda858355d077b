"""An op's `_infershape.cpp`. It stands alone: the helpers that it uses are in it, and no others."""

from collections.abc import Sequence

from jinja2 import Environment

from opgen.ascend import DTYPE_BY_CODE
from opgen.emit.cann import spelling
from opgen.emit.cann.columns import Column
from opgen.emit.cann.context import Context, identifiers, index_constants, input_index
from opgen.emit.cann.interface import Interface
from opgen.emit.cann.matching import ShapeMatcher
from opgen.emit.cann.reading import ContextReader
from opgen.emit.cann.results import write_dtypes, write_shapes
from opgen.emit.cann.statements import Statements
from opgen.expr.operations import MAX_LIST_LENGTH


def infershape_source(interface: Interface, columns: Sequence[Column], env: Environment) -> str:
    shapes, dtypes = Context(interface, "shapes"), Context(interface, "dtypes")
    bodies = {"shapes": _infer_shape(shapes), "dtypes": _infer_dtype(dtypes, columns)}
    value_inputs = [input_index(port) for port in interface.inputs if shapes.reads_values(port, bodies["shapes"])]
    helpers, used = _helpers("\n".join(bodies.values()), env)
    can_throw = {name: "throw" in _helpers(body, env)[1] for name, body in bodies.items()}
    return env.get_template("cann/infershape.cpp.j2").render(
        op_type=interface.op_type,
        constants={name: index for name, index in index_constants(interface).items() if name in used},
        helpers=helpers,
        used=used,
        bodies=bodies,
        can_throw=can_throw,
        value_inputs=value_inputs,
    )


def _infer_shape(context: Context) -> str:
    read = ContextReader(context)
    matcher, block = ShapeMatcher(read), Statements()
    matcher.write(block)
    write_shapes(read, block)
    return _body(context, [*matcher.declarations(), *block.lines])


def _infer_dtype(context: Context, columns: Sequence[Column]) -> str:
    block = Statements()
    write_dtypes(ContextReader(context), columns, block)
    return _body(context, block.lines, gap=[])


def _body(context: Context, statements: list[str], gap: Sequence[str] = ("",)) -> str:
    return "\n".join([*context.declarations(statements), *gap, *statements]).strip()


def _helpers(code: str, env: Environment) -> tuple[str, set[str]]:
    """The helpers that `code` calls, and those that they call. Also every identifier in both."""
    template = env.get_template("cann/helpers.cpp.j2")
    codes = {code: spelling.dtype(name) for code, name in sorted(DTYPE_BY_CODE.items()) if spelling.has_dtype(name)}
    used = identifiers(code)
    while True:
        text = template.render(used=used, dtype_codes=codes, max_list_length=MAX_LIST_LENGTH)
        if identifiers(text) <= used:
            return text.strip(), used
        used |= identifiers(text)
