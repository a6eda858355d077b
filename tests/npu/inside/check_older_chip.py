"""A chip on which torch_npu gives its results storage formats, in a process that finds its custom kernels late."""

import os
import shutil
from pathlib import Path

import adapter_ops as ops
import pytest
import torch

from opgen.testing.npu import format_of
from tests.npu.helpers import halves, launched, numbers, nz

LIBRARY = Path("op_api/lib/libcust_opapi.so")
X = halves(17, 35)


def test_input_in_a_format_that_is_not_listed_is_cast():
    tiled = nz(X)
    y, [launch] = launched(ops.add_up, [X.npu(), tiled], tiled)
    assert [tensor["format"] for tensor in launch["arguments"][0]] == ["ND", "ND"]
    assert (y.tolist(), format_of(tiled)) == ((X * 3).tolist(), "FRACTAL_NZ")


def test_written_tensor_is_cast_and_keeps_its_format():
    tiled = nz(X)
    ops.add_(X.npu(), [tiled], X.npu(), False)
    assert (tiled.tolist(), format_of(tiled)) == ((X * 2).tolist(), "FRACTAL_NZ")


def test_tensor_whose_strides_are_read_is_not_cast():
    with pytest.raises(RuntimeError, match="put_rows: cache must have the format ND"):
        ops.put_rows(nz(X.float()), X.float().npu())


def test_custom_kernel_is_found_once_the_path_has_it(monkeypatch, tmp_path):
    x, mock = numbers(3).npu(), Path(os.environ["MOCK_CANN"])
    (broken := tmp_path / "broken" / LIBRARY).parent.mkdir(parents=True)
    broken.write_text("not a library")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "broken"))
    with pytest.raises(RuntimeError, match=f"(?s)has no aclnnMocked.*{broken} cannot be loaded"):
        ops.mocked(x, "quick")
    if os.getuid() == 0:
        shutil.copytree(mock, tmp_path / "foreign")
        os.chown(tmp_path / "foreign" / LIBRARY, 12345, -1)
        monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "foreign"))
        with pytest.raises(RuntimeError, match="(?s)has no aclnnMocked.*another user owns it"):
            ops.mocked(x, "quick")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"{tmp_path}/broken:{mock}")
    with pytest.raises(RuntimeError, match="aclnnMocked refused its arguments"):
        ops.mocked(x, "quick", 161002)
    ops.mocked(x, "quick")
    torch.npu.synchronize()
