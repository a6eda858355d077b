"""Reading op-plugin's op_plugin_functions.yaml and derivatives.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from opgen.errors import OpgenError

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class PluginOp:
    schema: str
    # `acl_op` and `op_api`: the kinds of adapter that it has.
    adapters: tuple[str, ...]
    # From `gen_opapi`: the kernel and its arguments, the C++ of its local names, and each output's size and dtype.
    launch: tuple[str, ...]
    locals: Mapping[str, str]
    outputs: Mapping[str, Mapping[str, str]]


def read_functions(path: Path) -> dict[str, PluginOp]:
    """The custom ops by name. Of an op's entries for several versions of torch, the last is the newest."""
    functions = {}
    for name, entry in _entries(path, "custom", "func").items():
        generated = _mapping(entry.get("gen_opapi"))
        launch = generated.get("exec")
        functions[name] = PluginOp(
            schema=entry["func"],
            adapters=tuple(kind for kind in ("op_api", "acl_op") if kind in entry),
            launch=tuple(word.strip() for word in launch.split(",")) if isinstance(launch, str) else (),
            locals=_texts(generated.get("new_params")),
            outputs={key: _texts(v) for key, v in generated.items() if key != "new_params" and isinstance(v, dict)},
        )
    return functions


def read_derivatives(path: Path) -> dict[str, Entry]:
    return _entries(path, "backward", "name")


def _entries(path: Path, section: str, schema_key: str) -> dict[str, Entry]:
    try:
        with path.open("rb") as file:
            entries = _mapping(yaml.load(file, yaml.BaseLoader)).get(section)
    except (yaml.YAMLError, RecursionError) as error:
        raise OpgenError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(entries, list):
        raise OpgenError(f"{path} has no list under `{section}:`, as op-plugin's file has")
    for number, entry in enumerate(entries, 1):
        if schema_key not in _texts(entry):
            raise OpgenError(f"{path}: entry {number} under `{section}:` has no schema under `{schema_key}:`")
    return {entry[schema_key].partition("(")[0].strip(): entry for entry in entries}


def _mapping(value: object) -> Entry:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> dict[str, str]:
    return {key: text for key, text in _mapping(value).items() if isinstance(text, str)}
