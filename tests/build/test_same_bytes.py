"""The output depends on the specs alone, and is what the formatters would leave."""

import black
import pytest

from opgen.emit.formatting import CPP_SUFFIXES, LINE_LENGTH, format_cpp
from tests.build.specs import SCALE
from tests.scratch import Scratch, catalogue_specs

# More ops than one worker takes, so that the build runs in parallel where it can.
SPECS = {f"scale{number}": SCALE.replace("scale(", f"scale{number}(") for number in range(2)} | catalogue_specs(
    "npu_scaled_masked_softmax", "npu_scaled_masked_softmax_backward", "npu_quant_conv2d"
)
BUILD_WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from opgen.cli import main; sys.exit(main(['build']))"


@pytest.fixture(scope="module")
def files(make_project):
    return make_project(SPECS).build().files()


@pytest.mark.parametrize(("seed", "locale", "folder"), [("1", "C", "with a space"), ("2", "C.UTF-8", "算子")])
def test_hash_seed_locale_folder_and_cache_change_nothing(files, tmp_path, seed, locale, folder):
    scratch = Scratch(tmp_path / folder, {f"{seed}/{name[::-1]}": text for name, text in SPECS.items()})
    env = {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0", "XDG_CACHE_HOME": tmp_path / "cache"}
    scratch.python(BUILD_WITHOUT_TORCH, env=env)
    assert scratch.files() == files


def test_black_would_change_nothing(files):
    texts = {path: content.decode() for path, content in files.items() if path.endswith(".py")}
    mode = black.Mode(target_versions={black.TargetVersion.PY310}, line_length=LINE_LENGTH)
    assert texts and {path: black.format_str(text, mode=mode) for path, text in texts.items()} == texts


def test_clang_format_would_change_nothing(files):
    texts = {path: content.decode() for path, content in files.items() if path.endswith(CPP_SUFFIXES)}
    assert texts and format_cpp(texts, files[".clang-format"].decode()) == texts


def test_ops_that_come_from_the_cache_give_the_same_files(make_project, files, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    scratch = make_project(SPECS, package="first_name").build()
    scratch.write("pyproject.toml", '[tool.opgen]\npackage = "scratch_ops"\n')
    monkeypatch.delattr("opgen.frontend.catalogue.OpReader")
    assert scratch.build().files() == files
