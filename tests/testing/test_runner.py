"""`opgen test` as a user runs it."""

import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree


def test_a_run_ends_with_a_table_and_takes_pytests_options(planted):
    options = ["-k", "test_refusals", "-n", "2", "--junitxml", "report.xml"]
    result = planted.scratch.opgen("test", "quantize", *options, "layer_norm")
    rows = dict(re.findall(r"^(\w+) +(\d+) +0 +[\d.]+$", result.stdout, re.MULTILINE))
    reported = list(ElementTree.parse(planted.scratch.root / "report.xml").iter("testcase"))
    assert rows.keys() == {"quantize", "layer_norm"}
    assert sum(map(int, rows.values())) == len(reported) > 0
    assert all(case.get("name").startswith("test_refusals[") for case in reported)


def test_a_failure_exits_1_and_its_command_reruns_it_alone(planted):
    bug = {"PLANTED_BUG": "second_output_is_std"}
    first = planted.scratch.opgen("test", "layer_norm", "-x", "--seed=7", env=bug, status=1).stdout
    assert re.search(r"`rstd` differs from the golden(?s:.*)\ncase:  \S+: layer_norm\(x=.*\nseed:  7\n", first)

    _, *arguments = shlex.split(re.search(r"^rerun: (.*)", first, re.MULTILINE)[1])
    again = planted.scratch.opgen(*arguments, env=bug, status=1).stdout
    assert re.search(r"^layer_norm +0 +1 ", again, re.MULTILINE)
    assert re.search(r"worst.*", again)[0] == re.search(r"worst.*", first)[0]


def test_a_run_loads_only_the_ops_that_it_names(planted):
    probe = """
        import pytest

        def pytest_sessionfinish():
            import planted_ops, torch

            assert "layer_norm" in dir(planted_ops) and not hasattr(torch.ops.planted_ops, "quantize")
            from planted_ops import quantize

            with pytest.raises(RuntimeError, match="OPGEN_OPS leaves it out"):
                quantize(torch.ones(2))
            print("probed", *planted_ops._runtime.loader.loaded_ops)
    """
    env = {"PYTHONPATH": planted.scratch.write("plugins/probe.py", probe).parent}
    result = planted.scratch.opgen("test", "layer_norm", "-p", "probe", "-k", "test_refusals", env=env)
    assert "probed layer_norm\n" in result.stdout


def test_a_kernel_that_crashes_is_traced_to_its_case(planted):
    bug = {"PLANTED_BUG": "crashes_when_empty"}
    result = planted.scratch.opgen("test", "layer_norm", "-k", "test_values", env=bug, status=1)
    assert re.search(r"the tests crashed with SIG\w+, in or after\ncase:  empty_", result.stderr)


def test_a_missing_npu_is_an_error_and_no_run_of_skips(planted):
    result = planted.scratch.opgen(
        "test", "quantize", "--device", "npu", env={"ASCEND_RT_VISIBLE_DEVICES": ""}, status=2
    )
    assert "there is no NPU here" in result.stderr
    assert "skipped" not in result.stdout


def test_plain_pytest_runs_the_files_beside_torch_npu_without_cann(planted):
    command = [sys.executable, "-m", "pytest", "generated/tests/test_quantize.py", "-k", "test_values"]
    result = planted.scratch.run(*command, env={"TORCH_DEVICE_BACKEND_AUTOLOAD": None})
    assert re.search(r"^quantize +[1-9]\d* +0 ", result.stdout, re.MULTILINE)


def test_a_request_to_stop_ends_pytest_too(planted):
    command = [sys.executable, "-m", "opgen", "test", "--thorough"]
    with subprocess.Popen(command, cwd=planted.scratch.root, stdout=subprocess.PIPE) as opgen:
        opgen.stdout.read(1)
        pytest_process = Path(f"/proc/{opgen.pid}/task/{opgen.pid}/children").read_text().strip()
        opgen.terminate()
        assert opgen.wait() == 128 + signal.SIGTERM
    assert pytest_process and not Path("/proc", pytest_process).exists()
