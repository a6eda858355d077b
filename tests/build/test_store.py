import errno
import fcntl
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from opgen.expr.check import check
from opgen.expr.evaluate import evaluate
from opgen.expr.scope import Scope
from opgen.project.cache import Cache
from opgen.runtime.store import Store

DIES_HALFWAY = """
import os, signal
from opgen.runtime.store import Store

def produce(folder):
    (folder / "file").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)

with Store.open() as store:
    store.entry("entry", produce)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def put(name, content):
    with Store.open() as store:
        return store.entry(name, lambda folder: (folder / "file").write_text(content)) / "file"


def test_a_killed_producer_leaves_no_entry_and_no_lock(tmp_path):
    assert subprocess.run([sys.executable, "-c", DIES_HALFWAY]).returncode == -9
    assert put("entry", "whole").read_text() == "whole"
    assert [path.name for path in (tmp_path / "opgen/compiled").iterdir()] == ["entry"]


def test_an_entry_that_many_ask_for_is_made_once():
    made = []

    def produce(folder):
        made.append(folder)
        time.sleep(0.05)
        (folder / "file").write_text("whole")

    def ask(_):
        with Store.open() as store:
            return (store.entry("entry", produce) / "file").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == ["whole"] * 4
    assert len(made) == 1


def test_the_entries_used_longest_ago_make_room(monkeypatch):
    monkeypatch.setenv("OPGEN_CACHE_MB", "1")
    first, second = put("first", "x" * 400_000), put("second", "x" * 400_000)
    os.utime(first.parent, (1, 1))
    os.utime(second.parent, (2, 2))
    put("first", "not made again")
    third = put("third", "x" * 400_000)
    assert (first.stat().st_size, second.exists(), third.exists()) == (400_000, False, True)


def test_nothing_is_evicted_under_a_process_that_is_compiling(monkeypatch):
    first = put("first", "x")
    monkeypatch.setenv("OPGEN_CACHE_MB", "0")
    with Store.open():
        put("second", "x")
        assert first.exists()
    put("third", "x")
    assert not first.exists()


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("OPGEN_CACHE_MB", "2G")
    with pytest.raises(ImportError, match="OPGEN_CACHE_MB must be a whole number, not '2G'"):
        put("entry", "x")


def test_a_damaged_generation_cache_is_only_a_miss(tmp_path):
    cache = Cache("generator", writable=True)
    cache.put("key", {"a.py": "text"})
    assert cache.get("key") == {"a.py": "text"}
    assert Cache("another generator", writable=True).get("key") is None
    [entry] = (tmp_path / "opgen/generated").iterdir()
    entry.write_bytes(entry.read_bytes()[:-3])
    assert cache.get("key") is None


def test_the_generation_cache_is_bounded():
    cache = Cache("generator", writable=True, max_bytes=3 * 4096)
    for key in "abcdef":
        cache.put(key, key)
    cache.trim()
    assert sum(cache.get(key) is not None for key in "abcdef") == 3


def no_locks(*_):
    raise OSError(errno.ENOLCK, "No locks available")


@pytest.mark.parametrize("flock", [lambda *_: None, no_locks])
@pytest.mark.parametrize(("faster", "kept"), [("entry", "faster"), ("another", "slower")])
def test_where_locks_do_not_hold_the_slower_writer_succeeds_too(monkeypatch, flock, faster, kept):
    monkeypatch.setattr(fcntl, "flock", flock)

    def produce_slowly(folder):
        put(faster, "faster")
        (folder / "file").write_text("slower")

    with Store.open() as store:
        assert (store.entry("entry", produce_slowly) / "file").read_text() == kept


def test_an_expression_that_was_evaluated_can_be_cached():
    expression = check("2 + 3", Scope({})).root
    evaluate(expression, {})
    cache = Cache("generator", writable=True)
    cache.put("key", expression)
    assert evaluate(cache.get("key"), {}) == 5
