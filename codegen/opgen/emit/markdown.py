"""How a spec's text is spelled in Markdown, so that it stays text."""

import re

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`\n]+`(?!`))")
_MARKUP = re.compile(r"[\\`*<>\[\]|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^( *)(#|[-=](?=[-= ]*$))", re.MULTILINE)


def prose(text: str) -> str:
    """Code between backticks, paragraphs and lists keep their meaning. Nothing else is markup."""
    parts = _CODE_SPAN.split(text)
    parts[::2] = (_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2])
    return _BLOCK_START.sub(r"\1\\\2", "".join(parts))


def code(text: object) -> str:
    line = " ".join(str(text).splitlines())
    ticks = _fence(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def cell(text: object) -> str:
    return code(text).replace("|", "\\|")


def block(text: object, language: str) -> str:
    fence = _fence(str(text), 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
