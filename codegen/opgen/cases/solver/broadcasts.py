"""What a `~` asks of the sizes."""

from collections.abc import Iterator

from opgen.cases.solver.tensors import Use
from opgen.cases.solver.terms import both, each, given, item, number, test
from opgen.expr.tree import MEMBER, TRUE, Expr, Local, all_of, any_of
from opgen.expr.types import INT


def broadcast_ties(uses: list[Use]) -> Iterator[Expr]:
    """A dim that only `~` entries bind is their broadcast."""
    by_dim: dict[str, list[Use]] = {}
    for use in uses:
        by_dim.setdefault(use.dim.name, []).append(use)
    for group in by_dim.values():
        is_bound = any(not use.broadcast and use.applies is TRUE for use in group) or group[0].dim.definition
        if not is_bound and any(use.broadcast for use in group):
            yield given(any_of(*(use.applies for use in group)), _is_broadcast_of(group))


def _from_end(sizes: Expr, axis: Local) -> Expr:
    return item(sizes, number("sub", -1, axis))


def broadcasts_to(own: Expr, full: Expr) -> Expr:
    if own.type == INT:
        return any_of(test("eq", own, full), test("eq", own, 1))
    fits = broadcasts_to(_from_end(own, MEMBER), _from_end(full, MEMBER))
    rank = number("len", own)
    by_axis = all_of(test("le", rank, number("len", full)), test("all", each(MEMBER, rank, fits)))
    return any_of(test("eq", own, full), by_axis)


def _is_broadcast_of(uses: list[Use]) -> Expr:
    """That the dim is no larger than its uses make it."""
    full = uses[0].dim
    sizes = [(use.applies, use.broadcast or full) for use in uses]
    has_it_whole = [both(applies, test("eq", full, own)) for applies, own in sizes]
    if full.type == INT:
        return any_of(*has_it_whole)
    has_axis = (
        both(applies, test("gt", number("len", own), MEMBER), test("eq", *(_from_end(s, MEMBER) for s in (full, own))))
        for applies, own in sizes
    )
    return any_of(*has_it_whole, test("all", each(MEMBER, number("len", full), any_of(*has_axis))))
