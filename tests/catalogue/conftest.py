import pytest
import torch

from tests.scratch import REPOSITORY


@pytest.fixture(scope="session")
def catalogue(make_project):
    """The repository's specs, built afresh. It has the same package name, so compiled objects are shared with it."""
    specs = REPOSITORY / "specs"
    return make_project(
        {path.relative_to(specs): path.read_bytes() for path in specs.rglob("*.yaml")}, "fused_ops"
    ).build()


@pytest.fixture(scope="session")
def fused_ops(catalogue):
    return catalogue.import_package()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
