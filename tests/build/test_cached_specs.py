"""Specs that come from the cache are those on disk, and only the ones asked for are read."""

import pickle

import pytest

from opgen import frontend
from opgen.errors import SpecError
from opgen.frontend import load_catalogue
from opgen.model.callees import with_callees
from opgen.project import specs
from opgen.sim.kernels import kernel_specs
from tests.build.specs import NEGATE, SCALE
from tests.scratch import Scratch

KERNEL = "void run(const at::Tensor& x, at::Tensor& y) {}\n"
SPEC = "op: {}(Tensor x) -> Tensor\ninputs:\n  x: float32[N]\noutputs:\n  y: float32[N]\ngolden: return x\n{}\n"
BY_HAND = SPEC.format("by_hand", "cpu: {function: run, source: run.cpp}")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    scratch = Scratch(tmp_path / "project", {"negate": NEGATE, "scale": SCALE, "by_hand": BY_HAND, "run.cpp": KERNEL})
    scratch.project.load()
    return scratch


def afresh(scratch):
    return load_catalogue(scratch.root / "specs", scratch.root).ops


def test_a_second_load_reads_only_the_op_that_is_asked_for(scratch, monkeypatch):
    expected = afresh(scratch)["negate"]
    monkeypatch.delattr(frontend, "load_catalogue")
    catalogue, read, loads = scratch.project.load(), [], pickle.loads
    monkeypatch.setattr(specs.pickle, "loads", lambda data: read.append(op := loads(data)) or op)
    assert with_callees(catalogue.select(["negate"]), catalogue.ops) == ["negate"]
    assert "scale" in catalogue.ops and read == [expected]


@pytest.mark.parametrize(
    "change",
    [
        lambda scratch: scratch.write("specs/negate.yaml", NEGATE.replace("return -x", "return +x")),
        lambda scratch: scratch.write("specs/more/new.yaml", SPEC.format("new", "")),
        lambda scratch: scratch.write("specs/run.cpp", KERNEL.replace("{}", "{ y.zero_(); }")),
        lambda scratch: (scratch.root / "specs/scale.yaml").unlink(),
    ],
)
def test_any_change_shows(scratch, change):
    before = afresh(scratch)
    change(scratch)
    assert dict(scratch.project.load().ops) == afresh(scratch) != before


def test_a_new_mistake_is_reported(scratch):
    (scratch.root / "specs/run.cpp").unlink()
    with pytest.raises(SpecError, match="run.cpp"):
        scratch.project.load()


def test_a_damaged_entry_is_a_miss(scratch, tmp_path):
    [entry] = (tmp_path / "cache/opgen/generated").iterdir()
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    assert dict(scratch.project.load().ops) == afresh(scratch)


@pytest.mark.parametrize(("file", "text"), [("negate.yaml", NEGATE.replace("-x", "+x")), ("run.cpp", f"{KERNEL}// 2")])
def test_a_file_saved_during_a_load_is_read_again(scratch, monkeypatch, file, text):
    def load_then_save(*arguments):
        catalogue = load_catalogue(*arguments)
        scratch.write(f"specs/{file}", text)
        return catalogue

    scratch.write("specs/new.yaml", SPEC.format("new", ""))
    with monkeypatch.context() as patch:
        patch.setattr(frontend, "load_catalogue", load_then_save)
        scratch.project.load()
    assert dict(scratch.project.load().ops) == afresh(scratch)


@pytest.mark.parametrize(
    ("name", "launch", "stand_in"),
    [
        ("mine", "aclnn: aclnnMine(x, y)", "npu_rms_norm"),
        ("mine", "aclnn: aclnnRmsNorm(x, y)", "mine"),
        ("npu_rms_norm", "aclop: RmsNorm(x)", None),
        ("npu_rms_norm", "golden", "npu_rms_norm"),
    ],
)
def test_a_projects_spec_wins_over_the_catalogue(make_project, name, launch, stand_in):
    project = make_project({name: SPEC.format(name, f"npu:\n  {launch}")}).project
    found = kernel_specs(project).get("aclnnRmsNorm")
    assert (found and found.ops[0].name) == stand_in
    assert not found or found.is_shipped == (stand_in != "mine")
