"""The package inside the user's own project, as docs/project.md shows it."""

import sys

import pytest

from opgen.project.needed import loading_only
from tests.build.specs import NEGATE, TWO
from tests.scratch import REPOSITORY, Scratch, blocks

UNPREPARED = {"TORCH_DEVICE_BACKEND_AUTOLOAD": None}
SETTINGS = '[tool.opgen]\npackage = "my_project._ops"\npackage_dir = "{}/my_project/_ops"\n'
# The simulator's device memory is the host's, so a host function can stand in for the AscendC kernel.
KERNEL = """
#include <cstdint>

extern "C" uint32_t aclrtlaunch_scale(uint32_t, void*, float* x, float* y, int64_t size, float factor) {
  for (int64_t i = 0; i < size; ++i) y[i] = x[i] * factor;
  return 0;
}
"""
ON_THE_CPU = "#include <ATen/core/Tensor.h>\nvoid negate_cpu(const at::Tensor& x, at::Tensor& y) { y.copy_(x.neg()); }"
CALLER = """
import torch
from my_project import _ops

x = torch.tensor([1.0, 2.0])
print(_ops.__file__.split("/")[-4], torch.ops._C_mine.negate(x).tolist())
try:
    print(_ops.scale(x.npu(), 3.0).cpu().tolist())
except RuntimeError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    negate = NEGATE + "cpu: {function: negate_cpu, source: negate.cpp}\n"
    scratch = Scratch(tmp_path_factory.mktemp("own"), {"negate": negate, "negate.cpp": ON_THE_CPU})
    for _, file, text in blocks(REPOSITORY / "docs/project.md"):
        if file:
            scratch.write(file, text)
    scratch.write("src/my_project/__init__.py", "")
    scratch.write("kernels/scale.cpp", KERNEL)
    scratch.write("kernels/CMakeLists.txt", "add_library(kernels SHARED scale.cpp)\n")
    return scratch.build()


def install(project, folder):
    pip = [sys.executable, "-m", "pip"]
    options = ["--no-build-isolation", "--no-deps", "--no-index"]
    project.run(*pip, "wheel", *options, "--wheel-dir", folder, ".", env=UNPREPARED)
    [wheel] = folder.glob("*.whl")
    assert "none-any" not in wheel.name
    project.run(*pip, "install", *options, "--target", folder / "site", wheel)

    code = """
        import sys
        sys.modules["opgen"] = None
        import my_project._ops, torch
        print(my_project._ops.negate(torch.ones(1)).item(), my_project._ops.scale(torch.ones(1), 2.0).item())
    """
    env = UNPREPARED | {"PYTHONPATH": folder / "site", "CXX": "no-compiler", "XDG_CACHE_HOME": folder / "cache"}
    assert project.python(code, env=env).stdout == "-1.0 2.0\n"
    assert not (folder / "cache").exists()


def call_on_the_simulator(project, folder):
    env = {"PYTHONPATH": folder / "site"}
    return project.opgen("sim", "--", sys.executable, "-c", CALLER, cwd=folder, env=env).stdout.splitlines()


def test_only_the_package_goes_into_the_source_tree(project):
    assert (project.root / "src/my_project/_ops/csrc/scale.cpp").is_file()
    assert {path.split("/")[0] for path in project.files()} == {".clang-format", ".opgen.toml", "docs", "tests"}
    assert "torch.ops._C_mine.scale" in (project.generated / "docs/scale.md").read_text()
    project.main("check")


def test_the_generated_tests_find_the_package(project):
    assert " passed" in project.opgen("test", "negate", "-k", "test_values or test_opcheck").stdout


def test_a_run_also_loads_the_ops_that_the_parent_package_looks_up(project):
    def loaded():
        catalogue = project.project.load()
        return loading_only(catalogue.select(["negate"]), catalogue, project.project)["OPGEN_OPS"].split()

    try:
        project.write("src/my_project/__init__.py", "from ._ops import scale\n")
        assert loaded() == ["my_project._ops.negate"]
        project.write(
            "src/my_project/__init__.py", "from . import _ops\nimport torch\nOP = torch.ops._C_mine.scale.default\n"
        )
        assert loaded() == ["my_project._ops.negate", "my_project._ops.scale"]
        assert " passed" in project.opgen("test", "negate", "-k", "test_values").stdout
    finally:
        project.write("src/my_project/__init__.py", "")


def test_a_setuptools_wheel_whose_kernel_library_is_missing(project, tmp_path):
    install(project, tmp_path)
    negated, error = call_on_the_simulator(project, tmp_path)
    assert negated == "site [-1.0, -2.0]"
    assert error.startswith("scale: its kernel `launch_scale` could not be loaded: libkernels.so: cannot open")
    assert "undefined symbol: aclrtlaunch_scale" in error


def test_a_cmake_wheel_with_its_kernel_library(project, tmp_path):
    settings = (project.root / "pyproject.toml").read_text()
    backend = '[build-system]\nrequires = ["scikit-build-core"]\nbuild-backend = "scikit_build_core.build"\n'
    project.write("pyproject.toml", backend + settings)
    try:
        install(project, tmp_path)
    finally:
        project.write("pyproject.toml", settings)
    assert call_on_the_simulator(project, tmp_path) == ["site [-1.0, -2.0]", "[3.0, 6.0]"]


def test_a_namespace_is_shared_with_other_ops_and_another_package(project, make_project, tmp_path):
    kernel = "#include <gain.h>\nvoid fill(const at::Tensor&, at::Tensor& y) { y.fill_(gain()); }"
    gained = NEGATE.replace("negate", "gained") + "cpu: {function: fill, source: fill.cpp}\n"
    other = make_project({"doubled": NEGATE.replace("negate", "doubled").replace("-x", "2 * x"), "gained": gained})
    other.write("specs/fill.cpp", kernel)
    other.write("vendor/gain.h", "int gain();\n")
    other.write("vendor/gain.cpp", "int gain() { return 7; }\n")
    other.run("sh", "-c", "cd vendor && g++ -fPIC -c gain.cpp && ar rcs libgain.a gain.o")
    other.write(
        "pyproject.toml",
        """
        [tool.opgen]
        package = "theirs._ops"
        namespace = "_C_mine"
        include_dirs = ["vendor"]
        library_dirs = ["vendor"]
        libraries = ["gain"]
        """,
    )
    code = """
        import torch
        library = torch.library.Library("_C_mine", "DEF")
        library.impl(library.define("by_hand(Tensor x) -> Tensor"), torch.abs, "CPU")
        import my_project._ops, theirs._ops
        ops, x = torch.ops._C_mine, torch.ones(1)
        print([y.item() for y in (ops.by_hand(-x), ops.scale(x, 3.0), ops.doubled(x), ops.gained(x))])
    """
    path = f"{project.root / 'src'}:{other.build().generated}"
    assert other.python(code, env={"PYTHONPATH": path}).stdout == "[1.0, 3.0, 2.0, 7.0]\n"


def test_a_package_that_moves_leaves_nothing_behind(make_project):
    scratch = make_project(TWO).build()
    mine = scratch.write("lib/my_project/__init__.py", "")
    for place in ("lib", "src"):
        scratch.write("pyproject.toml", SETTINGS.format(place))
        assert ": left over" in scratch.main("check", status=1).stdout
        scratch.build().main("check")
    assert not (scratch.generated / "scratch_ops").exists()
    assert list(mine.parent.iterdir()) == [mine]

    (scratch.root / "specs/negate.yaml").unlink()
    assert "src/my_project/_ops/csrc/negate.cpp: left over" in scratch.main("check", status=1).stdout


def test_the_users_own_package_is_not_overwritten(make_project):
    scratch = make_project(TWO).build()
    mine = scratch.write("src/my_project/_ops/__init__.py", "mine")
    scratch.write("pyproject.toml", SETTINGS.format("src"))
    assert "_ops/__init__.py is in the way" in scratch.main("build", status=2).stderr
    assert mine.read_text() == "mine"


def test_two_projects_cannot_share_a_package_dir(make_project):
    first, second = make_project(TWO), make_project({"negate": NEGATE})
    for scratch in (first, second):
        scratch.write("pyproject.toml", SETTINGS.format(first.root / "src"))
    first.build()
    assert "is the package_dir of the project in" in second.main("build", status=2).stderr
    first.main("check")
