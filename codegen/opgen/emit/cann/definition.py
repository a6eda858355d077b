"""A kernel's `OpDef`, and its two texts: the C++ that `op_build` takes, and the JSON that msopgen takes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment

from opgen.cann.definition import ATTRIBUTE_TYPES, AttributeDef, ChipConfig, Contiguity, HostValue, OpDef, TensorDef
from opgen.cann.names import SOC_VERSIONS, ge_format, snake_case
from opgen.emit.cann import spelling
from opgen.emit.cann.columns import Column
from opgen.emit.cann.interface import Interface, Port
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.types import Type
from opgen.model.strides import strided_tensors, tensors_behind

_FLOAT32_RANGE = (1.2e-38, 3.4e38)
# `op_build` and msopgen paste a default into C++ as it is.
_PLAIN_TEXT = re.compile(r"[\w .,:/+=-]{0,1024}", re.ASCII)
_EMPTY = {"str": "", "list": []}
_MSOPGEN_DTYPES = {"float32": "float", "float64": "double"}
# msopgen refuses a prototype that has one of these.
_NEW_DTYPES = re.compile(r"float8|float4|int4|DT_")


def derive_definition(interface: Interface, columns: Mapping[str, Sequence[Column]]) -> OpDef:
    """The op's own lists are those of the chip that takes most."""
    chips = {soc: _config(interface, each) for soc, each in columns.items()}
    widest = chips[max(columns, key=lambda soc: len(columns[soc]))]
    attributes = tuple(_attribute(interface, port) for port in interface.attributes)
    definition = OpDef(interface.op_type, widest.inputs, attributes, widest.outputs, chips)
    assert len(definition.prototype().signature) == len(interface.step.signature)
    return definition


def def_source(definition: OpDef, interface: Interface, env: Environment) -> str:
    chips_by_config: dict[ChipConfig, list[str]] = defaultdict(list)
    for soc, config in definition.chips.items():
        chips_by_config[config].append(SOC_VERSIONS[soc])
    return env.get_template("cann/def.cpp.j2").render(
        definition=definition,
        launch=interface.step.text,
        chips=chips_by_config.pop(ChipConfig(definition.inputs, definition.outputs)),
        other_configs=chips_by_config.items(),
        ge_dtype=spelling.dtype,
        ge_format=ge_format,
    )


def prototype_source(interface: Interface, columns: Mapping[str, Sequence[Column]], env: Environment) -> str:
    """msopgen's format has no chips, so it has the columns of all."""
    distinct = {tuple(column.items()): column for each in columns.values() for column in each}
    known = [column for column in distinct.values() if not any(_NEW_DTYPES.match(c.dtype) for c in column.values())]
    config = _config(interface, known or list(distinct.values()))
    attributes = []
    for port in interface.attributes:
        attribute, default = _attribute(interface, port), _default(interface, port)
        entry: dict[str, Any] = {
            "name": attribute.name,
            "param_type": "required" if attribute.required else "optional",
            "type": snake_case(attribute.type),
        }
        if default is not None:
            # msopgen pastes a list into C++ too, so it must have braces.
            entry["default_value"] = attribute.default if isinstance(default, list) else default
        attributes.append(entry)
    sections = {
        "input_desc": list(map(_tensor_entry, config.inputs)),
        "output_desc": list(map(_tensor_entry, config.outputs)),
        "attr": attributes,
    }
    return env.get_template("cann/prototype.json.j2").render(op_type=interface.op_type, sections=sections)


def _tensor_entry(tensor: TensorDef) -> dict[str, Any]:
    return {
        "name": tensor.name,
        "param_type": tensor.param_type.lower(),
        "format": tensor.formats,
        "type": [_MSOPGEN_DTYPES.get(dtype, dtype.removeprefix("DT_").lower()) for dtype in tensor.dtypes],
    }


def _config(interface: Interface, columns: Sequence[Column]) -> ChipConfig:
    def tensor(port: Port, contiguity: Contiguity | None) -> TensorDef:
        dtypes, formats = zip(*(column[port.position] for column in columns), strict=True)
        return TensorDef(port.name, port.param_type, dtypes, formats, _host_value(port), contiguity)

    inputs = tuple(tensor(port, _contiguity(interface, port)) for port in interface.inputs)
    return ChipConfig(inputs, tuple(tensor(port, None) for port in interface.outputs))


def _host_value(port: Port) -> HostValue | None:
    if port.is_tensor:
        return None
    if port.is_scalar:
        return "ScalarList" if port.value.type.required.is_list else "Scalar"
    return "ValueDepend"


def _contiguity(interface: Interface, port: Port) -> Contiguity:
    is_read = strided_tensors(interface.launch).intersection(tensors_behind(port.value))
    return "IgnoreContiguous" if is_read else "AutoContiguous"


def _attribute(interface: Interface, port: Port) -> AttributeDef:
    type = next(type for type, c_type in ATTRIBUTE_TYPES.items() if c_type == port.c_type)
    default = _default(interface, port)
    if default is None:
        return AttributeDef(port.name, type)
    return AttributeDef(port.name, type, required=False, default=_literal(default, port.value.type.required))


def _default(interface: Interface, port: Port) -> Any:
    """What the launch passes when the caller gives no argument that has a default. None if a def cannot say it."""
    # CANN puts the default in the place of a null pointer, so here it must not look like a value.
    if port.may_be_null:
        return _EMPTY[port.value.type.required.kind]
    defaults = {a.name: a.default.value for a in interface.op.arguments if a.default and not a.type.is_tensor}
    try:
        value = evaluate(port.value, defaults)
    except EvaluationError:
        return None
    return value if all(map(_fits_a_def, value if isinstance(value, list) else [value])) else None


def _fits_a_def(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_PLAIN_TEXT.fullmatch(value)) and value == value.strip()
    if isinstance(value, float):
        return value == 0 or _FLOAT32_RANGE[0] < abs(value) < _FLOAT32_RANGE[1]
    return bool(abs(value) < 1 << 63)


def _literal(value: Any, type: Type) -> str:
    if type.is_list:
        return "{" + ", ".join(_literal(item, type.item) for item in value) + "}"
    text = spelling.literal(value, type)
    return f"{text}f" if type.kind == "float" else text
