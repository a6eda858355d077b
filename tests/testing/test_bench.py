"""`opgen bench`. No test here asks anything of a time."""

import re

import pytest

from opgen.testing import timing
from opgen.testing.devices import Cpu


def test_a_row_has_both_times_and_their_ratio():
    row = timing.Timing("decode", kernel=5e-4, golden=1.25e-3).row
    assert row == ("decode", "500.0 us", "1.25 ms", "2.50x", "")


def test_each_written_and_large_case_is_timed(planted, make_project, monkeypatch):
    files = {path.name: path.read_text() for path in (planted.scratch.root / "specs").iterdir()}
    files["layer_norm.yaml"] += (
        "tests:\n  cases: {row: {x: [1, 8], T: float32}}\n  large: {big: {x: [9, 8], T: float16}}\n"
    )
    op = make_project(files).project.load().ops["layer_norm"]
    monkeypatch.setattr(timing, "_SECONDS_FOR_EACH", 0.001)
    timings = list(timing.time_op(op, planted.package, Cpu()))
    assert {case.case.partition("-")[0] for case in timings} == {"row", "big"}
    assert all(case.kernel > 0 and case.golden > 0 for case in timings)


def test_without_a_written_case_the_largest_generated_one_is_timed(planted):
    printed = planted.scratch.opgen("bench", "layer_norm", "--device", "cpu").stdout
    assert re.fullmatch(r"layer_norm on the CPU\ncase .*\n\S+( +[\d.]+ [mu]s){2} +[\d.]+x +the largest .*\n", printed)


@pytest.mark.parametrize(
    ("device", "env", "message"),
    [
        ("sim", {}, "times on the simulator say nothing"),
        ("npu", {"OPGEN_SIM_SOC": "Ascend910B"}, "times on the simulator say nothing"),
        ("npu", {}, "f has no kernel under `npu`"),
        ("cpu", {}, "f has no `cpu` kernel"),
    ],
)
def test_only_a_real_kernel_is_timed(make_project, monkeypatch, device, env, message):
    spec = (
        "{op: f(Tensor x) -> Tensor, inputs: {x: 'int8[N]'}, outputs: {y: 'int8[N]'}, golden: return -x, npu: golden}"
    )
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert message in make_project({"f": spec}).main("bench", "f", "--device", device, status=2).stderr
