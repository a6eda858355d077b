"""The headers from outside the package that a hand-written kernel includes, as the preprocessor finds them."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .compiler import Compiler
from .store import Store, digest

_SEARCH_PATHS = ("CPATH", "CPLUS_INCLUDE_PATH")
_LIST = "headers.json"
# A file name in a make rule, where a backslash escapes a space.
_WORD = re.compile(r"(?:\\.|[^\s\\])+")


def outside_headers_digest(
    store: Store, key: str, compiler: Compiler, arguments: Sequence[str], known: Sequence[Path]
) -> str:
    """Changes when such a header does. `key` stands for the arguments, and for all below the `known` folders."""

    def list_into(folder: Path) -> None:
        compiler.run(*arguments, "-M", "-MT", "object", "-MF", rule := folder / "rule")
        words = _WORD.findall(os.fsdecode(rule.read_bytes()))[1:]
        paths = [os.path.normpath(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")) for word in words]
        outside = [path for path in paths if not path.startswith(tuple(f"{folder}/" for folder in known))]
        (folder / _LIST).write_text(json.dumps(_digests(outside)), encoding="utf-8")
        rule.unlink()

    key = digest(key, *(os.environ.get(variable, "") for variable in _SEARCH_PATHS))
    # A header that changed may include others now, so its new content is the key of a new list.
    while True:
        listed = json.loads((store.entry(f"includes-{key}", list_into) / _LIST).read_bytes())
        found = _digests(list(listed))
        if found == listed:
            return digest(json.dumps(found))
        key = digest(key, json.dumps(found))


def _digests(paths: Sequence[str]) -> dict[str, str]:
    return {path: digest(Path(path).read_bytes()) if os.path.isfile(path) else "" for path in paths}
