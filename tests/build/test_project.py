import pytest

from opgen.errors import OpgenError
from opgen.project import NoProjectError, find_project


def test_a_project_is_found_from_a_folder_inside_it(make_project):
    scratch = make_project(package="mine")
    scratch.write("specs/family/pyproject.toml", "[tool.other]\n")
    project = find_project(scratch.root / "specs/family")
    assert (project.package, project.specs, project.output) == ("mine", scratch.root / "specs", scratch.generated)


def test_outside_a_project_the_error_points_to_init(tmp_path):
    with pytest.raises(NoProjectError, match="`opgen init` starts a project"):
        find_project(tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('pakage = "x"', "has no key `pakage`; did you mean `package`?"),
        ("package = 3", "package must be a non-empty string, not 3"),
        ('package = "my-ops"', "must be letters, digits and inner underscores"),
        ('package = "json"', "is a module of Python's standard library"),
        ('package = "aten"', "is one of torch's own op namespaces"),
        ('output = "."', "would hold the project's own pyproject.toml"),
        ('output = "specs"', "would hold the specs"),
        ('templates = "nowhere"', "templates 'nowhere' is not a folder"),
        ("package = ", "line 2"),
        ('package = "my..ops"', "dots go between its parts"),
        ('package = "my.import"', "is a Python keyword"),
        ('namespace = "my.ops"', "namespace 'my.ops' must be letters"),
        ('package_dir = "src"', "package_dir must end in 'fused_ops'"),
        ('package_dir = "generated/fused_ops"', "package_dir is inside the output"),
        ('package = "specs"\npackage_dir = "specs"', "package_dir 'specs' would hold the specs"),
        ('libraries = "kernels"', "libraries must be a list of non-empty strings"),
        ('libraries = ["libkernels.so"]', "such as 'kernels' for libkernels.so"),
    ],
)
def test_bad_settings_are_refused(tmp_path, table, message):
    (tmp_path / "pyproject.toml").write_text(f"[tool.opgen]\n{table}\n")
    with pytest.raises(OpgenError) as refusal:
        find_project(tmp_path)
    assert message in str(refusal.value)
    assert str(tmp_path / "pyproject.toml") in str(refusal.value)
