"""From a project to its output folder: the cache, the workers, and comparing or writing the files."""

from opgen.build.pipeline import build, check

__all__ = ["build", "check"]
