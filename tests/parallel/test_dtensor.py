"""DTensors on two gloo processes over loopback. The checks are in `ranks.py`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def expect(project, ops, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    env = {"PYTHONPATH": project.generated, "GLOO_SOCKET_IFNAME": "lo"}

    def run(rank):
        project.run(sys.executable, Path(__file__).with_name("ranks.py"), rank, folder, env=env)
        return json.loads((folder / f"{rank}.json").read_text())

    with ThreadPoolExecutor(2) as pool:
        ranks = list(pool.map(run, range(2)))

    def expect(check):
        for failures in ranks:
            assert failures[check] is None, failures[check]

    return expect


def test_sequence_parallel_rms_norm_needs_no_communication(expect):
    expect("check_sequence_parallel_rms_norm")


def test_a_sharded_adamw_step_is_the_unsharded_one(expect):
    expect("check_sharded_adamw")


def test_backward_golden_runs_on_shards(expect):
    expect("check_backward_golden")


def test_shards_that_make_no_valid_call_are_gathered(expect):
    expect("check_shards_that_make_no_valid_call")


def test_an_op_without_the_key_runs_replicated(expect):
    expect("check_an_op_without_the_key")


def test_all_ranks_get_one_draw_of_a_random_op(expect):
    expect("check_a_random_op")


def test_inference_mode(expect):
    expect("check_inference_mode")


def test_bad_calls_and_a_write_to_a_saved_tensor_are_errors(expect):
    expect("check_bad_calls")


def test_a_mesh_with_two_dims(expect):
    expect("check_a_mesh_with_two_dims")


def test_checkpointing_and_a_second_derivative(expect):
    expect("check_checkpointing_and_a_second_derivative")


def test_torch_compile(expect):
    expect("check_torch_compile")


def test_a_strategy_of_the_users_goes_first(expect):
    expect("check_a_strategy_of_the_users")
