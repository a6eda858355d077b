"""The filters through which templates pass a spec's text, so that it stays text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from opgen.emit import markdown
from opgen.emit.cpp import spelling
from opgen.emit.python_text import bracketed
from opgen.emit.render import environment
from opgen.model.plan import rules
from opgen.model.tensor_types import spell_type

FILTERS: dict[str, Callable[..., Any]] = {
    "cpp_string": spelling.string,
    "cpp_strings": spelling.strings,
    "cpp_comment": spelling.comment,
    "bracketed": bracketed,
    "prose": markdown.prose,
    "code": markdown.code,
    "cell": markdown.cell,
    "block": markdown.block,
    "tensor_type": spell_type,
    "rules": rules,
}


def output_environment(overrides: Path | None = None, cache: jinja2.BytecodeCache | None = None) -> jinja2.Environment:
    env = environment(overrides, cache)
    env.filters.update(FILTERS)
    return env
