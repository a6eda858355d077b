"""The Triton interpreter, and where it is switched on."""

import shutil
import subprocess
import sys

from tests.scratch import REPOSITORY, Scratch

REPORT = "import triton; print(triton.JITFunction.run.__module__)"


def test_operations_and_launches(check_inside):
    check_inside("triton_operations", "triton_launches", env={"TASK_QUEUE_ENABLE": 1, "TRITON_INTERPRET": 1})


def test_only_a_simulated_process_that_imports_triton_has_it(project):
    code = f"import sys; print('opgen.sim.interpreter' in sys.modules); {REPORT}"
    simulated = project.opgen("sim", "--", sys.executable, "-c", code).stdout
    assert simulated.split() == ["False", "opgen.sim.interpreter.launch"]
    plain = subprocess.run([sys.executable, "-c", REPORT], capture_output=True, text=True, check=True).stdout
    assert plain.split() == ["triton.runtime.jit"]


def test_another_triton_imports_but_runs_no_kernel(project, tmp_path):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / "__init__.py").write_text("__version__ = '3.2.0'\nfrom . import runtime\n")
    (tmp_path / "triton" / "runtime.py").write_text("class JITFunction: pass\nclass Config: pass\ndriver = Config()\n")
    code = "import triton; print('imported'); triton.runtime.JITFunction().run()"
    result = project.opgen("sim", "--", sys.executable, "-c", code, status=1, env={"PYTHONPATH": tmp_path})
    assert result.stdout == "imported\n"
    assert "with triton 3.7.1 and ml_dtypes, but triton 3.2.0 is installed" in result.stderr


def test_generated_suites_catch_planted_bugs(tmp_path):
    """`./dev test` runs the example's own suites, which shows that its right kernels pass."""
    example = Scratch(tmp_path, package="triton_ops")
    shutil.copytree(REPOSITORY / "examples" / "triton" / "specs", tmp_path / "specs", dirs_exist_ok=True)
    checks = REPOSITORY / "tests" / "sim" / "inside" / "check_triton_planted.py"
    options = ["-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", "--noconftest", f"--rootdir={REPOSITORY}"]
    example.build().opgen("sim", "--", sys.executable, "-m", "pytest", *options, checks)
