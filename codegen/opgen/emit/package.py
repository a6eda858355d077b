"""What the outputs need to know of a project's settings."""

import os
from pathlib import Path

from opgen.project import Project


class Package(str):
    """The name that the generated package is imported by. Templates print it as `package`."""

    # Under `torch.ops`.
    namespace: str
    # Whether it lies among the user's own code, whose build then packs it.
    in_source_tree: bool = False
    # `include_dirs`, `library_dirs` and `libraries`, where set. A relative folder starts from the package's.
    dependencies: dict[str, list[str]]

    def __init__(self, name: str) -> None:
        self.namespace = name.rpartition(".")[2]
        self.dependencies = {}

    @classmethod
    def of(cls, project: Project) -> "Package":
        def from_package(folder: str) -> str:
            if folder.startswith(("$", "~", "/")):
                return folder
            return Path(os.path.relpath(project.root / folder, project.package_folder)).as_posix()

        package = cls(project.package)
        package.namespace = project.namespace
        package.in_source_tree = project.package_dir is not None
        settings = {
            "include_dirs": list(map(from_package, project.include_dirs)),
            "library_dirs": list(map(from_package, project.library_dirs)),
            "libraries": list(project.libraries),
        }
        package.dependencies = {key: values for key, values in settings.items() if values}
        return package

    @property
    def folder(self) -> str:
        return self.replace(".", "/")

    @property
    def key(self) -> str:
        """Changes when anything here does."""
        return repr((str(self), vars(self)))
