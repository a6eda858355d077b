import argparse
import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks import calls, compilation, generation, importing, interpreter, verdicts
from benchmarks.measure import Result, Workspace
from opgen.runtime.store import usable_cores
from opgen.terminal import print_table

ROWS = generation.ROWS | compilation.ROWS | verdicts.ROWS | importing.ROWS | calls.ROWS | interpreter.ROWS


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure opgen beside its peers. Exits 1 if a figure misses its target.",
        epilog="rows:\n" + "\n".join(f"  {name:22}{measure.__doc__}" for name, measure in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", metavar="ROW", nargs="*", help="a row, or the start of several rows' names (all)")
    parser.add_argument("--repeat", type=int, default=3, help="runs of which a short figure is the median (3)")
    arguments = parser.parse_args()
    for prefix in arguments.rows:
        if not any(name.startswith(prefix) for name in ROWS):
            parser.error(f"no row starts with {prefix!r}")
    if arguments.repeat < 1:
        parser.error("--repeat must be 1 or more")

    print(
        f"{platform.machine()}, {usable_cores()} cores, load {os.getloadavg()[0]:.1f},",
        f"Python {platform.python_version()}, torch {version('torch')}, torch_npu {version('torch_npu')}",
    )
    results: list[Result] = []
    with tempfile.TemporaryDirectory(prefix="opgen-benchmarks-") as scratch:
        workspace = Workspace(Path(scratch), arguments.repeat)
        for name, measure in ROWS.items():
            if name.startswith(tuple(arguments.rows or [""])):
                print(f"measuring {name} ...", file=sys.stderr)
                results += measure(workspace)
    print_table(Result.HEADING, [result.cells() for result in results])
    return 0 if all(result.met for result in results) else 1


sys.exit(main())
