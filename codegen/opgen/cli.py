"""The commands. Each imports what it needs when it runs, so that all of them start quickly."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from opgen import terminal
from opgen.errors import Diagnostic, OpgenError, SpecError
from opgen.project import NoProjectError, Project, find_project
from opgen.requirements import require
from opgen.runtime.compiler import CompileError
from opgen.terminal import count

Arguments = argparse.Namespace

_DEFAULT_SOC = "Ascend910B"
_MAX_DIFF_LINES = 200


def build(arguments: Arguments) -> int:
    """write generated/ from the specs"""
    print(_build(find_project(Path.cwd())))
    return 0


def check(arguments: Arguments) -> int:
    """exit 1 unless generated/ is what the specs give; writes nothing"""
    from opgen.build import check

    project = find_project(Path.cwd())
    output, differences = check(project)
    _report(output.warnings, project)
    for difference in differences:
        name = os.path.relpath(project.output / difference.path)
        print(terminal.paint(f"{name}: {difference.state.value}", "bold", sys.stdout))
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
    from opgen.testing import runner

    ops = list(takewhile(lambda word: not word.startswith("-"), arguments.rest))
    options = [word for word in arguments.rest[len(ops) :] if word != "--"]
    return runner.run(project, ops, arguments.device, arguments.soc or _DEFAULT_SOC, arguments.large, options)


def sim(arguments: Arguments) -> int:
    """run a command with a simulated NPU, and return its exit code"""
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise OpgenError("name a command to run, as in `opgen sim -- python model.py`")
    require("sim", "torch", "numpy", "torch_npu")
    try:
        project = find_project(Path.cwd())
    except NoProjectError:
        project = None
    else:
        _build(project)
    from opgen.sim import launcher

    return launcher.run(project, command, arguments.soc, arguments.replace, arguments.trace)


def parity(arguments: Arguments) -> int:
    """compare each op's launches with those of torch_npu's op of that name, on the simulator"""
    project = find_project(Path.cwd())
    require("parity", "torch", "numpy", "torch_npu")
    print(_build(project), file=sys.stderr)
    from opgen.sim import parity

    return parity.run(project, arguments.ops, arguments.soc)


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

    path = new_spec(find_project(Path.cwd()), arguments.name, arguments.schema or arguments.schema_option)
    print(f"wrote {os.path.relpath(path)}\nnext: edit it, then `opgen build` and `opgen test`")
    return 0


def import_(arguments: Arguments) -> int:
    """draft specs from op-plugin's op_plugin_functions.yaml"""
    from opgen.authoring.importer import import_specs

    folder = arguments.into or find_project(Path.cwd()).specs
    print(*import_specs(arguments.file, arguments.ops, arguments.derivatives, folder), sep="\n")
    return 0


def list_(arguments: Arguments) -> int:
    """show the ops with their chips, dtypes, launch and backward"""
    from opgen.authoring import listing

    terminal.print_table(listing.HEADING, [listing.row(op) for op in find_project(Path.cwd()).load().ops.values()])
    return 0


def schema(arguments: Arguments) -> int:
    """print a JSON Schema of the spec format, for editors"""
    import json

    from opgen.authoring.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))
    return 0


def _build(project: Project) -> str:
    """Build, report what needs the user's eye, and return a summary."""
    from opgen.build import build
    from opgen.emit.tree import State

    output, differences = build(project)
    _report(output.warnings, project)
    for copy in (project.output / d.path for d in differences if d.state is State.COPY):
        print(f"warning: {os.path.relpath(copy)} is a copy of a generated file; delete or move it", file=sys.stderr)
    written = sum(d.state in (State.MISSING, State.DIFFERENT) for d in differences)
    deleted = sum(d.state is State.STALE for d in differences)
    changes = [
        f"{count(number, 'file')} {verb}" for number, verb in ((written, "written"), (deleted, "deleted")) if number
    ]
    return f"{os.path.relpath(project.output)}: {count(len(output.ops), 'op')}, {', '.join(changes) or 'up to date'}"


def _report(diagnostics: Sequence[Diagnostic], project: Project) -> None:
    for diagnostic in diagnostics:
        # Relative to where the user stands, so that a terminal or an editor can open it.
        file = os.path.relpath(project.root / diagnostic.file)
        terminal.print_diagnostic(replace(diagnostic, file=file))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="opgen",
        description="Generate, test and document fused PyTorch ops for the Ascend NPU, from one YAML spec each.",
        epilog="Exit codes: 0 success; 1 a failed check, test or comparison; 2 bad input or something missing.",
    )
    parser.add_argument("--version", action="store_true", help="show opgen's version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(run: Callable[[Arguments], int], usage: str | None = None) -> argparse.ArgumentParser:
        name, summary = run.__name__.rstrip("_"), run.__doc__
        command = commands.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False)
        command.set_defaults(run=run)
        return command

    def add_soc(command: argparse.ArgumentParser, default: str | None = _DEFAULT_SOC) -> None:
        command.add_argument("--soc", metavar="FAMILY", default=default, help=f"chip to simulate ({_DEFAULT_SOC})")

    command = add(init)
    command.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", default=Path(), help="default: this one")
    command.add_argument("--package", metavar="NAME", help="the Python package and torch.ops namespace (fused_ops)")

    command = add(new)
    command.add_argument("name", metavar="NAME", help="the op's name, FOLDER/NAME, or its whole schema")
    command.add_argument("schema", metavar="SCHEMA", nargs="?", help='such as "(Tensor x, float scale=1.0) -> Tensor"')
    command.add_argument("--schema", dest="schema_option", metavar="SCHEMA", help="the same, as an option")

    command = add(import_)
    command.add_argument("file", metavar="FILE", type=Path, help="op_plugin_functions.yaml")
    command.add_argument("ops", metavar="OP", nargs="*", default=[], help="default: every custom op")
    command.add_argument("--derivatives", metavar="FILE", type=Path, help="derivatives.yaml, for backward formulas")
    command.add_argument("--into", metavar="FOLDER", type=Path, help="where drafts go (the project's specs folder)")

    add(build)
    add(check)
    add(list_)

    command = add(test, "opgen test [OP...] [--device {cpu,sim,npu}] [--soc FAMILY] [--large] [PYTEST OPTION...]")
    command.add_argument("--device", choices=["cpu", "sim", "npu"], default="cpu", help="where the ops run (cpu)")
    add_soc(command, default=None)
    command.add_argument("--large", action="store_true", help="also run the specs' large cases")
    command.epilog = "Without OP, every op is tested. Other options, such as -k, -n and --junitxml, go to pytest."

    command = add(sim, "opgen sim [--soc FAMILY] [--replace] [--trace FILE] -- COMMAND...")
    add_soc(command)
    command.add_argument("--replace", action="store_true", help="make torch_npu.NAME call the generated op")
    command.add_argument("--trace", metavar="FILE", type=Path, help="write one JSON line per launch")
    command.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="the command and its arguments")

    command = add(parity)
    command.add_argument("ops", metavar="OP", nargs="*", help="default: every op")
    add_soc(command)

    add(schema)
    return parser


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print(f"opgen {version('opgen')}")
        return 0
    if "run" not in arguments:
        parser.print_help(sys.stderr)
        return 2
    if "ops" in arguments and not any(word.startswith("-") for word in rest):
        arguments.ops += rest  # argparse stops collecting them at the first option
    elif rest and arguments.run is not test:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except SpecError as error:
        _report(error.diagnostics, find_project(Path.cwd()))
        errors = sum(diagnostic.severity == "error" for diagnostic in error.diagnostics)
        print(f"{count(errors, 'error')}; nothing was written", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 141
    except (OpgenError, CompileError, OSError) as error:
        terminal.print_error(str(error))
    except KeyboardInterrupt:
        return 130
    return 2
