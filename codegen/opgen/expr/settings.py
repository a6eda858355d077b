"""The facts about the caller's process that a launch can read: torch_npu's switches, and CANN's version."""

import ast
import re
from collections.abc import Mapping

from opgen.expr.operators import OperandError
from opgen.expr.tree import Apply, Const, Expr, negate
from opgen.expr.types import BOOL, STR

# Whether each holds, by name: a switch as a spec writes it, or a version that CANN has reached.
Settings = Mapping[str, bool]

# Where `Settings` are among the values of an expression. No name of a spec has a space.
SETTINGS = "the settings"
# With the value that each is taken to have where there is no device to ask. CANN is then taken to be new.
SWITCHES = {
    "jit_compile": False,
    "allow_internal_format": True,
    "matmul.allow_hf32": False,
    "conv.allow_hf32": True,
    "deterministic_algorithms": False,
}
CANN_VERSION = "cann_version"
HOW_TO_COMPARE = f'compare `{CANN_VERSION}` with `>=` or `<` to a release, as in `{CANN_VERSION} >= "8.5.0"`'

# What torch_npu compares rightly. It knows none before 8.1.RC1, and takes any RC to be older than 8.5.0.
_RELEASE = re.compile(r"(8\.[1-4]\.RC|(8\.[5-9]|(9|[1-9][0-9])\.[0-9]+)\.)[0-9]+(\.alpha[0-9]+)?")


def setting(name: str) -> Expr:
    return Apply(BOOL, "setting", (Const(STR, name),))


def setting_name(expr: Expr) -> str | None:
    match expr:
        case Apply(function="setting", args=(Const(value=str(name)),)):
            return name
    return None


def assumed(name: str) -> bool:
    return SWITCHES.get(name, True)


def compare_cann_version(op: ast.cmpop, release: Expr) -> Expr:
    if not isinstance(op, ast.GtE | ast.Lt) or not isinstance(release, Const) or release.type != STR:
        raise OperandError(HOW_TO_COMPARE)
    if not _RELEASE.fullmatch(release.value):
        raise OperandError(f'"{release.value}" is not a release of CANN from 8.1.RC1 on, such as "8.3.RC1" or "8.5.0"')
    return setting(release.value) if isinstance(op, ast.GtE) else negate(setting(release.value))
