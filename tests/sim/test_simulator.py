"""`opgen sim`. Starting torch_npu takes seconds, so the checks in inside/ share a few processes."""

import json
import signal
import sys

from opgen.ascend import CHIPS, SOCS, find_chip

WITHOUT_GELU = {"OPGEN_SIM_WITHOUT": "aclnnGeluV2"}
RMS_NORM = (
    "import torch, torch_npu; x, gamma = torch.tensor([[2.0, -2.0]]).npu(), torch.full([2], 3.0).npu(); "
    "print(torch_npu.npu_rms_norm(x, gamma, 0.0)[0].tolist())"
)


def test_default_chip_with_the_task_queue(check_inside):
    check_inside(
        "device",
        "aten",
        "chips",
        "formats",
        "graphs",
        "stand_ins",
        "steps",
        "workspace",
        env={"TASK_QUEUE_ENABLE": 1, **WITHOUT_GELU},
    )


def test_ascend950_without_the_task_queue(check_inside):
    env = {"TASK_QUEUE_ENABLE": 0, **WITHOUT_GELU}
    check_inside(
        "chips", "formats", "graphs", "stand_ins", "steps", "workspace", options=["--soc", "Ascend950"], env=env
    )


def test_replace_and_trace_with_queue_mode_2(check_inside, tmp_path):
    (trace := tmp_path / "trace.jsonl").write_text("left over\n")
    result = check_inside(
        "replace", "device", "workspace", options=["--replace", "--trace", trace], env={"TASK_QUEUE_ENABLE": 2}
    )
    assert "--replace sent these calls to sim_ops: npu_fast_gelu (4), stretch (1)" in result.stderr
    tensor = {"dtype": "float32", "shape": [2], "format": "ND", "strides": [1], "offset": 0}
    first = json.loads(trace.read_text().splitlines()[0])
    assert (first["kernel"], first["golden"], first["arguments"]) == ("aclnnFastGelu", "npu_fast_gelu", [tensor] * 2)


def test_outside_a_project_the_catalogue_serves_and_an_unawaited_fault_fails_the_process(project, tmp_path):
    code = f"{RMS_NORM}; torch.ops.npu.npu_mish(torch.ones(2).npu()); print('done')"
    result = project.opgen(
        "sim", "--", sys.executable, "-c", code, status=1, cwd=tmp_path, env={"TASK_QUEUE_ENABLE": 1}
    )
    assert result.stdout == "[[3.0, -3.0]]\ndone\n"
    assert "Mish: no spec launches this kernel" in result.stderr
    assert not list(tmp_path.iterdir())


def test_exit_code_is_the_commands(project):
    project.opgen("sim", "--", "sh", "-c", "exit 7", status=7)
    project.opgen("sim", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)


def test_missing_command_is_named(project):
    assert "cannot run no-such-command" in project.opgen("sim", "--", "no-such-command", status=2).stderr


def test_kernel_to_hide_must_be_one_of_the_specs(project):
    result = project.opgen("sim", "--", "true", status=2, env={"OPGEN_SIM_WITHOUT": "aclnnAfine"})
    assert "no spec launches; did you mean `aclnnAffine`?" in result.stderr


def test_outside_a_project_replace_takes_the_catalogues_ops(project, tmp_path):
    command = ["sim", "--replace", "--", sys.executable, "-c", RMS_NORM]
    result = project.opgen(*command, cwd=tmp_path, env={"OPGEN_OPS": "opgen_catalogue.npu_rms_norm"})
    assert result.stdout == "[[3.0, -3.0]]\n"
    assert "sent these calls to opgen_catalogue: npu_rms_norm (1)" in result.stderr
    assert not list(tmp_path.iterdir())


def test_other_sitecustomize_still_runs(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    assert "mine" in project.opgen("sim", "--", sys.executable, "-c", "", env={"PYTHONPATH": tmp_path}).stdout


def test_every_family_has_a_chip():
    assert tuple(find_chip(chip.example) for chip in CHIPS.values()) == SOCS
    assert find_chip("Ascend910B") == "Ascend910A"
