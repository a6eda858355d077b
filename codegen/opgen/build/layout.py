"""Where a project's files go: all into the output folder, or the package's into a place of its own."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from opgen.build.ownership import RECORD, FolderRecord, named_in_header, record_source, recorded_project
from opgen.build.tree import Files, Tree
from opgen.project import Project


def trees(project: Project, groups: Sequence[Files]) -> list[Tree]:
    """The output's comes first."""
    former = _former_package(project)
    if project.package_dir is None:
        return [_with_record(project, Tree(project.output, project.output, groups)), *former]
    prefix = project.package.replace(".", "/") + "/"
    inside = [{path: text for path, text in group.items() if path.startswith(prefix)} for group in groups]
    rest = [{path: text for path, text in group.items() if not path.startswith(prefix)} for group in groups]
    output, package = Tree(project.output, project.output, rest), Tree(project.import_root, project.package_dir, inside)
    return [_with_record(project, output), _with_record(project, package), *former]


def _with_record(project: Project, tree: Tree) -> Tree:
    path = (tree.folder / RECORD).relative_to(tree.base).as_posix()
    record = {path: record_source(project, tree.folder, path, tree.files)}
    return Tree(tree.base, tree.folder, [*tree.groups, record])


def _former_package(project: Project) -> list[Tree]:
    """Where the last build put the package, if it has moved since. Nothing is wanted there."""
    recorded = FolderRecord.read(project.output).package_dir
    if recorded is None or (folder := project.root / recorded) == project.package_dir:
        return []
    named = named_in_header(folder / RECORD)
    if not named or recorded_project(folder) != project.root.resolve():
        return []
    depth = len(PurePosixPath(named).parent.parts)
    return [Tree(Path(*folder.parts[:-depth]), folder, [])] if depth else []
