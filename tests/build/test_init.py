import pytest

from opgen.project import find_project


@pytest.fixture
def scratch(make_project):
    scratch = make_project()
    (scratch.root / "pyproject.toml").unlink()
    (scratch.root / "specs").rmdir()
    return scratch


def test_init_starts_a_project_in_a_new_folder(scratch):
    scratch.main("init", "my project", "--package", "my_ops")
    project = find_project(scratch.root / "my project")
    assert (project.package, project.specs.is_dir()) == ("my_ops", True)


@pytest.mark.parametrize("before", [b'[project]\nname = "x"', b"\xef\xbb\xbf# mine\r\n[tool.ruff]\r\nfix = true\r\n"])
def test_init_only_adds_to_what_is_there(scratch, before):
    pyproject = scratch.write("pyproject.toml", before)
    spec = scratch.write("specs/mine.yaml", b"mine")
    scratch.main("init")
    after = pyproject.read_bytes()
    assert after.startswith(before) and spec.read_bytes() == b"mine"
    assert scratch.project.package == "fused_ops"
    assert "already has [tool.opgen]" in scratch.main("init").stdout
    assert pyproject.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "package", "message"),
    [
        (b"[project", "ops", "pyproject.toml: Expected"),
        (b"tool = {ruff = {}}\n", "ops", "defines `tool` inline"),
        (b'[tool.opgen]\npackage = "old"\n', "new", "already names the package 'old'"),
        (b"", "my-ops", "must be letters, digits and inner underscores"),
    ],
)
def test_a_refused_init_changes_nothing(scratch, before, package, message):
    pyproject = scratch.write("pyproject.toml", before)
    assert message in scratch.main("init", "--package", package, status=2).stderr
    assert pyproject.read_bytes() == before and list(scratch.root.iterdir()) == [pyproject]
