"""Which settings an op reads, and the ways to set them."""

import itertools
from collections.abc import Iterable, Iterator
from functools import lru_cache

from opgen.ascend import CHIPS
from opgen.expr.settings import SWITCHES, Settings, setting_name
from opgen.expr.tree import Apply, Expr, Expression, walk
from opgen.model.op import Op
from opgen.model.tensor_types import branches

# On a chip without aclops, torch_npu keeps these off.
_NEED_ACLOPS = ("jit_compile", "allow_internal_format")


def settings_read(op: Op) -> list[str]:
    return list(dict.fromkeys(filter(None, (_read_by(node) for root in with_settings(op) for node in walk(root)))))


@lru_cache(maxsize=64)
def with_settings(op: Op) -> tuple[Expr, ...]:
    """The expressions that read one."""
    return tuple(root for root in _on_npu(op) if any(map(_read_by, walk(root))))


def combinations(names: Iterable[str]) -> Iterator[Settings]:
    return map(dict, itertools.product(*(((name, False), (name, True)) for name in names)))


def other_switches(op: Op, soc: str, now: Settings, *, is_tiled: bool) -> list[Settings]:
    """Each way to change the switches that the op reads, as those that then differ from `now`."""
    fixed = set() if CHIPS[soc].has_aclop else {*_NEED_ACLOPS}
    if is_tiled:  # without it, there is no tensor in a storage format
        fixed.add("allow_internal_format")
    names = [name for name in settings_read(op) if name in SWITCHES and name not in fixed]
    changes = ({name: value for name, value in way.items() if value != now[name]} for way in combinations(names))
    return sorted(filter(None, changes), key=len)


def spell(settings: Settings) -> str:
    return " and ".join(f"{name}={value}" for name, value in settings.items())


def _read_by(node: Expr) -> str | None:
    if isinstance(node, Apply) and node.function == "cube_math_type" and not node.args:
        return "matmul.allow_hf32"
    return setting_name(node)


def _on_npu(op: Op) -> Iterator[Expr]:
    found: list[Expression | None] = [output.format for output in op.outputs]
    for launch in op.launches:
        found += [launch.when, *launch.fill.values(), *launch.formats.values()]
        found += [expression for step in launch.steps for expression in (step.when, *step.passed)]
        for shaped, facts in (branch for type in launch.scratch.values() for branch in branches(type)):
            yield from facts
            if shaped:
                found.append(shaped.dtype)
                yield from (dim.value for dim in shaped.dims if dim.value)
    yield from (expression.root for expression in found if expression)
