"""All that CANN's files say of one aclnn kernel."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from opgen.cann import cpp
from opgen.cann.definition import ChipConfig, OpDef, TensorDef
from opgen.cann.prototype import Prototype, name_key

_GENERATED = "generated automatically"
_MAY_TAKE_OTHER_DTYPES = re.compile(r"\bCast\w*\(|SetDataType|AICPU|AiCpu")


@dataclass(frozen=True)
class Declaration:
    """A function that `op_build` made takes just what its definition says. A hand-written one may take more."""

    prototype: Prototype
    # The definitions of its op: one from a source tree, or one for each chip from an install.
    definitions: tuple[OpDef, ...] = ()
    # For a parameter's position, the name of the definition's tensor.
    tensors: Mapping[int, str] = field(default_factory=dict)
    # Whether the function is held to the definition in these respects.
    same_dtypes: bool = False
    same_chips: bool = False
    same_strides: bool = False
    # Which tensors are optional, and which are written.
    same_parameters: bool = False

    @property
    def chips(self) -> dict[str, tuple[ChipConfig, str]]:
        """Each chip's tensors, and the file that has them."""
        chips: dict[str, tuple[ChipConfig, str]] = {}
        for definition in self.definitions:
            for soc, config in definition.chips.items():
                chips.setdefault(soc, (config, definition.file))
        return chips


def from_definition(definition: OpDef, version: int) -> Declaration:
    declared = definition.parameters(version)
    tensors = {index: each.name for index, each in enumerate(declared) if isinstance(each, TensorDef)}
    return Declaration(definition.prototype(version), (definition,), tensors, True, True, True, True)


def from_header(header: Prototype, definitions: tuple[OpDef, ...], version: int, *, is_opaque: bool) -> Declaration:
    """`is_opaque` says that nothing shows how closely the function keeps to the definitions."""
    if not definitions:
        return Declaration(header)
    generated = definitions[0].prototype(version)
    is_op_info = definitions[0].file.endswith(".json")
    tensors = pair_tensors(header, generated)
    if not _same_signature(header, generated, tensors):
        optional = {parameter.name for parameter in generated.parameters if parameter.optional}
        parameters = tuple(
            replace(ours, optional=ours.optional or tensors.get(index) in optional)
            for index, ours in enumerate(header.parameters)
        )
        return Declaration(replace(header, parameters=parameters), definitions, tensors)

    parameters = tuple(
        replace(ours, role=theirs.role, optional=ours.optional or theirs.optional)
        for ours, theirs in zip(header.parameters, generated.parameters, strict=True)
    )
    declaration = Declaration(replace(header, parameters=parameters), definitions, tensors)
    path = Path(header.file)
    is_generated = _GENERATED in cpp.read_text(path)
    if is_opaque and not is_generated:
        return declaration
    if is_generated or not path.with_suffix(".cpp").is_file():
        # An install has only the chips that it was built for.
        return replace(
            declaration, same_dtypes=True, same_parameters=True, same_chips=not is_op_info, same_strides=not is_op_info
        )
    sources = "".join(cpp.read_text(source) for source in sorted(path.parent.glob("*.cpp")))
    return replace(
        declaration,
        same_dtypes=not _MAY_TAKE_OTHER_DTYPES.search(sources),
        same_strides="Contiguous" not in sources and not is_op_info,
    )


def pair_tensors(header: Prototype, generated: Prototype) -> dict[int, str]:
    """By name where all names are found, else by position where the counts agree, else as far as the names go.

    An only output needs no name.
    """
    ours = {index: parameter for index, parameter in enumerate(header.parameters) if parameter.is_tensor}
    theirs = [parameter for parameter in generated.parameters if parameter.is_tensor]
    by_key = {(name_key(parameter.bare_name), parameter.c_type): parameter.name for parameter in theirs}
    by_name = {}
    for index, parameter in ours.items():
        key = (name_key(replace(parameter, role="output").bare_name), parameter.c_type)
        exact = (name_key(parameter.bare_name), parameter.c_type)
        if name := by_key.pop(exact, None) or by_key.pop(key, None):
            by_name[index] = name
    if header.name.startswith("aclnnInplace") and len(ours) < len(theirs):
        theirs = [parameter for parameter in theirs if parameter.role != "output"]
    if len(by_name) < len(ours) and [each.c_type for each in ours.values()] == [each.c_type for each in theirs]:
        by_position = {index: parameter.name for index, parameter in zip(ours, theirs, strict=True)}
        if by_name.items() <= by_position.items():
            return by_position
    our_outputs = [index for index, parameter in ours.items() if parameter.role == "output"]
    their_outputs = [parameter.name for parameter in theirs if parameter.role == "output"]
    if len(our_outputs) == len(their_outputs) == 1 and their_outputs[0] not in by_name.values():
        by_name.setdefault(our_outputs[0], their_outputs[0])
    return by_name


def _same_signature(header: Prototype, generated: Prototype, tensors: Mapping[int, str]) -> bool:
    if len(header.parameters) != len(generated.parameters):
        return False
    for index, (ours, theirs) in enumerate(zip(header.parameters, generated.parameters, strict=True)):
        # An install's entry has a scalar as a tensor.
        is_scalar = ours.c_type.startswith("aclScalar") and theirs.is_tensor
        if (ours.c_type != theirs.c_type and not is_scalar) or tensors.get(index, theirs.name) != theirs.name:
            return False
    return True
