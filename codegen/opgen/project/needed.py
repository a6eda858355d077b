"""The ops that a run must load, besides those that it names."""

import re
from collections.abc import Iterable, Iterator

from opgen.folders import files_under
from opgen.model.callees import with_callees
from opgen.model.catalogue import Catalogue
from opgen.model.op import Op
from opgen.project import Project
from opgen.runtime import selection


def loading_only(chosen: Iterable[Op], catalogue: Catalogue, project: Project) -> dict[str, str]:
    """The environment in which the project's package loads no more than a run of the `chosen` needs."""
    words = set(_words_of_parent_package(project))
    looked_up = [catalogue.ops[name] for name in catalogue.ops if name.partition(".")[0] in words]
    return selection.only(project.package, with_callees([*chosen, *looked_up], catalogue.ops))


def _words_of_parent_package(project: Project) -> Iterator[str]:
    """Importing `a.ops` runs `a`, which may look any op up in torch. Each word of a file that does so counts."""
    if not project.package_dir:
        return
    namespace = re.compile(rf"\bops\.{project.namespace}\b|\b{project.namespace}::|[\"']{project.namespace}[\"']")
    for path in files_under(project.import_root / project.package.partition(".")[0]):
        if path.suffix == ".py" and not path.is_relative_to(project.package_dir):
            text = path.read_text(encoding="utf-8", errors="replace")
            if namespace.search(text):
                yield from re.findall(r"\w+", text)
