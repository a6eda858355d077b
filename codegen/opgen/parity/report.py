"""How the outcomes are shown."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from opgen.parity.outcomes import Outcome
from opgen.terminal import count, paint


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
    whole_ops = len([outcome for outcome in outcomes if not outcome.case])
    left_out = f"; {count(whole_ops, 'op')} not compared" if whole_ops else ""
    print(f"parity on a simulated {soc}: {_tally([outcome for outcome in outcomes if outcome.case])}{left_out}")


def ops_without_a_comparison(outcomes: Sequence[Outcome], names: Sequence[str]) -> list[str]:
    compared = {outcome.op for outcome in outcomes if not outcome.reason}
    return [name for name in names if name not in compared]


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
    skipped = len([outcome for outcome in outcomes if outcome.reason])
    different = len([outcome for outcome in outcomes if outcome.differences])
    return f"{count(len(outcomes) - skipped, 'case')} compared, {different} different, {skipped} not compared"


def _some(ids: Sequence[str]) -> str:
    first = ", ".join(ids[:2])
    return f"{first} and {len(ids) - 2} more" if len(ids) > 2 else first
