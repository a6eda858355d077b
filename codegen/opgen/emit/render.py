"""The Jinja environment that every emitter renders with."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from opgen.errors import Diagnostic, OpgenError, suggest
from opgen.folders import BUILT_IN_TEMPLATES, files_under
from opgen.project import Project


def environment(overrides: Path | None = None, cache: jinja2.BytecodeCache | None = None) -> jinja2.Environment:
    """A file in `overrides` replaces the template of its name, which stays in reach as `opgen/NAME`."""
    built_in = jinja2.FileSystemLoader(BUILT_IN_TEMPLATES)
    loaders = [built_in, jinja2.PrefixLoader({"opgen": built_in})]
    if overrides:
        loaders.insert(0, jinja2.FileSystemLoader(overrides, encoding="utf-8-sig"))
    # A project's own templates must not make `opgen check` unsafe to run on a stranger's change.
    return (SandboxedEnvironment if overrides else jinja2.Environment)(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=cache,
    )


def is_overridden(template: jinja2.Template) -> bool:
    return not Path(template.filename or "").is_relative_to(BUILT_IN_TEMPLATES)


def unused_overrides(project: Project) -> Iterator[Diagnostic]:
    """A warning for each of the project's templates that replaces none of ours, and that no other one names."""
    if not project.templates:
        return
    ours = jinja2.FileSystemLoader(BUILT_IN_TEMPLATES).list_templates()
    theirs = [path for path in files_under(project.templates) if path.suffix == ".j2" and path.is_file()]
    for path in theirs:
        name = path.relative_to(project.templates).as_posix()
        if name not in ours and not any(os.fsencode(name) in other.read_bytes() for other in theirs if other != path):
            hint = suggest(name, ours) or f"; opgen's own are in {BUILT_IN_TEMPLATES}"
            yield Diagnostic(project.show(path), 1, 1, f"this replaces no template{hint}", severity="warning")


@contextmanager
def template_errors(overrides: Path | None) -> Iterator[None]:
    """Turn a template's fault into an error that names its file and line."""
    try:
        yield
    except OpgenError:
        raise
    except Exception as error:
        # Jinja rewrites tracebacks so that their frames point into the templates.
        frames = traceback.extract_tb(error.__traceback__)
        places = [frame for frame in frames if overrides and Path(frame.filename).is_relative_to(overrides)]
        if not places and isinstance(error, jinja2.TemplateError):
            places = [frame for frame in frames if Path(frame.filename).is_relative_to(BUILT_IN_TEMPLATES)]
        if not places:
            raise
        cause = f"there is no template {error}" if isinstance(error, jinja2.TemplateNotFound) else str(error)
        raise OpgenError(f"{places[-1].filename}:{places[-1].lineno}: {cause}") from error
