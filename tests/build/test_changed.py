"""`opgen test --changed REF`."""

import os

import pytest

from opgen.build.changes import changed_ops
from opgen.build.git import WorkingTree
from tests.scratch import Scratch

SPEC = "op: {}(Tensor x) -> Tensor\ninputs:\n  x: float32[N]\noutputs:\n  y: float32[N]\ngolden: return {}\n{}"
SPECS = {
    "plain": SPEC.format("plain", "x", ""),
    "formula": SPEC.format("formula", "x", "backward:\n  x: plain(y.grad)\n"),
    "heir": "op: heir(Tensor x) -> Tensor\nlike: by_hand\n",
    "in_golden": SPEC.format("in_golden", "torch.ops.scratch_ops.formula(x) + torch.ops.scratch_ops.spare(x)", ""),
    "spare": SPEC.format("spare", "x", ""),
    "by_hand": SPEC.format("by_hand", "x", "cpu: {function: run, source: run.cpp}\n"),
    "run.cpp": '#include "part.h"\nvoid run(const at::Tensor& x, at::Tensor& y) {}\n',
    "part.h": "// a part\n",
}
ALL = {"plain", "formula", "heir", "in_golden", "spare", "by_hand"}
SETTINGS = '[tool.opgen]\npackage = "scratch_ops"\ninclude_dirs = ["include"]\n'


def git(scratch, *arguments):
    identity = ["-c", "user.name=opgen", "-c", "user.email=opgen@example.invalid"]
    scratch.run("git", *identity, *arguments, cwd=scratch.root.parent, env={"GIT_CONFIG_GLOBAL": os.devnull})


def commit(scratch, *paths):
    git(scratch, "add", "--", *(paths or ["."]))
    git(scratch, "commit", "-qm", "A change")


def in_a_repository(folder, specs=SPECS, settings=SETTINGS):
    scratch = Scratch(folder / "my ops", specs)
    scratch.write("pyproject.toml", settings)
    git(scratch, "init", "-q")
    return scratch.build()


def append(scratch, path, text="# more\n"):
    file = scratch.root / path
    scratch.write(path, (file.read_text() if file.exists() else "") + text)


def changed(scratch, ref="HEAD"):
    scratch.build()
    return set(changed_ops(scratch.project, WorkingTree.beside(ref, scratch.root)))


@pytest.fixture(params=["committed", "ignored", "untracked"])
def scratch(tmp_path, request):
    """By what git does with the output."""
    scratch = in_a_repository(tmp_path)
    scratch.write(".gitignore", "generated\n" if request.param == "ignored" else "")
    commit(scratch, ".", *([":!my ops/generated"] if request.param == "untracked" else []))
    return scratch


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("generated/scratch_ops/_runtime/__pycache__/loader.pyc", "", set()),
        ("pyproject.toml", "[tool.other]\n", set()),
        ("pyproject.toml", 'namespace = "other"\n', ALL),
        ("specs/plain.yaml", "# more\n", {"plain", "formula", "in_golden"}),
        ("specs/by_hand.yaml", "# more\n", {"by_hand", "heir"}),
        ("specs/part.h", "// more\n", {"by_hand", "heir"}),
        ("include/vendor.h", "", {"by_hand", "heir"}),
        ("specs/new.yaml", SPEC.format("new", "x", ""), {"new"}),
    ],
)
def test_a_change_selects_its_ops_and_their_callers(scratch, path, text, expected):
    append(scratch, path, text)
    assert changed(scratch) == expected


def test_a_committed_removal_selects_what_still_calls_the_op(scratch):
    (scratch.root / "specs/spare.yaml").unlink()
    commit(scratch, "my ops/specs")
    assert changed(scratch, "HEAD~") == {"in_golden"}


@pytest.mark.parametrize(
    ("package_dir", "path", "expected"),
    [
        ("", "generated/scratch_ops/csrc/spare.cpp", {"spare", "in_golden"}),
        ("", "generated/tests/test_heir.py", {"heir"}),
        ("", "generated/scratch_ops/_runtime/loader.py", ALL),
        ('package_dir = "src/scratch_ops"\n', "src/scratch_ops/_ops/heir.py", {"heir"}),
    ],
)
def test_what_another_opgen_generated_differs(tmp_path, package_dir, path, expected):
    scratch = in_a_repository(tmp_path, settings=SETTINGS + package_dir)
    append(scratch, path)
    commit(scratch)
    assert changed(scratch) == expected


def test_a_launchers_module_may_be_any_python_file(tmp_path):
    unread = SPEC.format("unread", "x", "npu:\n  python: launch(x, y)\n  module: my_kernels\n")
    scratch = in_a_repository(tmp_path, {"plain": SPECS["plain"], "unread": unread})
    commit(scratch)
    assert changed(scratch) == set()
    append(scratch, "my_kernels.py")
    assert changed(scratch) == {"unread"}


def test_a_spec_that_git_ignores_always_differs(tmp_path):
    scratch = in_a_repository(tmp_path)
    scratch.write(".gitignore", "heir.yaml\n")
    commit(scratch)
    assert changed(scratch) == {"heir"}


def test_the_command_runs_the_changed_among_the_named_ops(tmp_path, monkeypatch):
    scratch, commands = in_a_repository(tmp_path), []
    commit(scratch)
    monkeypatch.setattr("opgen.cli.runner.run_child", lambda command, env: commands.append(command) or 0)
    assert "no op to test has changed since HEAD" in scratch.main("test", "--changed", "HEAD").stdout
    append(scratch, "specs/plain.yaml")
    assert "no op to test has changed" in scratch.main("test", "heir", "--changed", "HEAD").stdout
    assert "2 ops to test, as changed" in scratch.main("test", "--changed", "HEAD", "heir", "plain", "formula").stderr
    [command] = commands
    assert [word for word in command if word.endswith(".py")] == [
        "generated/tests/test_formula.py",
        "generated/tests/test_plain.py",
    ]


def test_no_repository_and_a_bad_ref_are_errors(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    scratch = Scratch(tmp_path / "my ops", SPECS)
    assert "is not in a git repository" in scratch.main("test", "--changed", "HEAD", status=2).stderr
    git(scratch, "init", "-q")
    commit(scratch)
    for ref in ("mian", "", "--all", "HEAD:my ops"):
        assert f"git has no commit `{ref}`" in scratch.main("test", f"--changed={ref}", status=2).stderr
