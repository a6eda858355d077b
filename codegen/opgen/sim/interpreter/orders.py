"""Running a grid's programs in more than one order. A chip runs them in any order, and many at once.

The launch is repeated only if programs may have shared an element, since otherwise no order can differ.
"""

import os
import sys
from collections.abc import Callable, Sequence

import numpy as np

from opgen.sim import settings, turns
from opgen.sim.interpreter import source
from opgen.sim.interpreter.blocks import Data
from opgen.sim.interpreter.memory import Memory, memories
from opgen.sim.interpreter.running import program

Id = tuple[int, ...]
Run = Callable[[Id], None]
_SHOWN = 4


class Race(Exception):
    pass


def run_in_orders(run: Run, ids: Sequence[Id]) -> None:
    program.is_rerun = program.used_atomic_result = False
    _in_turn(run, ids)
    changed = _changed()
    stored_twice = any(_stored_twice(memory, changed) for memory in changed)
    was_read = any(other.was_read and other.overlaps(memory) for memory in changed for other in memories)
    has_atomics = any(memory.was_updated for memory in changed)
    if len(ids) < 2 or not (stored_twice or was_read or has_atomics) or os.environ.get(settings.ALLOW_RACES):
        return

    program.is_rerun = True
    rising = {memory: memory.array.copy() for memory in changed}
    if stored_twice and was_read and not has_atomics:
        _undo()
        _all_at_once(run, ids)
        _compare(rising, "all run at once", run, ids)
    _undo()
    _in_turn(run, ids[::-1])
    if not program.used_atomic_result:
        _compare(rising, "run last to first", run, ids)
    # Atomics may rightly round or choose by the order. Only a golden can judge them, so tests see both results.
    if has_atomics and turns.current.number % 2:
        _undo()
        for memory, result in rising.items():
            memory.array[...] = result


def _changed() -> list[Memory]:
    return [memory for memory in memories if memory.before is not None]


def _stored_twice(memory: Memory, changed: list[Memory]) -> bool:
    shared = any(other is not memory and other.overlaps(memory) for other in changed)
    return shared or memory.stores > int(np.count_nonzero(memory.stored))


def _undo() -> None:
    for memory in reversed(_changed()):
        memory.array[...] = memory.before


def _in_turn(run: Run, ids: Sequence[Id]) -> None:
    for id in ids:
        run(id)


def _all_at_once(run: Run, ids: Sequence[Id]) -> None:
    """No program sees another's stores. This shows an update that needs an atomic, which each order would survive."""
    overwritten: list[tuple[Memory, Data, Data]] = []
    stored: list[tuple[Memory, Data, Data]] = []

    def note(memory: Memory, offsets: Data, verb: str) -> None:
        if verb == "writes":
            overwritten.append((memory, offsets, memory.array[offsets]))

    _watch(note)
    for id in ids:
        run(id)
        stored += [(memory, offsets, memory.array[offsets]) for memory, offsets, _ in overwritten]
        while overwritten:
            memory, offsets, values = overwritten.pop()
            memory.array[offsets] = values
    _watch(None)
    for memory, offsets, values in stored:
        memory.array[offsets] = values


def _watch(watcher: Callable[[Memory, Data, str], None] | None) -> None:
    for memory in memories:
        memory.watcher = watcher


def _compare(rising: dict[Memory, Data], how: str, run: Run, ids: Sequence[Id]) -> None:
    for memory in _changed():
        if any(other.was_updated and other.overlaps(memory) for other in memories):
            continue
        first: Data = rising.get(memory, memory.before)
        second = memory.array
        differs = np.flatnonzero((first != second) & ((first == first) | (second == second)))
        if len(differs):
            element = int(differs[0])
            message = (
                f"its programs depend on each other: element {element} of {memory.name} is {first[element]} "
                f"when they run first to last, and {second[element]} when they {how}"
            )
            raise Race("\n  ".join([message, *_accesses(memory, element, run, ids)]))


def _accesses(target: Memory, element: int, run: Run, ids: Sequence[Id]) -> list[str]:
    """Who touches the element."""
    address = target.address + element * target.itemsize
    found: dict[str, None] = {}

    def note(memory: Memory, offsets: Data, verb: str) -> None:
        if np.any(offsets == (address - memory.address) // memory.itemsize):
            frame = sys._getframe()
            while not source.is_in_kernel(frame) and frame.f_back:
                frame = frame.f_back
            found[f"{source.place(frame, frame.f_lineno)}: program {program.id} {verb} it"] = None

    _undo()
    _watch(note)
    for id in ids:
        if len(found) < _SHOWN:
            run(id)
    return list(found)[:_SHOWN]
