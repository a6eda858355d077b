"""Reading `python` and `golden` launches, and copying a launcher's files."""

import sys

import pytest

from tests.frontend.loading import errors, load, spec_with
from tests.scratch import Scratch

LAUNCHERS = """
import triton

@triton.jit
def kernel(x, y): ...

def run(x, y=None, *, block=128): ...
"""
TWO_OUTPUTS = ("op: f(Tensor x, Tensor? bias=None, int k=1) -> (Tensor, Tensor)", "golden: return x, x")
TWO_OUTPUTS += ('outputs: {y: "T[M, N]", z: "T[M, N]"}',)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.py").write_text(LAUNCHERS)
    (tmp_path / "broken.py").write_text("\n\ndef run(x:\n")
    return tmp_path


@pytest.mark.parametrize(
    ("launch", "message"),
    [
        ("{python: run(x)}", "`python` needs `source` or `module` beside it"),
        ("{python: run(x), source: k.py, module: m}", "not from both"),
        ("{python: run(x), module: k.py}", "a file goes under `source`"),
        ("{python: run(x), source: gone.py}", "there is no file `gone.py`"),
        ("{python: run(x), source: broken.py}", "broken.py:3: "),
        ("{python: rum(x), source: k.py}", "k.py has no function `rum`; did you mean `run`?"),
        ("{python: 'kernel(x, y)', source: k.py}", "`kernel` at k.py:5 is a kernel"),
        ("{python: 'kernel[(M,)](x, y)', source: k.py}", "name the launcher"),
        ("{python: 'run(x, y, 3)', source: k.py}", "`run` at k.py:7 cannot be called so: too many positional"),
        ("{python: 'run(x, blocks=3)', source: k.py}", "unexpected keyword argument 'blocks'"),
        ("{python: 'run(x, y.t())', source: k.py}", "pass `y` as it is"),
        ("{python: 'run(as_acl(x, 1))', source: k.py}", "`as_acl` is for CANN's kernels"),
        ("{python: run(x), source: k.py, recover: {k: 1}}", "`recover` has no meaning in a `python` launch"),
        ("{python: run(x), source: k.py, outputs: []}", "the output `y` is never launched"),
        ("{aclnn: 'aclnnF(x, k, y)', module: m}", "`module` has no meaning in an `aclnn` launch"),
        ("[goldne]", "did you mean `golden`?"),
    ],
)
def test_mistake(folder, launch, message):
    (error,) = errors(folder, f=spec_with(f"npu: {launch}"))
    assert message in error.message


@pytest.mark.parametrize(
    ("launch", "returns"),
    [
        ("{python: 'f(x, z, out=y)', module: m}", [""]),
        ("{python: 'f(x, y.shape)', module: m}", ["yz"]),
        ("{python: 'f(x, z)', module: m}", ["y"]),
        ("{python: f(x), module: m, outputs: [z, y]}", ["zy"]),
        ("{python: f(x), module: m, fill: {y: 0}}", ["z"]),
        ("{steps: [{python: 'f(x, y)', module: m}, {python: g(x), module: m}]}", ["", "z"]),
        ("{steps: [{python: f(x), module: m, when: k > 1}, {python: g(x), module: m, when: k <= 1}]}", ["yz", "yz"]),
    ],
)
def test_launcher_returns_the_outputs_that_it_is_not_passed(folder, launch, returns):
    catalogue = load(folder, f=spec_with(*TWO_OUTPUTS, f"npu: {launch}"))
    assert ["".join(step.returns) for step in catalogue.ops["f"].launch_steps] == returns
    assert not catalogue.warnings


@pytest.mark.parametrize("launch", ["golden", "[golden]", "{when: k > 1, steps: [golden]}"])
def test_golden_is_a_launch_on_every_chip(folder, launch):
    op = load(folder, f=spec_with(f"npu: {launch}")).ops["f"]
    assert [launch.label for launch in op.launches] == ["golden"] and op.served_socs == op.socs


@pytest.mark.parametrize(
    ("guards", "is_checked", "warnings"),
    [(["bias is None"], True, 1), (["k > 1"], True, 0), (["bias is None", "bias is not None"], False, 0)],
)
def test_output_that_only_guarded_steps_write(folder, guards, is_checked, warnings):
    steps = ", ".join(f"{{aclnn: 'aclnnF(x, k, y)', when: {guard}}}" for guard in guards)
    catalogue = load(folder, f=spec_with(f"npu: {{steps: [{steps}]}}"))
    assert ("y" in catalogue.ops["f"].launches[0].guarded_outputs) == is_checked
    assert len(catalogue.warnings) == warnings


def test_launch_after_one_that_takes_every_call_gets_a_warning(folder):
    (warning,) = load(folder, f=spec_with("npu: [golden, {python: run(x), source: k.py}]")).warnings
    assert warning.message == "this launch is never used: `golden` takes every call before it"


def test_copies_import_each_other_and_keep_their_lines(tmp_path):
    source = """
        import math, blocks as b
        from tiles.sizes import (
            TILE,
        )
        from ...common import SHIFT
        def run(x):
            import tiles.sizes
            return math.prod([b.BLOCK, TILE, tiles.sizes.TILE, tiles.WIDTH, SHIFT])
    """
    specs = {"f": spec_with("npu: {python: run(x), source: my-kernels/run.py}"), "my-kernels/run.py": source}
    specs |= {"my-kernels/blocks.py": "BLOCK = 2", "my-kernels/math.py": "1 / 0", "my-kernels/unused.py": "1 / 0"}
    specs |= {"my-kernels/tiles/sizes.py": "from blocks import BLOCK\nTILE = BLOCK + 1"}
    project = Scratch(tmp_path, specs | {"my-kernels/tiles/__init__.py": "WIDTH = 5"})
    for shift in (7, 11):
        project.write("common.py", f"SHIFT = {shift}")
        project.build()
        code = "from _launchers.specs.my_kernels.run import run; print(run(0), run.__code__.co_firstlineno)"
        printed = project.run(sys.executable, "-B", "-c", code, cwd=project.generated / "scratch_ops").stdout
        assert printed == f"{2 * 3 * 3 * 5 * shift} 6\n"
    assert not any(path.endswith(("math.py", "unused.py")) for path in project.files())

    project.write("specs/f.yaml", spec_with("npu: golden"))
    assert not any("_launchers" in path for path in project.build().files())


def test_build_runs_no_launcher(tmp_path):
    specs = {"f": spec_with("npu: {python: run(x), source: k.py}"), "k.py": "raise SystemExit(3)\ndef run(x): ..."}
    assert "run()" in Scratch(tmp_path, specs).build().main("list").stdout
