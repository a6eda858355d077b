"""An unsupported version is one line. `./dev versions` runs the supported ones."""

import sys

import pytest

from opgen.runtime.compiler import CompileError, Compiler, Target


@pytest.fixture
def install(tmp_path, monkeypatch):
    def as_installed(name, version):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").touch()
        (tmp_path / name / "version.py").write_text(f"__version__ = '{version}'\n")
        monkeypatch.delitem(sys.modules, name, raising=False)

    monkeypatch.syspath_prepend(tmp_path)
    return as_installed


@pytest.mark.parametrize(
    ("torch", "torch_npu", "line"),
    [
        ("2.6.0+cpu", "2.6.0", "these ops support torch 2.7 to 2.13, not 2.6.0+cpu"),
        ("2.14.1", "2.14.0", "these ops support torch 2.7 to 2.13, not 2.14.1; to try it anyway, set OPGEN_TRY_NEWER"),
        ("2.10.0", "2.9.0.post2", "torch 2.10.0 needs torch_npu 2.10, not 2.9.0.post2"),
        ("2.8.0", "2.8.0", "these ops do not support torch_npu 2.8.0; install the newest patch release of 2.8"),
    ],
)
def test_torch_and_torch_npu(install, torch, torch_npu, line):
    install("torch", torch)
    install("torch_npu", torch_npu)
    with pytest.raises(CompileError) as refusal:
        Target.find(npu=True)
    assert str(refusal.value).startswith(line) and "\n" not in str(refusal.value)


def test_a_newer_torch_can_be_tried(install, monkeypatch):
    install("torch", "2.14.1")
    monkeypatch.setenv("OPGEN_TRY_NEWER_TORCH", "1")
    assert Target.find(npu=False).torch.version == "2.14.1"


def test_an_old_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "g++ -U__GNUC__ -D__GNUC__=9")
    with pytest.raises(CompileError, match=r"^these ops need g\+\+ 10 or later, not 9;"):
        Compiler.find().require_supported()
