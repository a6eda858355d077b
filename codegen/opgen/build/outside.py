"""Keeps `opgen check` from showing a file that lies outside the project, whoever wrote the specs."""

from collections.abc import Iterable
from pathlib import Path

from opgen.errors import Diagnostic
from opgen.folders import files_under, spec_files
from opgen.project import Project


def lies_outside(project: Project, path: Path) -> bool:
    return not path.resolve().is_relative_to(project.root.resolve())


def outside_templates(project: Project) -> list[Path]:
    if not project.templates:
        return []
    # Hidden files too, since a template can include any.
    links = (path for path in project.templates.rglob("*") if path.is_symlink())
    return sorted({path for path in (*files_under(project.templates), *links) if lies_outside(project, path)})


def outside_inputs(project: Project, sources: Iterable[Path]) -> list[Path]:
    """The specs, hand-written sources and templates whose text may be in the output."""
    files = [path for path in (*spec_files(project.specs), *sources) if path.is_file()]
    return [*(path for path in files if lies_outside(project, path)), *outside_templates(project)]


def without_outside_text(project: Project, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    kept = []
    for diagnostic in diagnostics:
        if lies_outside(project, project.root / diagnostic.file):
            message = "this file lies outside the project, so only `opgen build` shows what is wrong with it"
            diagnostic = Diagnostic(diagnostic.file, 1, 1, message, severity=diagnostic.severity)
        kept.append(diagnostic)
    return list(dict.fromkeys(kept))
