"""An install has no op definitions. What it keeps of them is a file `aic-CHIP-ops-info*.json` for each chip."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from opgen.cann import cpp
from opgen.cann.cpp import UnreadableError
from opgen.cann.definition import ATTRIBUTE_TYPES, AttributeDef, ChipConfig, OpDef, ParamType, TensorDef
from opgen.cann.names import CHIP_BY_SOC_VERSION

_DTYPES = {"float": "float32", "double": "float64", "float8_e8m0": "float8_e8m0fnu", "float4_e2m1": "float4_e2m1fn_x2"}
_PARAM_TYPES: dict[str, ParamType] = {"optional": "OPTIONAL", "dynamic": "DYNAMIC"}
_ATTRIBUTE_TYPES = {name[0].lower() + name[1:]: name for name in ATTRIBUTE_TYPES} | {"str": "String"}


def is_op_info(name: str) -> bool:
    return name.startswith("aic-") and "ops-info" in name and name.endswith(".json")


class OpInfo:
    """The files have megabytes, so only the entries that are asked for are parsed."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = sorted(paths, key=lambda path: "legacy" in path.name)  # as CANN reads them
        self._texts: dict[Path, str] = {}

    def definitions(self, op_type: str) -> Iterator[OpDef]:
        """One for each file that has the op, with that file's chip. They tell nothing of strides or versions."""
        for path in self._paths:
            if path not in self._texts:
                self._texts[path] = cpp.read_text(path)
            text = self._texts[path]
            if key := re.search(rf'"{op_type}"\s*:\s*(?={{)', text):
                line = text.count("\n", 0, key.start()) + 1
                try:
                    entry, _ = json.JSONDecoder().raw_decode(text, key.end())
                    yield _definition(op_type, entry, path, line)
                except (ValueError, LookupError, TypeError, AttributeError):
                    raise UnreadableError(f"the entry of `{op_type}` is damaged", line, str(path)) from None


def _definition(op_type: str, entry: dict[str, Any], path: Path, line: int) -> OpDef:
    inputs, outputs = tuple(_tensors(entry, "input", line)), tuple(_tensors(entry, "output", line))
    names = filter(None, entry.get("attr", {}).get("list", "").replace(" ", "").split(","))
    # A type that aclnn does not have is that of no header, which then does not pair with this entry.
    attributes = tuple(
        AttributeDef(name, _ATTRIBUTE_TYPES.get(entry[f"attr_{name}"]["type"], "String"), line=line) for name in names
    )
    soc = CHIP_BY_SOC_VERSION.get(path.parent.name, path.parent.name)
    return OpDef(op_type, inputs, attributes, outputs, {soc: ChipConfig(inputs, outputs, line)}, str(path), line)


def _tensors(entry: dict[str, Any], kind: str, line: int) -> Iterator[TensorDef]:
    for index in range(len(entry)):
        if tensor := entry.get(f"{kind}{index}"):
            dtypes = tuple(_DTYPES.get(name, name) for name in re.findall(r"\w+", tensor.get("dtype", "")))
            yield TensorDef(
                tensor["name"],
                _PARAM_TYPES.get(tensor.get("paramType"), "REQUIRED"),
                dtypes,
                host_value="ValueDepend" if tensor.get("valueDepend") in ("required", "optional") else None,
                line=line,
            )
