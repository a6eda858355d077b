"""An op's C++ file: its Call, and its registrations with the dispatcher."""

from collections.abc import Iterator
from dataclasses import dataclass

import jinja2

from opgen.emit.cpp import handwritten, seeds, spelling
from opgen.emit.cpp.checks import CheckWriter, lowering_for
from opgen.emit.cpp.expressions import Lowering
from opgen.emit.cpp.launch import AdapterWriter
from opgen.emit.cpp.spelling import identifier, string, type_name
from opgen.emit.package import Package
from opgen.errors import OpgenError
from opgen.expr.types import TENSOR
from opgen.folders import BUILT_IN_TEMPLATES
from opgen.model.autocast import SharedDtype, autocast_rows
from opgen.model.op import Formula, Op
from opgen.model.randomness import DRAWN
from opgen.model.tensor_types import is_list

_AUTOCAST_RULES = {None: "kWhereMixed", "lower": "kLower", "float32": "kFloat32"}


@dataclass(frozen=True)
class _Autocast:
    rule: str
    rows: str


@dataclass(frozen=True)
class _Gradient:
    formula: Formula
    condition: str
    statement: str


def source_path(op: Op) -> str:
    return f"csrc/{op.stem}.cpp"


def cpp_source(op: Op, package: Package, env: jinja2.Environment) -> str:
    lower = lowering_for(op, package.namespace)
    draw, restoring = seeds.draw_statements(op, lower), seeds.restoring_statements(op)
    numbers = seeds.returned_numbers(op, lower)
    source = env.get_template("cpp/op.cpp.j2").render(
        op=op,
        package=package,
        struct=spelling.struct_name(op.stem),
        members=[group for group in map(list, (_arguments(op), _names(op, lower), _outputs(op))) if group],
        check=CheckWriter(op, lower).paragraphs(),
        bridges=handwritten.in_namespace(handwritten.bridges(op), package.namespace),
        cpu=handwritten.cpu_bridge(op),
        npu=AdapterWriter(op, package.namespace).paragraphs(),
        gradients=[_gradient(formula, lower) for formula in op.backward.formulas],
        autocast=_autocast(op),
        kernel_schema=op.kernel_schema,
        draw=draw,
        numbers=numbers,
        restoring=restoring,
        mutates=any(argument.type.mutable for argument in op.arguments),
        may_have_no_tensor=not any(argument.type.value_type == TENSOR for argument in op.arguments),
    )
    # An override that lacks one of these would still compile, and give every call the seed 0.
    for variable, parts in {"draw": draw, "numbers": [numbers], "restoring": restoring}.items():
        if not all(part in source for part in parts):
            raise OpgenError(
                f"the project's templates under cpp/ leave out `{variable}`, which {op.name} needs; "
                f"copy its lines from those in {BUILT_IN_TEMPLATES / 'cpp'}"
            )
    return source


def _autocast(op: Op) -> _Autocast | None:
    rows = [f"op::DtypeRow{{{', '.join(map(_shared_dtype, row))}}}" for row in autocast_rows(op)]
    return _Autocast(_AUTOCAST_RULES[op.autocast], f"{{{', '.join(rows)}}}") if rows else None


def _shared_dtype(shared: SharedDtype) -> str:
    allowed = ", ".join(map(spelling.dtype, shared.allowed))
    return f"{{.arguments = {spelling.strings(shared.arguments)}, .allowed = {{{allowed}}}}}"


def _arguments(op: Op) -> Iterator[str]:
    out_arguments = {output.argument for output in op.outputs}
    for index, argument in enumerate(op.arguments):
        name, type = identifier(argument.name), argument.type.value_type
        if argument.name in out_arguments:
            continue
        if op.random and argument.name in DRAWN:
            yield _member("op::Drawn", argument.name, f"argument<op::Int>({index})")
        elif type.required == TENSOR:
            yield f"const op::Tensor& {name} = tensor_argument({index});"
        else:
            length = f", /*length=*/{argument.type.length}" if argument.type.length else ""
            const = "" if type.holds_tensors else "const "  # the NPU launcher may swap a list's members for copies
            yield f"{const}{type_name(type)} {name} = argument<{type_name(type)}>({index}{length});"


def _names(op: Op, lower: Lowering) -> Iterator[str]:
    if op.differs_by_chip:
        soc = f"op::soc_among({spelling.chips(op.socs)}, /*otherwise=*/{string(op.usual_soc)})"
        yield _member("op::Let<op::Str>", "soc", f"[] {{ return {soc}; }}")
    for name in DRAWN if op.random else ():
        if not op.schema.argument(name):
            yield _member("op::Drawn", name)
    for name in op.type_variables:
        yield _member("op::TypeVariable", name)
    for dim in op.dims:
        if dim.per_member:
            yield _member("op::PerMember<op::Ints>" if dim.many else "op::PerMember<op::Int>", dim.name)
        else:
            yield _member("op::Dims" if dim.many else "op::Dim", dim.name)
    for name, let in op.lets.items():
        yield _member(f"op::Let<{type_name(let.root.type)}>", name, f"[&] {{ return {lower.exactly(let.root)}; }}")


def _outputs(op: Op) -> Iterator[str]:
    new = [result for result in op.results if result.kind != "argument"]
    places = {name: f"/*result=*/{index}" for index, result in enumerate(new) for name in result.names}
    arguments = [argument.name for argument in op.arguments]
    for output in op.outputs:
        place = f"op::Into{{{arguments.index(output.argument)}}}" if output.argument else places[output.name]
        yield _member("op::OutputList" if is_list(output.type) else "op::Output", output.name, place)


def _member(type: str, name: str, *arguments: str) -> str:
    return f"{type} {identifier(name)}{{{', '.join(['this', string(name), *arguments])}}};"


def _gradient(formula: Formula, lower: Lowering) -> _Gradient:
    root = formula.expression.root
    if len(formula.inputs) > 1:
        statement = f"gradients.set(op::Names{spelling.strings(formula.inputs)}, {lower(root)});"
    else:
        value = "{}" if root.type.kind == "None" else str(lower(root))
        if root.type.is_optional and root.type.item.is_list:
            value = f"({value}).value_or(op::Tensors())"
        statement = f"gradients.set({string(formula.inputs[0])}, {value});"
    return _Gradient(formula, " || ".join(f"gradients.needed({string(name)})" for name in formula.inputs), statement)
