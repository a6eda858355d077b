"""What parity found for each case, and how that is shown."""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from opgen.terminal import count, paint


@dataclass(frozen=True)
class Outcome:
    op: str
    # Empty where the outcome is that of the whole op.
    case: str
    differences: Sequence[str] = ()
    # Why nothing was compared.
    reason: str = ""
    remarks: Sequence[str] = ()

    def write_to(self, journal: Path) -> None:
        with journal.open("a", encoding="utf-8") as file:
            print(json.dumps(asdict(self)), file=file)

    @classmethod
    def read_journal(cls, journal: Path) -> list["Outcome"]:
        """The last word on each case."""
        outcomes = (cls(**json.loads(line)) for line in journal.read_text(encoding="utf-8").splitlines())
        return list({(outcome.op, outcome.case): outcome for outcome in outcomes}.values())


def print_report(outcomes: Sequence[Outcome], soc: str) -> None:
    for op, group in groupby(outcomes, key=lambda outcome: outcome.op):
        of_op = list(group)
        if not of_op[0].case:
            print(f"{op}: not compared: {of_op[0].reason}")
            continue
        print(f"{op}: {_tally(of_op)}")
        _print_differences([outcome for outcome in of_op if outcome.differences])
        for remark in dict.fromkeys(remark for outcome in of_op for remark in outcome.remarks):
            print(f"  {remark}")
        cases = defaultdict(list)
        for outcome in filter(lambda outcome: outcome.reason, of_op):
            cases[outcome.reason].append(outcome.case)
        for reason, ids in cases.items():
            print(f"  not compared ({_some(ids)}): {reason}")
    whole_ops = sum(not outcome.case for outcome in outcomes)
    left_out = f"; {count(whole_ops, 'op')} not compared" if whole_ops else ""
    print(f"parity on a simulated {soc}: {_tally([outcome for outcome in outcomes if outcome.case])}{left_out}")


def _print_differences(outcomes: Sequence[Outcome]) -> None:
    """Cases that differ in the same places are shown by the first of them."""
    alike = defaultdict(list)
    for outcome in outcomes:
        alike[tuple(line.partition(": ")[0] for line in outcome.differences)].append(outcome)
    for first, *others in alike.values():
        print(paint(f"  {first.case} differs:", "red", sys.stdout), *first.differences, sep="\n    ")
        if others:
            print(f"    also different there: {_some([outcome.case for outcome in others])}")


def _tally(outcomes: Sequence[Outcome]) -> str:
    skipped = sum(bool(outcome.reason) for outcome in outcomes)
    different = sum(bool(outcome.differences) for outcome in outcomes)
    return f"{count(len(outcomes) - skipped, 'case')} compared, {different} different, {skipped} not compared"


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:2]) + (f" and {len(ids) - 2} more" if ids[2:] else "")
