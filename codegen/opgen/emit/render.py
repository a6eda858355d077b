"""The Jinja environment that every emitter renders with."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from opgen import templates
from opgen.emit.cache import Cache, digest
from opgen.errors import OpgenError

BUILT_IN = Path(templates.__file__).parent


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling the templates takes longer than rendering one op with them."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := self.cache.get(digest(bucket.key, bucket.checksum)):
            bucket.bytecode_from_string(bytes.fromhex(code))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.cache.put(digest(bucket.key, bucket.checksum), bucket.bytecode_to_string().hex())


def environment(overrides: Path | None = None, cache: Cache | None = None) -> jinja2.Environment:
    """A file in `overrides` replaces the template of its name, which stays in reach as `opgen/NAME`."""
    from opgen.emit.files import FILTERS

    built_in = jinja2.FileSystemLoader(BUILT_IN)
    loaders = [built_in, jinja2.PrefixLoader({"opgen": built_in})]
    if overrides:
        loaders.insert(0, jinja2.FileSystemLoader(overrides, encoding="utf-8-sig"))
    env = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_CompiledTemplates(cache) if cache else None,
    )
    env.filters.update(FILTERS)
    return env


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
            places = [frame for frame in frames if Path(frame.filename).is_relative_to(BUILT_IN)]
        if not places:
            raise
        cause = f"there is no template {error}" if isinstance(error, jinja2.TemplateNotFound) else str(error)
        raise OpgenError(f"{places[-1].filename}:{places[-1].lineno}: {cause}") from error
