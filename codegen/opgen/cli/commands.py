"""The commands. Each imports what it needs when it runs, so that all of them start quickly."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opgen import terminal
from opgen.cli.requirements import require
from opgen.errors import Diagnostic, OpgenError
from opgen.project import NoProjectError, Project, find_project, shipped_project
from opgen.sim.settings import DEFAULT_SOC
from opgen.terminal import count

Arguments = argparse.Namespace

_MAX_DIFF_LINES = 200


def build(arguments: Arguments) -> int:
    """write generated/ from the specs"""
    print(_build(find_project(Path.cwd())))
    return 0


def check(arguments: Arguments) -> int:
    """exit 1 unless generated/ is what the specs give; writes nothing"""
    from opgen.build import check
    from opgen.build.outside import lies_outside, outside_inputs

    project = find_project(Path.cwd())
    output, differences = check(project)
    report(output.warnings, project)
    outside = outside_inputs(project, output.sources)
    for path in outside:
        print(f"{os.path.relpath(path)} lies outside the project, so no diff is shown")
    for difference in differences:
        name = os.path.relpath(difference.file)
        print(terminal.paint(f"{name}: {difference.state.value}", "bold", sys.stdout))
        if outside or lies_outside(project, difference.file):
            continue
        lines = list(difference.diff(name))
        terminal.print_diff(lines[:_MAX_DIFF_LINES])
        if len(lines) > _MAX_DIFF_LINES:
            print(f"... and {count(len(lines) - _MAX_DIFF_LINES, 'more line')}")
    folder = os.path.relpath(project.output)
    if differences:
        print(f"{folder} is out of sync in {count(len(differences), 'file')}; run `opgen build`")
        return 1
    print(f"{folder} is in sync with {count(len(output.ops), 'op')}")
    return 0


def test(arguments: Arguments) -> int:
    """build, compile and run the generated tests"""
    if arguments.soc and arguments.device != "sim":
        raise OpgenError("--soc chooses the simulator's chip; add --device sim")
    project = find_project(Path.cwd())
    require("test", "torch", "numpy", "pytest", *([] if arguments.device == "cpu" else ["torch_npu"]))
    print(_build(project), file=sys.stderr)
    from opgen.cli import runner

    return runner.run(
        project, arguments.rest, arguments.device, arguments.soc or DEFAULT_SOC, arguments.large, arguments.changed
    )


def bench(arguments: Arguments) -> int:
    """time an op's kernel beside its unfused golden"""
    from opgen.cli import bench

    bench.refuse_the_simulator(arguments.device)
    project = find_project(Path.cwd())
    require("bench", "torch", "numpy", *(["torch_npu"] if arguments.device == "npu" else []))
    print(_build(project), file=sys.stderr)
    return bench.run(project, arguments.ops, arguments.device)


def sim(arguments: Arguments) -> int:
    """run a command with a simulated NPU, and return its exit code"""
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise OpgenError("name a command to run, as in `opgen sim -- python model.py`")
    require("sim", "torch", "numpy", "torch_npu")
    project = project_or_catalogue()
    # The catalogue's kernels need no package.
    has_package = arguments.replace or project != shipped_project()
    if has_package:
        _build(project)
    from opgen.sim import launcher

    return launcher.run(project if has_package else None, command, arguments.soc, arguments.replace, arguments.trace)


def parity(arguments: Arguments) -> int:
    """compare each op's launches with those of torch_npu's op or your own adapter, on the simulator"""
    # Without names, a run in the wrong folder must not pass on the catalogue.
    project = project_or_catalogue() if arguments.ops else find_project(Path.cwd())
    if project == shipped_project():
        print(f"there is no project here, so the specs are opgen's own, in {project.specs}", file=sys.stderr)
    require("parity", "torch", "numpy", "torch_npu")
    print(_build(project), file=sys.stderr)
    from opgen.parity import command

    return command.run(
        project, arguments.ops, arguments.soc, strict=arguments.strict, against=arguments.against, load=arguments.load
    )


def verify(arguments: Arguments) -> int:
    """check each aclnn launch against CANN's headers and op definitions"""
    from opgen.verify import command

    return command.run(find_project(Path.cwd()), arguments.ops, arguments.cann, strict=arguments.strict)


def init(arguments: Arguments) -> int:
    """start a project in a folder; overwrites nothing"""
    from opgen.authoring.init import init_project

    for change in init_project(arguments.folder, arguments.package):
        print(change)
    print("next: `opgen new NAME`, then `opgen build`")
    return 0


def new(arguments: Arguments) -> int:
    """write a short spec that builds as it stands"""
    from opgen.authoring.new import new_spec

    schema = arguments.schema or arguments.schema_option
    for path in new_spec(find_project(Path.cwd()), arguments.name, schema, triton=arguments.triton):
        print(f"wrote {os.path.relpath(path)}")
    if arguments.triton:
        print("next: edit them, then `opgen test --device sim`")
    else:
        print("next: edit it, then `opgen build` and `opgen test`")
    return 0


def import_(arguments: Arguments) -> int:
    """draft specs from an aclnn header, or from op-plugin's op_plugin_functions.yaml"""
    from opgen.authoring.importer import import_specs

    folder = arguments.into or find_project(Path.cwd()).specs
    for line in import_specs(arguments.file, arguments.ops, arguments.derivatives, folder):
        print(line)
    return 0


def list_(arguments: Arguments) -> int:
    """show the ops with their chips, dtypes, launch and backward"""
    from opgen.authoring import listing

    project = shipped_project() if arguments.catalogue else find_project(Path.cwd())
    terminal.print_table(listing.HEADING, [listing.row(op) for op in project.load().ops.values()])
    return 0


def schema(arguments: Arguments) -> int:
    """print a JSON Schema of the spec format, for editors"""
    import json

    from opgen.authoring.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))
    return 0


def project_or_catalogue() -> Project:
    try:
        return find_project(Path.cwd())
    except NoProjectError:
        return shipped_project()


def _build(project: Project) -> str:
    """Build, report what needs the user's eye, and return a summary."""
    from opgen.build import build
    from opgen.build.tree import State

    output, differences = build(project)
    report(output.warnings, project)
    for copy in (d.file for d in differences if d.state is State.COPY):
        print(f"warning: {os.path.relpath(copy)} is a copy of a generated file; delete or move it", file=sys.stderr)
    states = Counter(difference.state for difference in differences)
    written, deleted = states[State.MISSING] + states[State.DIFFERENT], states[State.STALE]
    changes = [
        f"{count(number, 'file')} {verb}" for number, verb in ((written, "written"), (deleted, "deleted")) if number
    ]
    return f"{os.path.relpath(project.output)}: {count(len(output.ops), 'op')}, {', '.join(changes) or 'up to date'}"


def report(diagnostics: Sequence[Diagnostic], project: Project) -> None:
    for diagnostic in diagnostics:
        # Relative to where the user stands, so that a terminal or an editor can open it.
        file = os.path.relpath(project.root / diagnostic.file)
        terminal.print_diagnostic(replace(diagnostic, file=file))
