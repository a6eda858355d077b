import pytest

from opgen.folders import BUILT_IN_TEMPLATES
from tests.build.specs import NEGATE

OVERRIDE = "my templates/project/pyproject.toml.j2"
SHIFTED = """
    op: shifted(Tensor x) -> (Tensor, SymInt)
    inputs: {x: "float32[N]"}
    outputs: {y: "float32[N]", seed: SymInt}
    random: {advance: N}
    golden: return x * (seed % 3)
    backward: {x: y.grad * (seed % 3)}
"""


@pytest.fixture
def scratch(make_project):
    scratch = make_project({"negate": NEGATE})
    scratch.write("pyproject.toml", '[tool.opgen]\npackage = "scratch_ops"\ntemplates = "my templates"\n')
    return scratch


def test_an_override_changes_its_file_alone_and_can_reuse_ours(scratch, make_project):
    plain = make_project({"negate": NEGATE}).build().files()
    for line in ("# first", "# second"):
        scratch.write(OVERRIDE, '{% include "opgen/project/pyproject.toml.j2" %}\n{% include "footer.j2" %}\n')
        scratch.write("my templates/footer.j2", line + " {{ package }}\n")
        assert scratch.main("build").stderr == ""
        assert scratch.files() == plain | {"pyproject.toml": plain["pyproject.toml"] + f"{line} scratch_ops\n".encode()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{{ pakage }}", "'pakage' is undefined"),
        ("{% if %}", "Expected an expression"),
        ('{% include "gone.j2" %}', "there is no template gone.j2"),
        ("{{ package.__class__ }}", "access to attribute '__class__' of 'Package' object is unsafe"),
    ],
)
def test_a_fault_in_an_override_has_its_file_and_line(scratch, line, message):
    scratch.write(OVERRIDE, f"# fine\n{line}\n")
    assert f"{OVERRIDE}:2: {message}" in scratch.main("build", status=2).stderr
    assert not scratch.generated.exists()


def test_a_misspelt_override_gets_a_warning(scratch):
    scratch.write("my templates/project/pyproject.j2", "")
    warning = "pyproject.j2:1:1: warning: this replaces no template; did you mean `project/pyproject.toml.j2`?"
    assert warning in scratch.main("build").stderr


def test_an_override_of_the_packages_init_has_the_ops_as_its_own_names(scratch):
    own_code = "\n\ndef twice(x):\n    return negate(negate(x))\n"
    scratch.write("my templates/python/init.py.j2", '{% include "opgen/python/init.py.j2" %}' + own_code)
    init = scratch.build().files()["scratch_ops/__init__.py"].decode()
    assert "\nfrom ._ops.negate import negate\n" in init
    assert "lazy" not in init


@pytest.mark.parametrize("variable", ["draw", "numbers", "restoring"])
def test_an_override_from_before_a_key_cannot_drop_its_code(scratch, variable):
    for name in ("cpp/op.cpp.j2", "cpp/backward.j2"):
        text = (BUILT_IN_TEMPLATES / name).read_text(encoding="utf-8")
        text = text.replace(f"if {variable} %", "if false %").replace(f"in {variable} %", "in [] %")
        scratch.write(f"my templates/{name}", text)
    scratch.build()
    scratch.write("specs/shifted.yaml", SHIFTED)
    assert f"leave out `{variable}`, which shifted needs" in scratch.main("build", status=2).stderr
