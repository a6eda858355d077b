import os

import pytest
from hypothesis import settings

from tests.scratch import Scratch

# Otherwise `import torch` imports torch_npu, which fails without CANN.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def make_project(tmp_path_factory):
    """`make_project({"name": spec_text}, package="scratch_ops")` gives a `Scratch` in a new folder."""

    def make(specs=None, package="scratch_ops"):
        return Scratch(tmp_path_factory.mktemp(package), specs, package)

    return make


@pytest.fixture(scope="session")
def compile_ops(make_project):
    """`compile_ops({"name": spec_text}, package="unique_name")` gives the imported package."""
    packages = {}

    def compile_once(specs, package):
        key = (package, *specs.items())
        if key not in packages:
            packages[key] = make_project(specs, package).import_package()
        return packages[key]

    return compile_once
