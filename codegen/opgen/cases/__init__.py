"""Valid and invalid calls of an op, chosen from its spec alone."""

from opgen.cases.choose import choose_suite
from opgen.cases.suite import Call, Layout, RefusedCall, Suite

__all__ = ["Call", "Layout", "RefusedCall", "Suite", "choose_suite"]
