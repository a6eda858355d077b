"""`opgen import`: draft specs from op-plugin's files, or from CANN's."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from opgen.authoring import drafting, import_aclnn
from opgen.authoring.import_backward import draft_backward
from opgen.authoring.import_forward import Forward, draft_forward
from opgen.authoring.op_plugin import Entry, PluginOp, read_derivatives, read_functions
from opgen.errors import OpgenError, suggest
from opgen.expr.syntax import TextError
from opgen.frontend.schema_parser import parse_schema
from opgen.model.schema import Schema
from opgen.terminal import count

_OP_NAME = re.compile(r"\w+(\.\w+)?", re.ASCII)


def import_specs(file: Path, ops: Sequence[str], derivatives_file: Path | None, folder: Path) -> Iterator[str]:
    """Write a draft for each op that has no spec file yet, and say what happened."""
    if file.suffix not in import_aclnn.SUFFIXES:
        return _import_functions(file, ops, derivatives_file, folder)
    if derivatives_file:
        raise OpgenError("--derivatives goes with op_plugin_functions.yaml, and not with a header")
    return import_aclnn.import_kernels(file, ops, folder)


def _import_functions(file: Path, ops: Sequence[str], derivatives_file: Path | None, folder: Path) -> Iterator[str]:
    functions = read_functions(file)
    derivatives = read_derivatives(derivatives_file) if derivatives_file else {}
    for name in ops:
        if name not in functions:
            raise OpgenError(f"{file} has no custom op `{name}`{suggest(name, functions)}")

    existing = drafting.specs_by_stem(folder)
    drafts: list[_Draft] = []
    called: dict[str, str] = {}
    for name in dict.fromkeys(ops or functions):
        stem = name.replace(".", "_")
        if not _OP_NAME.fullmatch(name):
            yield f"skipped {name!r}: that is not an op's name"
        elif stem in existing:
            yield f"skipped {name}: {os.path.relpath(existing[stem])} is already there"
        else:
            draft = _Draft(functions[name], derivatives.get(name), functions)
            existing[stem] = folder / f"{stem}.yaml"
            drafting.write_new(existing[stem], draft.text())
            yield f"wrote {os.path.relpath(existing[stem])}"
            drafts.append(draft)
            called |= dict.fromkeys(draft.calls, name)

    for callee, caller in called.items():
        if callee not in existing:
            yield f"the backward of {caller} calls {callee}, which needs a spec too"
    with_launch = [draft for draft in drafts if draft.forward.aclnn]
    with_backward = [draft for draft in drafts if draft.backward]
    yield f"{count(len(drafts), 'draft')}, {len(with_launch)} with a launch, {len(with_backward)} with a backward"
    if drafts:
        yield "next: `opgen build` names each TODO that is left to fill in"


class _Draft:
    def __init__(self, function: PluginOp, derivative: Entry | None, functions: Mapping[str, PluginOp]) -> None:
        self._schema = function.schema
        self._functions = functions
        self._refusal = ""
        self.forward = Forward()
        self.backward: dict[str, str | list[str]] = {}
        self.calls: list[str] = []
        try:
            schema = parse_schema(function.schema)
        except TextError as error:
            self._refusal = f"TODO first change the schema: {error}"
            return
        self.forward = draft_forward(function, schema)
        if derivative:
            self.backward = draft_backward(derivative, schema, list(self.forward.outputs), self._find_op)

    def text(self) -> str:
        values = {"schema": self._schema, "refusal": self._refusal, "forward": self.forward, "backward": self.backward}
        return drafting.render("import", **values)

    def _find_op(self, name: str) -> Schema | None:
        try:
            schema = parse_schema(self._functions[name].schema)
        except (KeyError, TextError):
            return None
        self.calls.append(name)
        return schema
