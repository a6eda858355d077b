from pathlib import Path

import pytest

from opgen.frontend import load_catalogue

SPECS = Path(__file__).with_name("specs")


@pytest.fixture(scope="session")
def project(make_project):
    return make_project({path.name: path.read_bytes() for path in SPECS.iterdir()}, package="op_host_ops").build()


@pytest.fixture(scope="session")
def ops(project):
    return load_catalogue(SPECS, SPECS).ops
