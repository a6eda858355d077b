"""The `op_host` key of a launch. Whether a def can give the launch is found when its files are made."""

from opgen.frontend.report import mistake
from opgen.frontend.structure import Tree

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_op_host(entry: Tree) -> bool:
    if "op_host" not in entry:
        return False
    is_own = _TRUTHS.get(entry["op_host"].strip().lower())
    if is_own is None:
        raise mistake(entry["op_host"], "expected `true` or `false`")
    return is_own
