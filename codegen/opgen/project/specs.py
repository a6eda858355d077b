"""A folder of specs, loaded through the cache. While no file changes, a process reads only the ops that it asks for."""

import pickle
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.folders import spec_files
from opgen.model.catalogue import Catalogue
from opgen.model.op import Op
from opgen.project.cache import Cache, changed_since, file_digests, generator_digest
from opgen.runtime.store import digest


class _PickledOps(Mapping[str, Op]):
    """An op is unpickled when it is first asked for."""

    def __init__(self, pickles: Mapping[str, bytes]) -> None:
        self._pickles = pickles
        self._ops: dict[str, Op] = {}

    def __getitem__(self, key: str) -> Op:
        if key not in self._ops:
            self._ops[key] = pickle.loads(self._pickles[key])
        return self._ops[key]

    def __contains__(self, key: object) -> bool:
        return key in self._pickles

    def __iter__(self) -> Iterator[str]:
        return iter(self._pickles)

    def __len__(self) -> int:
        return len(self._pickles)


@dataclass(frozen=True)
class _Entry:
    """One file in the cache, so that no op can be evicted or replaced without the others."""

    catalogue: Catalogue
    # By fingerprint, so that the next load need not pickle an unchanged op again.
    pickles: Mapping[str, bytes]
    # Of every file that the catalogue was made from.
    digests: Mapping[str, str | None]
    # Loading raises it for a long chain of `let` names.
    recursion_limit: int


def load_specs(folder: Path, root: Path, *, remember: bool) -> Catalogue:
    """What `load_catalogue` gives. With `remember`, the cache keeps it."""
    cache, key = Cache(generator_digest(), writable=remember), digest("specs", str(folder), str(root))
    started, specs = time.time_ns(), spec_files(folder)
    earlier: _Entry | None = cache.get(key)
    if earlier and earlier.digests == file_digests(_inputs(specs, earlier.catalogue), root):
        sys.setrecursionlimit(max(sys.getrecursionlimit(), earlier.recursion_limit))
        return earlier.catalogue

    # Imported late: a load that the cache answers never needs the loader.
    from opgen.frontend import load_catalogue

    catalogue = load_catalogue(folder, root, earlier.catalogue.reusable if earlier else None)
    if remember:
        digests = file_digests(_inputs(specs, catalogue), root)
        # A file saved during the load would have its old ops remembered under its new digest.
        if specs == spec_files(folder) and not changed_since(started, _inputs(specs, catalogue)):
            pickles = _pickles(catalogue, earlier.pickles if earlier else {})
            cache.put(key, _Entry(_pickled(catalogue, pickles), pickles, digests, sys.getrecursionlimit()))
    return catalogue


def _inputs(specs: Iterable[Path], catalogue: Catalogue) -> list[Path]:
    return [*specs, *catalogue.sources]


def _pickles(catalogue: Catalogue, earlier: Mapping[str, bytes]) -> dict[str, bytes]:
    return {op.fingerprint: earlier.get(op.fingerprint) or pickle.dumps(op) for op in catalogue.ops.values()}


def _pickled(catalogue: Catalogue, pickles: Mapping[str, bytes]) -> Catalogue:
    ops = {name: pickles[op.fingerprint] for name, op in catalogue.ops.items()}
    reusable = {fingerprint: pickles[fingerprint] for fingerprint in catalogue.reusable}
    return replace(catalogue, ops=_PickledOps(ops), reusable=_PickledOps(reusable))
