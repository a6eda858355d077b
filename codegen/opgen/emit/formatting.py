"""black and clang-format, over many files at a time."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from opgen.errors import OpgenError

LINE_LENGTH = 120
CPP_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc")

# Long tables, which an emitter has laid out so that black would leave them alone, would take most of black's time.
_LAID_OUT = re.compile(r"^ *# opgen: laid out\n((?:(?! *# opgen: laid out\n).*\n)*?) *# opgen: end\n", re.MULTILINE)
_PLACEHOLDER = re.compile(r"^ *__opgen_laid_out_(\d+)__,?\n", re.MULTILINE)
_MAX_CLANG_FORMAT_PASSES = 4


def format_python(text: str, path: str) -> str:
    import black
    from black.mode import TargetVersion
    from black.parsing import InvalidInput

    regions: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        region = match[1]
        if not region.strip():
            return region
        regions.append(region)
        indent = " " * (len(region) - len(region.lstrip(" ")))
        # A region of list items keeps its trailing comma, and with it the list's one-per-line layout.
        comma = "," if region.rstrip().endswith(",") else ""
        return f"{indent}__opgen_laid_out_{len(regions) - 1}__{comma}\n"

    mode = black.Mode(target_versions={TargetVersion.PY310}, line_length=LINE_LENGTH)
    try:
        formatted = black.format_str(_LAID_OUT.sub(set_aside, text), mode=mode)
    except InvalidInput as error:
        raise OpgenError(f"the templates gave invalid Python for {path}: {error}") from None
    return _PLACEHOLDER.sub(lambda match: regions[int(match[1])], formatted) if regions else formatted


def format_cpp(files: Mapping[str, str], style: str) -> dict[str, str]:
    if not files:
        return {}
    from clang_format import get_executable

    texts = dict(files)
    with tempfile.TemporaryDirectory(prefix="opgen-format-") as scratch:
        folder = Path(scratch)
        (folder / ".clang-format").write_bytes(style.encode())
        for path, text in texts.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())

        # clang-format sometimes changes its own output, so it runs until nothing moves.
        unsettled = list(texts)
        for _ in range(_MAX_CLANG_FORMAT_PASSES):
            command = [get_executable("clang-format"), "-i", "--", *unsettled]
            run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
            if run.returncode:
                raise OpgenError(f"clang-format failed: {run.stderr.strip()}")
            results = {path: (folder / path).read_bytes().decode() for path in unsettled}
            unsettled = [path for path in unsettled if results[path] != texts[path]]
            texts.update(results)
            if not unsettled:
                break
    return texts
