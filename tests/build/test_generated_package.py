"""The generated package as a user gets it: on the path, or installed."""

import sys

import pytest

from tests.build.specs import SCALE

# As on a machine where torch_npu is installed, CANN is not, and nobody has set anything.
UNPREPARED = {"TORCH_DEVICE_BACKEND_AUTOLOAD": None}


@pytest.fixture(scope="module")
def built(make_project):
    return make_project({"scale": SCALE}, package="packaged_ops").build()


def test_an_installed_package_needs_no_opgen_compiler_or_cache(built, tmp_path):
    before, site = built.files(), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index"]
    built.run(*pip, "--target", site, "./generated", env=UNPREPARED)
    assert built.files() == before
    assert sorted(path.name[:3] for path in site.glob("packaged_ops/_lib/*.so")) == ["cpu", "npu"]

    code = """
        import sys
        sys.modules["opgen"] = None
        import packaged_ops, torch
        x = torch.ones(1, 2, requires_grad=True)
        y = packaged_ops.scale(x, 3.0)
        y.sum().backward()
        print(y.tolist(), x.grad.tolist())
    """
    env = UNPREPARED | {"PYTHONPATH": site, "CXX": "no-compiler", "XDG_CACHE_HOME": tmp_path / "cache"}
    assert built.python(code, env=env).stdout == "[[3.0, 3.0]] [[3.0, 3.0]]\n"
    assert not (tmp_path / "cache").exists()


def test_a_second_package_with_the_same_op_is_an_import_error(built, make_project):
    other = make_project({"scale": SCALE.replace("x * factor", "x")}, package="packaged_ops").build()
    code = f"""
        import importlib, sys
        import packaged_ops as first, torch
        importlib.reload(first)
        for name in [name for name in sys.modules if name.startswith("packaged_ops")]:
            del sys.modules[name]
        sys.path.insert(0, {str(other.generated)!r})
        try:
            import packaged_ops
        except ImportError as error:
            print(error)
    """
    assert "another library has already defined the op packaged_ops::scale" in built.python(code, env=UNPREPARED).stdout
