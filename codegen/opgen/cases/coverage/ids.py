"""Names for calls, which `pytest -k` can select."""

import re
from typing import Any

from opgen.expr.values import DTypeCode

_MAX_ITEMS = 6
# What stands for the marks in the names that `tensors` gives to variables.
_MARKS = {"[*": "_axes", "[": "_axis", "]": "", "~": "_broadcast_", ".way": "", ".": "_"}


def readable(variable: str) -> str:
    for mark, words in _MARKS.items():
        variable = variable.replace(mark, words)
    return variable


def label(name: str, value: Any) -> str:
    return f"{readable(name)}_{_spell(value)}"


def _spell(value: Any) -> str:
    if isinstance(value, DTypeCode):
        return value.name
    if isinstance(value, list | tuple):
        return f"{len(value)}_items" if len(value) > _MAX_ITEMS else "x".join(map(_spell, value)) or "empty"
    if isinstance(value, str):
        return value.replace("FRACTAL_NZ", "NZ")[:24] or "empty"
    return str(value).lower()


class Ids:
    def __init__(self) -> None:
        self._taken: set[str] = set()

    def take(self, *labels: str) -> str:
        """An id that no other call has."""
        # Python versions disagree on which characters are letters, but not on which are ASCII.
        words = (re.sub(r"[^\w.\-\x80-\U0010ffff]+", "_", label, flags=re.ASCII).strip("_") for label in labels)
        stem = id = "-".join(dict.fromkeys(filter(None, words))) or "case"
        count = 1
        while id in self._taken:
            count += 1
            id = f"{stem}-{count}"
        self._taken.add(id)
        return id
