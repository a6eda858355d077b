"""Repeating a check for each configuration that a Triton kernel's autotune may choose."""

import zlib
from collections.abc import Callable

from opgen.sim.turns import current

# Hard data is many calls already. Its cases share the configurations out, since each test starts with another.
_ONCE = "test_hard_data"


def with_each(test: str, check: Callable[[], object], *, thorough: bool = False) -> None:
    """`test` is the test's name with its case, and decides which configuration comes first."""
    __tracebackhide__ = True
    first, taken, needed = zlib.crc32(test.encode()), 0, 1
    while taken < needed:
        current.start(first + taken)
        check()
        taken += 1
        if thorough or not test.startswith(_ONCE):
            needed = max(needed, current.needed)


def last_chosen() -> list[str]:
    """Lines for a failure's report."""
    return [f"tuned: {kernel} with {configuration}" for kernel, configuration in current.chosen.items()]
