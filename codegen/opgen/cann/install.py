"""Where to look for a kernel: in source trees, and in installs with their custom op packages."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from opgen.cann import cpp
from opgen.errors import OpgenError

_HOME_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME")
_OP_INFO = "op_impl/ai_core/tbe/config"


@dataclass(frozen=True)
class Root:
    """Folders whose kernels belong together."""

    folders: tuple[Path, ...]
    # CANN never loads an `unlisted` package.
    kind: Literal["tree", "package", "unlisted", "built-in"]


def roots_of(path: Path) -> list[Root]:
    """In the order in which torch_npu looks for a kernel."""
    if not path.exists():
        raise OpgenError(f"--cann {path}: there is no such folder")
    for home in (path, path / "latest", path / "ascend-toolkit/latest"):
        if (home / "opp").is_dir() or (home / "include/aclnnop").is_dir():
            return _install(home, home / "opp")
    return [Root((path,), "tree")]


def roots_in(environment: Mapping[str, str]) -> list[Root]:
    """What CANN's `set_env.sh`, and that of each custom op package, has named."""
    custom = filter(None, environment.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep))
    roots = [Root((Path(folder),), "package") for folder in custom if os.path.isdir(folder)]
    named = next((name for name in (*_HOME_VARIABLES, "ASCEND_OPP_PATH") if environment.get(name)), None)
    if named:
        home = Path(environment[named])
        if not home.is_dir():
            raise OpgenError(f"{named} is {home}, which is no folder; mend it, or give --cann PATH")
        if named == "ASCEND_OPP_PATH":
            home = home.parent
        roots += _install(home, Path(environment.get("ASCEND_OPP_PATH") or home / "opp"))
    if not roots:
        raise OpgenError(
            "ASCEND_HOME_PATH names no install of CANN; run its `set_env.sh`, or give an install or a source tree "
            "with --cann PATH"
        )
    return roots


def _install(home: Path, opp: Path) -> list[Root]:
    vendors, config = opp / "vendors", opp / "vendors/config.ini"
    priority = re.search(r"^load_priority=(.*)", cpp.read_text(config), re.MULTILINE) if config.is_file() else None
    listed = re.findall(r"[^,\s]+", priority[1]) if priority else []
    unlisted = [folder for folder in sorted(vendors.glob("*/")) if folder.name not in listed]
    # `include` is usually a link to `ARCH-linux/include`.
    includes = {folder.resolve(): folder for folder in (*sorted(home.glob("*-linux/include")), home / "include")}
    return [
        *(Root((vendors / name,), "package") for name in listed),
        Root((*includes.values(), opp / "built-in" / _OP_INFO), "built-in"),
        *(Root((folder,), "unlisted") for folder in unlisted),
    ]
