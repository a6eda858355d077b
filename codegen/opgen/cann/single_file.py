"""The kernels of one header or one op definition, each with what the files around it say."""

from collections.abc import Iterator
from pathlib import Path

from opgen.cann.declaration import Declaration, from_definition
from opgen.cann.def_reader import read_definitions
from opgen.cann.headers import read_header
from opgen.cann.index import Index
from opgen.cann.install import Root, roots_of
from opgen.cann.nearby import with_definition_near

# From `ARCH-linux/include/aclnnop/level2/` up to the install.
_LEVELS = 5


def declarations_in(path: Path) -> Iterator[Declaration]:
    """Raises `UnreadableError`."""
    if path.suffix == ".cpp":
        # A hand-written header in the op's folder takes the place of the generated one.
        folder = path.absolute().parent
        index = Index([Root((folder.parent,), "tree")] if folder.name == "op_host" else [])
        for definition in read_definitions(path).values():
            for version in definition.versions:
                found = index.find(definition.prototype(version).name)
                yield found[0] if found else from_definition(definition, version)
    else:
        index = Index(_install_around(path))
        for header in read_header(path).values():
            found = index.find(header.name)
            if found and found[0].prototype.signature == header.signature:
                yield found[0]
            else:
                yield with_definition_near(header)


def _install_around(header: Path) -> list[Root]:
    for folder in header.absolute().parents[:_LEVELS]:
        if (folder / "op_impl").is_dir():
            return [Root((folder,), "package")]
        if (folder / "opp").is_dir():
            return [root for root in roots_of(folder) if root.kind == "built-in"]
    return []
