"""The compile cache, on a toy package whose sources include nothing and so compile at once."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from opgen.runtime.compiler import CompileError, Compiler, Target
from opgen.runtime.kernels import ALL_KERNELS, kernels_folder
from opgen.runtime.library import Library, key_of, prebuild, prebuilt_path
from opgen.runtime.store import Store

SOURCES = ["csrc/one.cpp", "csrc/two.cpp"]
# Notes each file that it makes. With KILL_AT set, it kills the process that asks for that source.
COMPILER = """#!/bin/sh
case "$*" in *"${KILL_AT:-no source}"*) kill -9 $PPID; exit 1 ;; esac
case " $* " in *" -M "*) exec g++ "$@" ;; esac
for word; do case $word in *.cpp | *.gch | */toy.so) basename "$word" >> "$(dirname "$0")/log" ;; esac; done
exec g++ "$@"
"""
BUILD = f"""
import sys
from pathlib import Path
from opgen.runtime.compiler import Target
from opgen.runtime.library import Library
from opgen.runtime.store import Store

with Store.open() as store:
    print(Library(Path(sys.argv[1]), {SOURCES}, [], Target.find(npu=False)).build(store))
"""
EVERYTHING = ["one.cpp", "prelude.h.gch", "toy.so", "two.cpp"]


class Toy:
    def __init__(self, root):
        self.package = root / "toy"
        self.compiler = root / "cxx"
        self.compiler.write_text(COMPILER)
        self.compiler.chmod(0o755)
        self.write("_runtime/csrc/opgen/op.h", "#pragma once\nconstexpr int base = 10;\n")
        self.define("one", "base + 1")
        self.define("two", "base + 2")

    def write(self, path, text):
        (self.package / path).parent.mkdir(parents=True, exist_ok=True)
        (self.package / path).write_text(text)

    def define(self, name, value):
        function = f'extern "C" [[gnu::visibility("default")]] int {name}() {{ return {value}; }}'
        include = "<opgen/op.h>" if name == "two" else '"opgen/op.h"'  # two.cpp stands for a hand-written kernel
        self.write(f"csrc/{name}.cpp", f"#include {include}\n{function}\n")

    def values(self, target=None):
        with Store.open() as store:
            library = Library(self.package, SOURCES, [], target or Target.find(npu=False)).build(store)
        return ctypes.CDLL(library).one(), ctypes.CDLL(kernels_folder(library) / ALL_KERNELS).two()

    def start(self):
        return subprocess.Popen([sys.executable, "-c", BUILD, self.package], stdout=subprocess.PIPE)

    def made(self):
        """What the compiler has made since the last time."""
        log = self.compiler.with_name("log")
        names = sorted(log.read_text().split())
        log.write_text("")
        return names


@pytest.fixture
def toy(tmp_path, monkeypatch):
    toy = Toy(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    monkeypatch.setenv("CXX", str(toy.compiler))
    return toy


def test_only_what_changed_is_compiled_and_that_is_announced(toy, capsys):
    assert (toy.values(), toy.made()) == ((11, 12), EVERYTHING)
    progress = capsys.readouterr().err
    assert "toy: compiling for CPU into" in progress and "[4/4] toy.so" in progress

    assert (toy.values(), toy.made(), capsys.readouterr().err) == ((11, 12), [], "")
    toy.define("two", "base + 5")
    assert (toy.values(), toy.made()) == ((11, 15), ["toy.so", "two.cpp"])
    toy.write("_runtime/csrc/opgen/op.h", "#pragma once\nconstexpr int base = 20;\n")
    assert (toy.values(), toy.made()) == ((21, 25), EVERYTHING)


def test_other_flags_another_compiler_or_another_torch_compile_afresh(toy, monkeypatch):
    assert (toy.values(), toy.made()) == ((11, 12), EVERYTHING)
    monkeypatch.setenv("CXXFLAGS", "-O1")
    assert (toy.values(), toy.made()) == ((11, 12), EVERYTHING)
    toy.compiler.write_text(COMPILER + "# the next release\n")
    assert (toy.values(), toy.made()) == ((11, 12), EVERYTHING)
    torch = Target.find(npu=False).torch
    newer = Target(type(torch)(torch.folder, torch.version_file + "# patched"), None)
    assert (toy.values(newer), toy.made()) == ((11, 12), EVERYTHING)


def test_a_killed_compile_leaves_no_lock_and_goes_on_where_it_stopped(toy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("KILL_AT", "one.cpp")
        patch.setenv("MAX_JOBS", "1")
        with toy.start() as killed:
            assert killed.wait() == -9
    assert toy.made() == ["prelude.h.gch", "two.cpp"]
    assert (toy.values(), toy.made()) == ((11, 12), ["one.cpp", "toy.so"])


def test_an_installed_library_has_a_key_that_follows_its_source(toy, tmp_path):
    library, keys = prebuilt_path(tmp_path / "site", Target.find(npu=False)), []
    for value in ("1", "2", "1"):
        toy.define("one", value)
        prebuild(toy.package, SOURCES[:1], [], tmp_path / "site")
        noted = key_of(library)
        library.with_suffix(".key").unlink()
        keys.append((noted, key_of(library)))
    assert keys[0] == keys[2] and set(keys[0]).isdisjoint(keys[1])


def test_two_compiles_at_once_do_the_work_once(toy):
    first, second = toy.start(), toy.start()
    assert first.communicate() == second.communicate()
    assert (first.returncode, second.returncode, toy.made()) == (0, 0, EVERYTHING)


def test_a_compiler_error_is_shown_and_not_remembered(toy):
    toy.define("one", "missing")
    with pytest.raises(CompileError, match=r"one\.cpp:2:\d+: error: .missing."):
        toy.values()
    toy.define("one", "7")
    assert toy.values() == (7, 12)


def test_without_a_compiler_the_error_says_what_to_install(toy, monkeypatch):
    monkeypatch.delenv("CXX")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CompileError, match=r"no C\+\+ compiler is on the path: install g\+\+"):
        toy.values()


def test_an_included_file_recompiles_only_what_reaches_it(toy):
    toy.write("csrc/two.cpp", '#include "kernel/outer.cpp"\n')
    toy.write("csrc/kernel/outer.cpp", '#include "../inner.inc"\n')
    function = 'extern "C" [[gnu::visibility("default")]] int two() { return %d; }\n'
    toy.write("csrc/inner.inc", function % 2)
    assert (toy.values(), toy.made()) == ((11, 2), EVERYTHING)
    toy.write("csrc/inner.inc", function % 3)
    assert (toy.values(), toy.made()) == ((11, 3), ["toy.so", "two.cpp"])


def test_a_new_op_recompiles_only_its_group(toy):
    names = [f"op{number}" for number in range(30)]
    for number, name in enumerate(names):
        toy.define(name, str(number))
    sources = [f"csrc/{name}.cpp" for name in names]
    with Store.open() as store:
        Library(toy.package, sources[1:], [], Target.find(npu=False)).build(store)
        toy.made()
        library = ctypes.CDLL(Library(toy.package, sources, [], Target.find(npu=False)).build(store))
    assert [getattr(library, name)() for name in names] == list(range(30))
    recompiled = [name for name in toy.made() if name.endswith(".cpp")]
    assert "op0.cpp" in recompiled and len(recompiled) <= 9


@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH"])
def test_a_header_from_the_search_path_is_followed(toy, tmp_path, monkeypatch, variable):
    (folder := tmp_path / "my headers").mkdir()
    monkeypatch.setenv(variable, str(folder))
    toy.write("csrc/two.cpp", '#include <mine.h>\nextern "C" [[gnu::visibility("default")]] int two() { return N; }\n')
    (folder / "mine.h").write_text("#define N 2\n")
    assert (toy.values(), toy.made()) == ((11, 2), EVERYTHING)
    (folder / "mine.h").write_text("#include <deeper.h>\n")
    for number in (3, 4):
        (folder / "deeper.h").write_text(f"#define N {number}\n")
        assert (toy.values(), toy.made()) == ((11, number), ["toy.so", "two.cpp"])
    assert (toy.values(), toy.made()) == ((11, 4), [])


@pytest.mark.parametrize("kept", [None, 0, 100])
def test_a_cached_file_that_is_deleted_or_cut_short_is_made_again(toy, tmp_path, kept):
    with toy.start() as first:
        first.communicate()
    toy.made()
    for file in [path for path in (tmp_path / "a cache").rglob("*") if path.suffix in (".so", ".o", ".gch")]:
        if kept is None:
            file.unlink()
        else:
            file.write_bytes(file.read_bytes()[:kept])
    assert (toy.values(), toy.made()) == ((11, 12), EVERYTHING)


def test_the_compiler_starts_while_another_thread_changes_the_environment(tmp_path):
    """The loader compiles while torch is imported, which sets variables."""
    compiler, log = Compiler(("sh", "-c"), ""), tmp_path / "log"
    names = [f"OPGEN_TEST_{number}" for number in range(300)]
    with ThreadPoolExecutor(1) as pool:
        runs = [pool.submit(compiler.run, f"printf x >> '{log}'") for _ in range(40)]
        while not runs[-1].done():
            os.environ.update(dict.fromkeys(names, "1"))
            for name in names:
                del os.environ[name]
    assert [run.exception() for run in runs if run.exception()] == []
    assert log.read_text() == "x" * 40
