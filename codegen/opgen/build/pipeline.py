"""`opgen build` and `opgen check`: one function from specs to files, with two endings."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.build import layout, tree
from opgen.build.outside import outside_templates, without_outside_text
from opgen.build.ownership import refuse_shared_folders
from opgen.emit.package import Package
from opgen.errors import Diagnostic, OpgenError, SpecError
from opgen.folders import spec_files
from opgen.project import Project
from opgen.project.cache import Cache, changed_since, file_digests, generator_digest
from opgen.runtime.store import digest


@dataclass(frozen=True)
class Generated:
    """What a project's specs give. A group is the files of one op name, or those of the package."""

    ops: Sequence[str]
    warnings: Sequence[Diagnostic]
    groups: Sequence[tree.Files]
    # The hand-written files that the specs name.
    sources: Sequence[Path]


def build(project: Project) -> tuple[Generated, list[tree.Difference]]:
    """Bring the output folder in line with the specs. Also returns how it differed."""
    refuse_shared_folders(project)
    output = generate(project, remember=True)
    return output, tree.write(layout.trees(project, output.groups))


def check(project: Project) -> tuple[Generated, list[tree.Difference]]:
    """How the output folder differs from what the specs give. Writes nothing, not even to the cache."""
    refuse_shared_folders(project)
    try:
        output = generate(project, remember=False)
    except SpecError as error:
        raise SpecError(without_outside_text(project, error.diagnostics)) from None
    except OpgenError:
        if templates := outside_templates(project):
            name = project.show(templates[0])
            raise OpgenError(f"{name} lies outside the project, so only `opgen build` shows the error") from None
        raise
    output = replace(output, warnings=without_outside_text(project, output.warnings))
    return output, tree.compare(layout.trees(project, output.groups))


def generate(project: Project, *, remember: bool) -> Generated:
    cache = Cache(generator_digest(project.templates), writable=remember)
    key = _specs_digest(project)
    return _recall(project, cache, key) or _generate_afresh(project, cache, key, remember)


def _specs_digest(project: Project) -> str:
    specs = file_digests(spec_files(project.specs), project.root)
    return digest(Package.of(project).key, json.dumps([project.specs.is_dir(), specs]))


def _recall(project: Project, cache: Cache, key: str) -> Generated | None:
    """The output of an earlier build of the same specs and sources, found without loading a spec."""
    record = cache.get(key)
    if not record or record["sources"] != file_digests(map(project.root.joinpath, record["sources"]), project.root):
        return None
    groups = [cache.get(group) for group in record["groups"]]
    if None in groups:
        return None
    return Generated(record["ops"], record["warnings"], groups, [project.root / path for path in record["sources"]])


def _generate_afresh(project: Project, cache: Cache, key: str, remember: bool) -> Generated:
    started = time.time_ns()
    catalogue = project.load(remember=remember)
    # Imported late, so that neither a cached build nor a bad spec waits for the emitters.
    from opgen.build.generate import Generator
    from opgen.emit.render import unused_overrides

    sources = file_digests(catalogue.sources, project.root)
    # A file saved while it was being loaded would be remembered under its old content.
    unchanged = key == _specs_digest(project) and not changed_since(started, catalogue.sources)
    groups, about_cases = Generator(project, catalogue, cache).groups()
    warnings = [*catalogue.warnings, *about_cases, *unused_overrides(project)]
    output = Generated(list(catalogue.ops), warnings, list(groups.values()), catalogue.sources)
    _refuse_clashes(output.groups)
    if unchanged:
        cache.put(key, {"ops": output.ops, "warnings": output.warnings, "sources": sources, "groups": list(groups)})
    cache.trim()
    return output


def _refuse_clashes(groups: Sequence[tree.Files]) -> None:
    seen: dict[str, str] = {}
    for group in groups:
        for path, text in group.items():
            if seen.setdefault(path, text) != text:
                raise OpgenError(f"two ops would write different files to {path}; rename one of them")
