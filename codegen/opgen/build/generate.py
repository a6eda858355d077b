"""From a catalogue to finished files, for the ops that the cache does not have."""

import multiprocessing
import os
import signal
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain

import jinja2
from jinja2.bccache import Bucket

from opgen.build.tree import Files
from opgen.emit import render
from opgen.emit.filters import output_environment
from opgen.emit.outputs import op_files, package_files
from opgen.emit.package import Package
from opgen.emit.project import cpp_style
from opgen.emit.styles import Draft, finish
from opgen.emit.tests import suite_of
from opgen.errors import Diagnostic, OpgenError, SpecError
from opgen.model.catalogue import Catalogue
from opgen.model.op import Op
from opgen.project import Project
from opgen.project.cache import Cache
from opgen.runtime.store import digest, usable_cores

# In arguments: enough to pay for starting clang-format, few enough to keep every core busy to the end.
_BATCH_SIZE = 20

_Groups = dict[str, Files]


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling the templates takes longer than rendering one op with them."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := self.cache.get(digest(bucket.key, bucket.checksum)):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.cache.put(digest(bucket.key, bucket.checksum), bucket.bytecode_to_string())


class Generator:
    """Makes groups of files, each under its key in the cache: one for every op name, and one for the package."""

    def __init__(self, project: Project, catalogue: Catalogue, cache: Cache) -> None:
        self._project = project
        self._package = Package.of(project)
        self._cache = cache
        self._ops = list(catalogue.ops.values())
        self._env = output_environment(project.templates, _CompiledTemplates(cache))
        by_name = defaultdict(list)
        for key, op in catalogue.ops.items():
            by_name[key.partition(".")[0]].append(op)
        self._overloads: dict[str, list[Op]] = {
            digest(self._package.key, *(op.fingerprint for op in ops)): ops for ops in by_name.values()
        }

    def groups(self) -> tuple[_Groups, list[Diagnostic]]:
        """With the warnings that only emitting finds."""
        groups = {key: self._cache.get(key) for key in self._overloads}
        warnings = {key: self._cache.get(_warnings_key(key)) for key in self._overloads}
        missing = [key for key in groups if groups[key] is None or warnings[key] is None]
        diagnostics = [warning for key in groups.keys() - missing for warning in warnings[key]]
        for made, found in self._run([None, *self._batches(missing)]):
            groups.update(made)
            diagnostics += found
        if any(diagnostic.severity == "error" for diagnostic in diagnostics):
            raise SpecError(diagnostics)
        return groups, sorted(diagnostics)

    def make(self, batch: Sequence[str] | None) -> tuple[_Groups, list[Diagnostic]]:
        """The groups with these keys, or with None the package's, and what only emitting finds wrong."""
        with render.template_errors(self._project.templates):
            if batch is not None:
                return self._op_groups(batch)
            try:
                return self._package_group(), []
            except SpecError as error:
                return {}, error.diagnostics

    def _batches(self, keys: Sequence[str]) -> Iterator[list[str]]:
        """The cases of an op with many arguments take seconds to find, so such ops go first, each by itself."""
        sizes = {key: sum(len(op.arguments) for op in self._overloads[key]) for key in keys}
        batch: list[str] = []
        for key in sorted(keys, key=sizes.__getitem__, reverse=True):
            batch.append(key)
            if sum(sizes[each] for each in batch) >= _BATCH_SIZE:
                yield batch
                batch = []
        if batch:
            yield batch

    def _run(self, batches: Sequence[Sequence[str] | None]) -> Iterator[tuple[_Groups, list[Diagnostic]]]:
        workers = min(usable_cores(), len(batches) - 1)
        if workers < 2:
            yield from map(self.make, batches)
            return
        # Forked workers inherit the catalogue, which is dearer to pickle than to load.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (self,))
        try:
            yield from pool.map(_make_in_worker, batches)
        except BrokenProcessPool:
            raise OpgenError("a worker of the build was killed, perhaps for lack of memory") from None
        finally:
            pool.shutdown(cancel_futures=True)

    def _op_groups(self, keys: Sequence[str]) -> tuple[_Groups, list[Diagnostic]]:
        drafts, diagnostics = {}, []
        for key in keys:
            try:
                drafts[key] = op_files(self._overloads[key], self._package, self._env)
            except SpecError as error:
                diagnostics += error.diagnostics
            else:
                warnings = [warning for op in self._overloads[key] for warning in suite_of(op).warnings]
                self._cache.put(_warnings_key(key), warnings)
                diagnostics += warnings
        finished = self._finish(dict(chain.from_iterable(files.items() for files in drafts.values())))
        groups: _Groups = {key: {path: finished[path] for path in files} for key, files in drafts.items()}
        for key, files in groups.items():
            self._cache.put(key, files)
        return groups, diagnostics

    def _package_group(self) -> _Groups:
        """These files depend on every op but seldom change, so each is cached by its unformatted text."""
        drafts = package_files(self._ops, self._package, self._env)
        keys = {path: digest(path, draft.text) for path, draft in drafts.items()}
        files = {path: self._cache.get(key) for path, key in keys.items()}
        for path, text in self._finish({path: drafts[path] for path in drafts if files[path] is None}).items():
            files[path] = text
            self._cache.put(keys[path], text)
        key = digest(*keys.values())
        self._cache.put(key, files)
        return {key: files}

    def _finish(self, drafts: Mapping[str, Draft]) -> dict[str, str]:
        return finish(drafts, cpp_style(self._env))


def _warnings_key(group: str) -> str:
    return digest(group, "warnings")


_generator: Generator


def _start_worker(generator: Generator) -> None:
    global _generator
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, once
    _generator = generator
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """The workers of a build that was killed would otherwise wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _make_in_worker(batch: Sequence[str] | None) -> tuple[_Groups, list[Diagnostic]]:
    return _generator.make(batch)
