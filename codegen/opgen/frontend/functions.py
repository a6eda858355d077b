"""Hand-written C++ kernels: the `function` and `source` keys."""

import os
import re
from pathlib import Path, PurePosixPath

from opgen.frontend.document import MAX_BYTES, Text
from opgen.frontend.report import mistake
from opgen.frontend.structure import Tree, key_of
from opgen.model.source import Function

_SUFFIXES = (".cpp", ".cc", ".cxx")
_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"\n]+)"', re.MULTILINE)


def read_function(entry: Tree, sources: set[Path]) -> Function:
    """Adds every file that it reads, or would read if it were there, to `sources`."""
    for given, missing in (("function", "source"), ("source", "function")):
        if missing not in entry:
            raise mistake(key_of(entry, given), f"`{given}` needs `{missing}` beside it")
    name: Text = entry["function"]
    source: Text = entry["source"]
    if not re.fullmatch(r"([A-Za-z_]\w*::)*[A-Za-z_]\w*", name, re.ASCII):
        raise mistake(name, f"`{name}` is not the name of a C++ function")
    if not source.endswith(_SUFFIXES) or not source.isprintable():
        raise mistake(source, f"expected a C++ file, which ends in {', '.join(_SUFFIXES)}")

    path = Path(os.path.normpath(source.file.path.parent / source.replace("\\", "/")))
    files: dict[PurePosixPath, str] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop(0)
        relative = PurePosixPath(os.path.relpath(file, path.parent))
        if relative not in files:
            files[relative] = read_source_file(file, source)
            included = [Path(os.path.normpath(file.parent / header)) for header in _INCLUDE.findall(files[relative])]
            sources.update([file, *included])
            waiting += filter(os.path.isfile, included)
    last = name.rpartition("::")[2]
    if not any(re.search(rf"\b{last}\b", text) for text in files.values()):
        raise mistake(name, f"{source} has no function `{last}`")
    return Function(str(name), files)


def read_source_file(file: Path, source: Text) -> str:
    try:
        if not file.is_file():
            raise mistake(source, f"there is no file `{source}`; the path starts from the spec's folder")
        if file.stat().st_size > MAX_BYTES:
            raise mistake(source, f"{file.name} has more than {MAX_BYTES >> 20} MiB")
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise mistake(source, f"cannot read {file.name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise mistake(source, f"{file.name} is not UTF-8") from None
