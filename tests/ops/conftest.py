from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def ops(compile_ops):
    """The package that the specs beside these tests give."""
    specs = sorted(Path(__file__).with_name("specs").iterdir())
    return compile_ops({path.name: path.read_bytes() for path in specs}, package="feature_ops")
