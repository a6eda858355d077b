"""The table per op that ends a run. It is made from the reports alone, so it works under pytest-xdist too."""

from collections import Counter, defaultdict
from collections.abc import Generator

import pytest

from opgen.terminal import count

# The names of the properties that a test leaves in its report, and in `--junitxml`.
OP = "op"
UNABLE_TO_FAIL = "unable to fail"
NOT_ON_CHIP = "not on chip"
NO_LAUNCH = "no launch"
NOT_CAPTURED = "not captured"
SERVED_BY = "served by"
CAVEAT = "caveat"

# A test that passes with one of these properties is counted under it.
_NOTES = (UNABLE_TO_FAIL, NOT_ON_CHIP, NO_LAUNCH, NOT_CAPTURED)
_COLUMNS = ("passed", "failed", "skipped", *_NOTES)
_LISTED_PER_OP = 3


class Summary:
    def __init__(self, title: str) -> None:
        self._title = title
        self._caveats: set[str] = set()
        # By op: how many cases each launch served.
        self._served: dict[str, Counter[str]] = defaultdict(Counter)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._seconds: dict[str, float] = defaultdict(float)
        # By op: the tests that were skipped, are unable to fail or could not be captured, with the reasons.
        self._remarks: dict[tuple[str, str], list[str]] = defaultdict(list)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        properties = {name: str(value) for name, value in report.user_properties}
        if (op := properties.get(OP)) is None:
            return
        self._seconds[op] += report.duration
        if report.when != "call" and report.passed:
            return
        column = next((name for name in _NOTES if name in properties), report.outcome)
        self._counts[op][column] += 1
        self._caveats.update(str(text) for name, text in report.user_properties if name == CAVEAT)
        if SERVED_BY in properties and not report.skipped:
            self._served[op][properties[SERVED_BY]] += 1
        test = report.nodeid.rpartition("::")[2]
        if column == NOT_CAPTURED:
            self._remarks[op, column].append(properties[column])
        elif column == UNABLE_TO_FAIL:
            self._remarks[op, column].append(f"{test}: {properties[column]}")
        elif isinstance(report.longrepr, tuple):
            self._remarks[op, column].append(f"{test}: {report.longrepr[2].removeprefix('Skipped: ')}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        if not self._counts:
            return
        terminalreporter.section(self._title)
        for (op, column), remarks in sorted(self._remarks.items()):
            distinct = sorted(set(remarks))
            shown = distinct[: None if terminalreporter.verbosity > 0 else _LISTED_PER_OP]
            terminalreporter.line(f"{op}: {count(len(remarks), 'case')} {column}", yellow=True)
            if len(shown) < len(distinct):
                shown.append(f"and {len(distinct) - len(shown)} more; -vv lists them")
            for remark in shown:
                terminalreporter.line(f"  {remark}")
        if self._remarks:
            terminalreporter.line("")

        columns = [c for c in _COLUMNS if c in ("passed", "failed") or any(row[c] for row in self._counts.values())]
        width = max(map(len, self._counts))
        heading = "  ".join(["op".ljust(width), *columns, "seconds"])
        terminalreporter.line(f"{heading}  cases {SERVED_BY}" if self._served else heading, bold=True)
        for op, row in sorted(self._counts.items()):
            cells = [str(row[column]).rjust(len(column)) for column in columns]
            served = ", ".join(f"{launch}: {cases}" for launch, cases in sorted(self._served[op].items()))
            line = "  ".join([op.ljust(width), *cells, f"{self._seconds[op]:7.1f}", served])
            terminalreporter.line(line.rstrip(), red=bool(row["failed"]))
        for caveat in sorted(self._caveats):
            terminalreporter.line(caveat)
