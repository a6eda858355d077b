"""`opgen new`: a first spec for an op, which builds as it stands."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from opgen.authoring import drafting
from opgen.authoring.triton_kernel import is_one_tensor, kernel_source
from opgen.errors import OpgenError, SpecError
from opgen.expr.syntax import TextError
from opgen.frontend import load_catalogue
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import NUMBER_RESULTS, Argument, Schema
from opgen.project import Project

_EXAMPLE_SIGNATURE = "(Tensor x, Tensor y, float alpha=1.0) -> Tensor"
_EXAMPLE_FORMULA = "x + alpha * y"
_EXAMPLE = {"doc": "Adds `alpha * y` to `x`.", "golden": [f"return {_EXAMPLE_FORMULA}"], "backward": True}


def new_spec(project: Project, name: str, signature: str | None, *, triton: bool = False) -> list[Path]:
    """The files that it writes. `name` may have folders before it, and a signature after it."""
    head, parenthesis, rest = name.partition("(")
    if parenthesis and signature:
        raise OpgenError("give the schema once: in NAME or as SCHEMA")
    folder, _, name = head.strip().rpartition("/")
    signature = parenthesis + rest or signature
    schema = _parse(name, signature or _EXAMPLE_SIGNATURE)

    stem = schema.full_name.replace(".", "_")
    path = project.specs / folder / f"{stem}.yaml"
    if not Path(os.path.abspath(path)).is_relative_to(os.path.abspath(project.specs)):
        raise OpgenError(f"{folder} is outside {project.show(project.specs)}, where the build looks for specs")
    if existing := drafting.specs_by_stem(project.specs).get(stem):
        raise OpgenError(f"{os.path.relpath(existing)} is already there; edit it, or choose another name")

    values = _placeholder(schema) | ({} if signature else _EXAMPLE)
    if triton:
        source = f"kernels/{stem}.py"
        updates = [_update(a) for a in schema.arguments if a.type.mutable and not is_one_tensor(a)]
        files = {
            path.name: drafting.render("new", **values, source=source, can_launch=True),
            source: kernel_source(
                schema, drafting.output_names(schema), None if signature else _EXAMPLE_FORMULA, updates
            ),
        }
    else:
        files = {path.name: drafting.render("new", **values, source=None, can_launch=True)}
        # Not every argument can go to a CANN kernel as it is, and the loader knows which.
        if _complaints(files):
            files = {path.name: drafting.render("new", **values, source=None, can_launch=False)}
    if complaints := _complaints(files):
        raise OpgenError(f"cannot make a spec of `{schema}`: {complaints[0]}")
    return _write_all({path.parent / name: text for name, text in files.items()})


def _write_all(files: Mapping[Path, str]) -> list[Path]:
    for path in files:
        if os.path.lexists(path):
            raise OpgenError(f"{os.path.relpath(path)} is already there; move it, or choose another name")
    written: list[Path] = []
    try:
        for path, text in files.items():
            drafting.write_new(path, text)
            written.append(path)
    except OSError:
        for path in written:
            path.unlink()
        raise
    return written


def _parse(name: str, signature: str) -> Schema:
    text = name + signature if signature.lstrip().startswith("(") else signature
    try:
        schema = parse_schema(text)
    except TextError as error:
        raise OpgenError(f"`{text}` is not a schema: {error}") from None
    if name not in (schema.name, schema.full_name):
        raise OpgenError(f"the schema is that of `{schema.full_name}`, not of `{name}`")
    return schema


def _placeholder(schema: Schema) -> dict[str, object]:
    """The template's values for an op whose tensors all have one type, and whose results copy its first input."""
    taken = {argument.name for argument in schema.arguments}
    variable, shape = drafting.unused("T", taken), drafting.unused("shape", taken)
    tensors = [argument for argument in schema.arguments if argument.type.is_tensor]
    first = next((a.name for a in tensors if is_one_tensor(a)), None)
    # An optional tensor or an empty list binds nothing, so it cannot give the outputs their type.
    dims, value = (f"{variable}[*{shape}]", f"{first}.clone()") if first else ("float32[1]", "torch.ones(1)")

    def type_of(argument: Argument) -> str:
        return f"list[{dims}]" if argument.type.is_list else dims

    new = [result.type for result in schema.returns if not result.type.mutable]
    types = [f"{NUMBER_RESULTS[type.base]}[()]" if type.base in NUMBER_RESULTS else dims for type in new]
    outputs = dict(zip(drafting.output_names(schema), types, strict=True))
    updates = [_update(argument) for argument in tensors if argument.type.mutable]
    returned = [f"return {', '.join(value if type.is_tensor else '1' for type in new)}"] if new else []
    kernel = "aclnn" + "".join(word[:1].upper() + word[1:] for word in schema.name.removeprefix("npu_").split("_"))
    return {
        "schema": schema,
        "doc": "Say here what the op computes.",
        "variable": variable if first else None,
        "shape": shape,
        "inputs": {argument.name: type_of(argument) for argument in tensors},
        "outputs": outputs,
        "golden": [*updates, *returned] or ["pass"],
        "backward": False,
        "kernel": kernel,
        "passed": [*(argument.name for argument in schema.arguments), *outputs],
    }


def _update(argument: Argument) -> str:
    name = argument.name
    if argument.type.is_list:
        return f"for member in {name} or []: member.neg_()"
    return f"if {name} is not None: {name}.neg_()" if argument.type.optional else f"{name}.neg_()"


def _complaints(files: Mapping[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="opgen-new-") as scratch:
        for name, text in files.items():
            drafting.write_new(Path(scratch, name), text)
        try:
            diagnostics = load_catalogue(Path(scratch), Path(scratch)).warnings
        except SpecError as error:
            diagnostics = error.diagnostics
    return [diagnostic.message for diagnostic in diagnostics]
