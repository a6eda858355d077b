from pathlib import Path

import pytest

from tests.scratch import catalogue_specs


@pytest.fixture(scope="session")
def project(make_project):
    specs = {path.name: path.read_bytes() for path in Path(__file__).with_name("specs").iterdir()}
    specs |= catalogue_specs("npu_rms_norm", "npu_rms_norm_backward", "npu_apply_adam_w_out")
    return make_project(specs, "parallel_ops")


@pytest.fixture(scope="session")
def ops(project):
    return project.import_package()
