"""The op definition in the folder of a header's op."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from opgen.cann import cpp
from opgen.cann.cpp import UnreadableError
from opgen.cann.declaration import Declaration, from_header
from opgen.cann.def_reader import is_definition_source, read_definitions
from opgen.cann.definition import OpDef
from opgen.cann.prototype import Prototype

# From `OP/op_host/op_api/` or `OP/build_out/autogen/` up to `OP/`.
_LEVELS = 3
_VARIANT = re.compile(r"^aclnn(Inplace)?|V\d+$|WeightN[zZ]")


def with_definition_near(header: Prototype) -> Declaration:
    found = (_in_folder(header, folder) for folder in Path(header.file).absolute().parents[:_LEVELS])
    return next(filter(None, found), Declaration(header))


def _in_folder(header: Prototype, folder: Path) -> Declaration | None:
    definitions = list(_definitions_in(folder))
    for definition in definitions:
        for version in definition.versions:
            if definition.prototype(version).name == header.name:
                return from_header(header, (definition,), version, is_opaque=False)
    # `aclnnGeluBackwardV2` is written by hand around the op `GeluGrad`.
    related = [definition for definition in definitions if _stem(definition.op_type) == _stem(header.name)]
    return from_header(header, (related[0],), related[0].versions[-1], is_opaque=True) if related else None


def _definitions_in(folder: Path) -> Iterator[OpDef]:
    for path in sorted([*folder.glob("*.cpp"), *folder.glob("op_host/*.cpp")]):
        if is_definition_source(path.parent, path.name) and "OP_ADD" in cpp.read_text(path):
            with suppress(UnreadableError):  # the header alone still gives a launch
                yield from read_definitions(path).values()


def _stem(name: str) -> str:
    return _VARIANT.sub("", name).replace("Backward", "Grad").lower()
