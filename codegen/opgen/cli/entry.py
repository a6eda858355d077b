"""The command line: its options, and the one place where errors become messages and exit codes."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from opgen import terminal
from opgen.ascend import SOCS
from opgen.cli import commands
from opgen.cli.commands import Arguments
from opgen.errors import OpgenError, SpecError
from opgen.runtime.compiler import CompileError
from opgen.sim.settings import DEFAULT_SOC


def _soc(spelling: str) -> str:
    return next((soc for soc in SOCS if soc.lower() == spelling.lower()), spelling)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="opgen",
        description="Generate, test and document fused PyTorch ops for the Ascend NPU, from one YAML spec each.",
        epilog="Exit codes: 0 success; 1 a failed check, test or comparison; 2 bad input or something missing.",
    )
    parser.add_argument("--version", action="store_true", help="show opgen's version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(run: Callable[[Arguments], int], usage: str | None = None) -> argparse.ArgumentParser:
        name, summary = run.__name__.rstrip("_"), run.__doc__
        command = subparsers.add_parser(name, help=summary, description=summary, usage=usage, allow_abbrev=False)
        command.set_defaults(run=run)
        return command

    def add_soc(command: argparse.ArgumentParser, default: str | None = DEFAULT_SOC) -> None:
        help = f"the chip to simulate: {', '.join(SOCS)} ({DEFAULT_SOC})"
        command.add_argument("--soc", metavar="FAMILY", type=_soc, choices=SOCS, default=default, help=help)

    command = add(commands.init)
    command.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", default=Path(), help="default: this one")
    command.add_argument("--package", metavar="NAME", help="the Python package, which may be dotted (fused_ops)")

    command = add(commands.new)
    command.add_argument("name", metavar="NAME", help="the op's name, FOLDER/NAME, or its whole schema")
    command.add_argument("schema", metavar="SCHEMA", nargs="?", help='such as "(Tensor x, float scale=1.0) -> Tensor"')
    command.add_argument("--schema", dest="schema_option", metavar="SCHEMA", help="the same, as an option")
    command.add_argument("--triton", action="store_true", help="also write a Triton kernel that passes the tests")

    command = add(commands.import_)
    command.add_argument(
        "file", metavar="FILE", type=Path, help="aclnn_NAME.h, NAME_def.cpp or op_plugin_functions.yaml"
    )
    command.add_argument("ops", metavar="OP", nargs="*", default=[], help="default: every kernel, or every custom op")
    command.add_argument("--derivatives", metavar="FILE", type=Path, help="derivatives.yaml, for backward formulas")
    command.add_argument("--into", metavar="FOLDER", type=Path, help="where drafts go (the project's specs folder)")

    add(commands.build)
    add(commands.check)
    command = add(commands.list_)
    command.add_argument("--catalogue", action="store_true", help="the ops that ship with opgen, not the project's")

    command = add(
        commands.test,
        "opgen test [OP...] [--device {cpu,sim,npu}] [--soc FAMILY] [--large] [--changed REF] [PYTEST OPTION...]",
    )
    command.add_argument("--device", choices=["cpu", "sim", "npu"], default="cpu", help="where the ops run (cpu)")
    add_soc(command, default=None)
    command.add_argument("--large", action="store_true", help="also run the specs' large cases")
    command.add_argument("--changed", metavar="REF", help="only the ops that differ from a git ref, and their callers")
    command.epilog = (
        "Without OP, every op is tested. --seed N draws other data, and --thorough runs the slow checks on every case. "
        "Other options, such as -k, -n and --junitxml, go to pytest."
    )

    command = add(commands.bench, "opgen bench OP... [--device {cpu,npu}]")
    command.add_argument("ops", metavar="OP", nargs="+", help="an op that has a kernel on that device")
    # `sim` is taken, so that its refusal can say why.
    command.add_argument(
        "--device", metavar="{cpu,npu}", choices=["cpu", "npu", "sim"], default="cpu", help="where the op runs (cpu)"
    )

    command = add(commands.sim, "opgen sim [--soc FAMILY] [--replace] [--trace FILE] -- COMMAND...")
    add_soc(command)
    command.add_argument("--replace", action="store_true", help="make torch_npu.NAME call the generated op")
    command.add_argument("--trace", metavar="FILE", type=Path, help="write one JSON line per launch")
    command.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER, help="the command and its arguments")

    command = add(commands.parity)
    command.add_argument("ops", metavar="OP", nargs="*", help="default: every op")
    add_soc(command)
    command.add_argument("--strict", action="store_true", help="also exit 1 for an op with no case compared")
    help = "a torch.ops namespace that has the other adapters (npu, which is torch_npu's); may be repeated"
    command.add_argument("--against", metavar="NAMESPACE", action="append", default=[], help=help)
    help = "a .so file, a .py file or a module that registers those adapters; may be repeated"
    command.add_argument("--load", metavar="LIBRARY", action="append", default=[], help=help)

    command = add(commands.verify)
    command.add_argument("ops", metavar="OP", nargs="*", help="default: every op")
    help = "an install of CANN or a source tree; may be repeated (the install that the environment names)"
    command.add_argument("--cann", metavar="PATH", type=Path, action="append", default=[], help=help)
    command.add_argument("--strict", action="store_true", help="also exit 1 if a kernel is not found")

    add(commands.schema)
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
    elif rest and arguments.run is not commands.test:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # a build keeps most of what it allocates, so collecting often only costs time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except SpecError as error:
        commands.report(error.diagnostics, commands.project_or_catalogue())
        errors = [diagnostic for diagnostic in error.diagnostics if diagnostic.severity == "error"]
        print(f"{terminal.count(len(errors), 'error')}; nothing was written", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        return 141
    except (OpgenError, CompileError) as error:
        terminal.print_error(str(error))
    except OSError as error:
        terminal.print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    return 2
