"""`opgen test --changed`: the ops whose tests may end otherwise than at a git commit."""

import tomllib
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

import yaml

from opgen.build.git import WorkingTree
from opgen.build.pipeline import generate
from opgen.emit.package import Package
from opgen.folders import is_spec
from opgen.model.callees import names_called
from opgen.model.op import Op
from opgen.project import Project, read_table


def changed_ops(project: Project, git: WorkingTree) -> list[str]:
    """Those that changed, and those that call them. The output must be built."""
    catalogue = project.load()
    if _settings_changed(project, git) or any(map(git.changed_under, _shared(project, git))):
        return list(catalogue.ops)
    generated = _generated_files(project, catalogue.ops, git)
    changed = {
        name
        for name, op in catalogue.ops.items()
        if any(map(git.differs, [*catalogue.files[name], *generated[name]])) or _unread_code_changed(op, project, git)
    }
    removed = set(_former_names(project, git)) - {op.schema.name for op in catalogue.ops.values()}
    return _with_callers(changed, removed, catalogue.ops)


def _settings_changed(project: Project, git: WorkingTree) -> bool:
    pyproject = (project.root / "pyproject.toml").resolve()
    try:
        former = tomllib.loads(git.old_bytes(pyproject).decode("utf-8-sig"))["tool"]["opgen"]
    except (ValueError, KeyError, TypeError):
        return True
    return bool(former != read_table(pyproject))


def _shared(project: Project, git: WorkingTree) -> Iterator[Path]:
    """What every op's tests depend on."""
    if project.templates:
        yield project.templates
    for shared in (project.package_folder / "_runtime", project.output / "tests/conftest.py"):
        if git.has(shared):
            yield shared


def _generated_files(project: Project, ops: Mapping[str, Op], git: WorkingTree) -> dict[str, list[Path]]:
    """By op. A folder of which the commit has nothing is one that the project does not commit."""
    has_package, has_output = git.has(project.package_folder), git.has(project.output / "tests")
    in_package = f"{Package.of(project).folder}/"
    group_with = {path: group for group in generate(project, remember=True).groups for path in group}
    files: dict[str, list[Path]] = {name: [] for name in ops}
    for name, op in ops.items():
        for path in group_with[f"tests/test_{op.stem}.py"]:
            if path.startswith(in_package) and has_package:
                files[name].append(project.import_root / path)
            elif not path.startswith(in_package) and has_output:
                files[name].append(project.output / path)
    return files


def _unread_code_changed(op: Op, project: Project, git: WorkingTree) -> bool:
    """A launcher's `module` may be any Python file, and a hand-written kernel may use any header or library."""
    if names_called(op) is None:
        for path in git.changed:
            if path.suffix == ".py" and not any(
                path.is_relative_to(each.resolve()) for each in project.written_folders
            ):
                return True
    if op.cpu or any(launch.function for launch in op.launches):
        return any(git.changed_under(project.root / each) for each in (*project.include_dirs, *project.library_dirs))
    return False


def _former_names(project: Project, git: WorkingTree) -> Iterator[str]:
    """Of the ops that the changed specs had. A golden may still call one that is gone."""
    for path in filter(is_spec, git.changed_under(project.specs)):
        with suppress(yaml.YAMLError, KeyError, TypeError, AttributeError):
            schema = yaml.load(git.old_bytes(path), yaml.BaseLoader)["op"]
            yield schema.partition("(")[0].partition(".")[0].strip()


def _with_callers(changed: Set[str], removed: Set[str], ops: Mapping[str, Op]) -> list[str]:
    calls = {name: names_called(op) for name, op in ops.items()}
    found = set(changed)
    while affected := removed | {ops[name].schema.name for name in found}:
        callers = {name for name, called in calls.items() if called is None or not called.isdisjoint(affected)}
        if callers <= found:
            break
        found |= callers
    return [name for name in ops if name in found]
