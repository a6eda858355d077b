"""All the specs of a project, and what must hold between them."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from opgen.errors import Diagnostic, SpecError
from opgen.expr.tree import walk
from opgen.folders import spec_files
from opgen.frontend import document
from opgen.frontend.document import SpecFile
from opgen.frontend.drafts import fill_marks
from opgen.frontend.kernel_calls import NULL
from opgen.frontend.keys import NOT_INHERITED, VERSION
from opgen.frontend.names import allow_depth
from opgen.frontend.reader import OpReader
from opgen.frontend.report import Report, unknown
from opgen.frontend.signature import read_signature
from opgen.frontend.structure import Tree, conform
from opgen.model.catalogue import Catalogue, KernelUse
from opgen.model.launch import AclnnStep, PythonStep
from opgen.model.op import Op
from opgen.model.readback import readback_warnings
from opgen.model.schema import Schema


@dataclass
class _Spec:
    file: SpecFile
    tree: Tree
    schema: Schema
    report: Report
    # None unless it is a draft.
    untyped: frozenset[str] | None
    parents: list["_Spec"] = field(default_factory=list)
    # The hand-written files that it names.
    sources: set[Path] = field(default_factory=set)

    @property
    def files(self) -> list[Path]:
        return [*(spec.file.path for spec in (self, *self.parents)), *sorted(self.sources)]


def load_catalogue(
    folder: Path, root: Path, known: Mapping[str, Op] | None = None, *, drafts: bool = False
) -> Catalogue:
    """Raises a `SpecError` that has every mistake. Its paths are relative to `root`.

    An op that is `known` under its present fingerprint is not read again. With `drafts`, a `TODO` mark is no mistake.
    """
    loader = _Loader(known or {}, drafts)
    for path in spec_files(folder):
        loader.add(path, os.path.relpath(path, root))
    return loader.finish()


class _Loader:
    def __init__(self, known: Mapping[str, Op], takes_drafts: bool) -> None:
        self._known, self._takes_drafts = known, takes_drafts
        self._reusable: dict[str, Op] = {}
        self._specs: dict[str, _Spec] = {}
        self._by_stem: dict[str, _Spec] = {}
        self._diagnostics: list[Diagnostic] = []
        # The ops whose specs are too broken to read. What names one is not blamed for that.
        self._unreadable: set[str] = set()

    def add(self, path: Path, name: str) -> None:
        report, text = Report(), ""
        try:
            file = document.read_file(path, name)
            written = document.parse(file)
            untyped = fill_marks(written) if self._takes_drafts else None
            text, tree = file.text, conform(written, report)
            schema = read_signature(tree["op"], report) if "op" in tree and _has_known_version(tree, report) else None
        except SpecError as error:
            schema, report.diagnostics = None, error.diagnostics
        if schema is None:
            self._diagnostics += report.diagnostics
            self._unreadable.update(re.findall(r"([\w.]+)\s*\(", text[: 1 << 16]))
            return
        spec = _Spec(file, tree, schema, report, untyped)
        # File names carry the stem, and some file systems ignore case.
        first = self._by_stem.setdefault(schema.full_name.replace(".", "_").lower(), spec)
        if first is spec:
            self._specs[schema.full_name] = spec
            return
        clash = (
            "is also defined"
            if first.schema.full_name == schema.full_name
            else f"would share its files with `{first.schema.full_name}`"
        )
        report.error(tree["op"], f"the op `{schema.full_name}` {clash} in {first.file.name}")
        self._diagnostics += report.diagnostics

    def finish(self) -> Catalogue:
        callees: dict[str, list[Schema]] = defaultdict(list, {name.partition(".")[0]: [] for name in self._unreadable})
        for _, spec in sorted(self._specs.items()):
            callees[spec.schema.name].append(spec.schema)
        ops = {}
        for name, spec in sorted(self._specs.items()):
            if (tree := self._inherited(spec)) and (op := self._read(spec, tree, callees)):
                ops[name] = op
        diagnostics = [*self._diagnostics, *self._reported(), *_signature_clashes(ops)]
        if any(diagnostic.severity == "error" for diagnostic in diagnostics):
            raise SpecError(diagnostics)
        assert len(ops) == len(self._specs), "a spec failed without a message"
        drafts: dict[str, frozenset[str]] = {}
        for name, spec in self._specs.items():
            if untyped := [each.untyped for each in (spec, *spec.parents) if each.untyped is not None]:
                drafts[name] = frozenset().union(*untyped)
        uses = list(dict.fromkeys(_kernel_uses(ops)))
        sources = sorted({source for spec in self._specs.values() for source in spec.sources})
        files = {name: spec.files for name, spec in self._specs.items()}
        return Catalogue(ops, sorted(set(diagnostics)), sources, self._reusable, drafts, uses, files)

    def _read(self, spec: _Spec, tree: Tree, callees: Mapping[str, Sequence[Schema]]) -> Op | None:
        fingerprint = _fingerprint(spec, callees)
        if fingerprint in self._known:
            allow_depth(len([node for let in self._known[fingerprint].lets.values() for node in walk(let.root)]))
            return self._reusable.setdefault(fingerprint, self._known[fingerprint])
        reader = OpReader(tree, spec.schema, spec.report)
        op = reader.read(dict(callees))
        spec.sources = reader.sources
        if op is None:
            return None
        warnings = list(readback_warnings(op))
        self._diagnostics += warnings
        if copied := _copied_files(op):
            return replace(op, fingerprint=_hash(fingerprint, copied))
        op = replace(op, fingerprint=fingerprint)
        if not warnings and not spec.report.diagnostics:
            self._reusable[fingerprint] = op
        return op

    def _inherited(self, spec: _Spec) -> Tree | None:
        tree, heir = dict(spec.tree), spec
        while like := heir.tree.get("like"):
            parent = self._specs.get(like.strip())
            if parent is None or parent in (spec, *spec.parents):
                if parent:
                    spec.report.error(spec.tree["like"], "`like` goes round in a circle from here")
                elif heir is spec and like.strip() not in self._unreadable:
                    spec.report.add(unknown("op", like, sorted(self._specs.keys() - {spec.schema.full_name})))
                return None
            spec.parents.append(heir := parent)
            tree |= {key: value for key, value in parent.tree.items() if key not in (*tree, *NOT_INHERITED)}
        if "inputs" not in tree or "golden" not in tree:
            spec.report.error(heir.tree["like"], "expected an op's name")
            return None
        return tree

    def _reported(self) -> Iterator[Diagnostic]:
        """A mistake in an inherited key is the heir's only if the op that has the key is free of it."""
        own = {d for spec in self._specs.values() for d in spec.report.diagnostics if d.file == spec.file.name}
        yield from own
        for name, spec in self._specs.items():
            for diagnostic in set(spec.report.diagnostics) - own:
                yield replace(diagnostic, message=f"{diagnostic.message} (as `{name}` in {spec.file.name} inherits it)")


def _has_known_version(tree: Tree, report: Report) -> bool:
    version = tree.get("version")
    if version is None or version.strip() == str(VERSION):
        return True
    report.diagnostics.clear()
    report.error(
        version, f"this opgen reads format version {VERSION}, not `{version}`; a later one needs a newer opgen"
    )
    return False


def _fingerprint(spec: _Spec, callees: Mapping[str, Sequence[Schema]]) -> str:
    """Of all that an op is read from, hand-written kernels aside."""
    words = {word for written in (spec, *spec.parents) for word in re.findall(r"\w+", written.file.text)}
    return _hash(
        [(written.file.name, written.file.text) for written in (spec, *spec.parents)],
        [str(schema) for word in sorted(words) for schema in callees.get(word, ())],
    )


def _copied_files(op: Op) -> list[object]:
    functions = (op.cpu, *(launch.function for launch in op.launches))
    modules = (step.module for step in op.launch_steps if isinstance(step, PythonStep))
    return [source.files for source in (*functions, *modules) if source and source.files]


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _kernel_uses(ops: Mapping[str, Op]) -> Iterator[KernelUse]:
    for name, op in ops.items():
        for kernel in op.kernels:
            yield KernelUse(name, kernel.name, kernel.signature if isinstance(kernel, AclnnStep) else None)


def _signature_clashes(ops: Mapping[str, Op]) -> Iterator[Diagnostic]:
    """C has one signature for a name. A null pointer fits every pointer."""
    seen: dict[str, dict[tuple[str, ...], AclnnStep]] = defaultdict(dict)
    for kernel in (kernel for op in ops.values() for kernel in op.kernels if isinstance(kernel, AclnnStep)):
        for other in seen[kernel.name].values():
            if difference := _difference(kernel.signature, other.signature):
                there = f"{other.place.file}:{other.place.line}"
                yield kernel.place.error(f"`{kernel.name}` has one C signature, but {difference} at {there}")
                break
        else:
            seen[kernel.name].setdefault(kernel.signature, kernel)


def _difference(here: tuple[str, ...], there: tuple[str, ...]) -> str | None:
    if len(here) != len(there):
        return f"it is passed {len(here)} arguments here and {len(there)}"
    for index, pair in enumerate(zip(here, there, strict=True)):
        if pair[0] != pair[1] and not (NULL in pair and all(type.endswith("*") for type in pair)):
            return f"argument {index} is `{pair[0]}` here and `{pair[1]}`"
    return None
