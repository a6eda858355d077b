"""The generated NPU adapter. Starting torch_npu takes seconds, so the checks in inside/ share a few processes."""

import sys
from pathlib import Path

import pytest

from opgen.runtime.compiler import Compiler
from opgen.sim import launcher
from tests.scratch import REPOSITORY

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def project(make_project):
    files = [path for path in (HERE / "specs").rglob("*.*") if "__pycache__" not in path.parts]
    specs = {str(path.relative_to(HERE / "specs")): path.read_text(encoding="utf-8") for path in files}
    return make_project(specs, "adapter_ops").build()


@pytest.fixture(scope="module")
def mock_cann(tmp_path_factory):
    """A folder of custom kernels, where torch_npu looks first."""
    folder = tmp_path_factory.mktemp("mock_cann")
    library = folder / "op_api/lib/libcust_opapi.so"
    library.parent.mkdir(parents=True)
    Compiler.find().run("-std=c++17", "-shared", "-fPIC", HERE / "mock_cann.cpp", "-o", library)
    return folder


@pytest.mark.parametrize(
    ("soc", "queue_mode", "checks"),
    [
        ("Ascend910B", 1, ["arguments", "choice", "formats", "strides", "draws_and_overlap", "queue", "python"]),
        ("Ascend950", 0, ["arguments", "choice", "queue", "python", "host", "autocast", "eager"]),
        ("Ascend910B", 2, ["arguments", "queue", "python", "host", "settings"]),
        ("Ascend310P", 1, ["older_chip"]),
    ],
)
def test_on_the_simulator(project, mock_cann, soc, queue_mode, checks, monkeypatch):
    monkeypatch.setenv("OPGEN_SIM_WITHOUT", "aclnnPickV3,aclnnMocked")
    env = launcher.environment(project.project, soc)
    env |= {"TASK_QUEUE_ENABLE": queue_mode, "MOCK_CANN": mock_cann}
    if "queue" in checks:
        env["ASCEND_CUSTOM_OPP_PATH"] = mock_cann
    options = ["-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", "--noconftest", f"--rootdir={REPOSITORY}"]
    files = [HERE / "inside" / f"check_{name}.py" for name in checks]
    project.run(sys.executable, "-m", "pytest", *options, *files, env=env)


def test_failed_launch_does_not_spoil_later_tests_on_a_chip(project, mock_cann, monkeypatch):
    monkeypatch.setenv("OPGEN_SIM_WITHOUT", "aclnnPickV3,aclnnMocked")
    code = """
        import pytest
        from opgen.testing.plugin import open_device

        open_device("npu")
        import adapter_ops, torch

        x = torch.ones(3).npu()
        with pytest.raises(RuntimeError, match="aclnnMocked failed, with status 561000"):
            adapter_ops.mocked(x, "fails to run")
        print(adapter_ops.pick(x, 0).tolist())
    """
    env = launcher.environment(project.project) | {"ASCEND_CUSTOM_OPP_PATH": mock_cann, "TASK_QUEUE_ENABLE": None}
    assert project.python(code, env=env).stdout == "[-1.0, -1.0, -1.0]\n"


def test_package_links_and_runs_without_torch_npu(project):
    code = "import adapter_ops, torch; print(adapter_ops.by_hand(torch.ones(1, 1).half(), torch.ones(1), 2.0).item())"
    assert project.python(code).stdout == "9.0\n"
