"""What `opgen new` and `opgen import` share: naming outputs, and turning a template into a spec file."""

import sys
from collections.abc import Collection
from pathlib import Path

import yaml

from opgen.emit.render import environment
from opgen.folders import spec_files
from opgen.model.schema import Schema

_ENV = environment()
_STRING = yaml.resolver.BaseResolver.DEFAULT_SCALAR_TAG


def output_names(schema: Schema) -> list[str]:
    """A name for each new tensor, tensor list or number that the schema returns."""
    new = [result for result in schema.returns if not result.type.mutable]
    taken = {argument.name for argument in schema.arguments}
    names = []
    for index, result in enumerate(new):
        names.append(unused(result.name or ("out" if len(new) == 1 else f"out{index}"), taken))
        taken.add(names[-1])
    return names


def unused(name: str, taken: Collection[str]) -> str:
    return unused(f"{name}_", taken) if name in taken else name


def scalar(text: str) -> str:
    """A text as a YAML value on one line, quoted only if it has to be."""
    node = yaml.ScalarNode(_STRING, " ".join(text.splitlines()), style='"' if text.startswith("'") else None)
    dumped: str = yaml.serialize(node, Dumper=yaml.BaseDumper, width=sys.maxsize, allow_unicode=True)
    return dumped.splitlines()[0]


def render(template: str, **values: object) -> str:
    return _ENV.get_template(f"authoring/{template}.yaml.j2").render(values, scalar=scalar)


def render_python(template: str, **values: object) -> str:
    return _ENV.get_template(f"authoring/{template}.py.j2").render(values)


def specs_by_stem(folder: Path) -> dict[str, Path]:
    """The specs below a folder, by their file's stem. They may be unfinished, so none is loaded."""
    return {path.stem: path for path in spec_files(folder)}


def write_new(path: Path, text: str) -> None:
    """Never replaces a file, and leaves none behind on a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(exist_ok=False)
    try:
        path.write_bytes(text.encode())
    except OSError:
        path.unlink()
        raise
