"""The `autocast` key."""

from opgen.frontend.report import Report, unknown
from opgen.frontend.structure import Tree
from opgen.model.op import AUTOCAST_RULES, AutocastRule


def read_autocast(tree: Tree, report: Report) -> AutocastRule | None:
    if "autocast" not in tree:
        return None
    for rule in AUTOCAST_RULES:
        if tree["autocast"].strip().lower() == rule:
            return rule
    report.add(unknown("autocast rule", tree["autocast"], list(AUTOCAST_RULES)))
    return None
