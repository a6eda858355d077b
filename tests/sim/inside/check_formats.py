"""Format casts put real tiles into device memory."""

import ctypes

import pytest
import torch
import torch_npu

from opgen.ascend import FORMATS
from opgen.sim import observe, settings
from opgen.sim.layouts import pack
from opgen.testing.npu import internal_formats, to_npu


@pytest.fixture(autouse=True)
def allow_internal_formats():
    with internal_formats(True):
        yield


@pytest.mark.parametrize(
    ("format", "dtype", "shape", "storage_shape"),
    [
        ("FRACTAL_NZ", torch.float16, (2, 17, 35), (2, 3, 2, 16, 16)),
        ("FRACTAL_NZ", torch.float32, (17, 35), (3, 2, 16, 16)),
        ("FRACTAL_NZ", torch.int8, (17, 35), (2, 2, 16, 32)),
        ("NC1HWC0", torch.float16, (2, 17, 3, 5), (2, 2, 3, 5, 16)),
        ("NC1HWC0", torch.float16, (17, 3), (1, 2, 3, 1, 16)),
        ("FRACTAL_Z", torch.float16, (17, 3, 2, 2), (4, 2, 16, 16)),
    ],
)
def test_memory_holds_the_tiles(format, dtype, shape, storage_shape):
    x = torch.randint(1, 100, shape, generator=torch.Generator().manual_seed(0)).to(dtype)
    tiled = to_npu(x, format)
    assert torch_npu.get_npu_format(tiled) == FORMATS[format]
    observe.synchronize()
    storage = pack(x, format, storage_shape)
    assert ctypes.string_at(tiled.data_ptr(), storage.nbytes) == storage.numpy().tobytes()
    assert torch.equal(tiled.cpu(), x)


@pytest.mark.skipif(settings.simulated_soc() == "Ascend950", reason="torch_npu copies no view of a tiled tensor there")
@pytest.mark.parametrize(
    "view", [lambda x: x.mT, lambda x: x[1:], lambda x: x[..., ::2], lambda x: x.expand(2, -1, -1, -1)]
)
def test_views_of_a_tiled_tensor(view):
    x = torch.arange(2 * 17 * 35.0).view(2, 17, 35)
    assert torch.equal(view(to_npu(x, "FRACTAL_NZ")).contiguous().cpu(), view(x))


def test_tiled_bytes_viewed_as_words():
    """Frameworks hand int4 weights over in this way."""
    x, weight = torch.randint(-8, 8, (2, 32)).char(), torch.randint(-128, 128, (1, 32, 64)).char()
    options = {
        "scale": [torch.ones(1, 1, 128).view(torch.int32).long().npu()],
        "bias": [torch.zeros(1, 128).npu()],
        "per_token_scale": [torch.ones(2).npu()],
        "group_list": torch.tensor([2]).npu(),
    }
    options |= {"group_list_type": 1, "split_item": 2, "group_type": 0, "output_dtype": torch.float16}
    tiled, plain = (
        torch_npu.npu_grouped_matmul([x.npu()], [to_npu(weight, format).view(torch.int32)], **options)[0].cpu()
        for format in ("FRACTAL_NZ", "ND")
    )
    assert torch.equal(tiled, plain)


@pytest.mark.skipif(settings.simulated_soc() != "Ascend950", reason="only this chip has hifloat8")
def test_cast_to_a_dtype_that_torch_lacks_is_not_taken_for_one_to_bytes():
    with pytest.raises(RuntimeError, match="aclnnCast: no spec launches"):
        torch_npu.npu_dtype_cast(torch.ones(2).npu(), torch_npu.hifloat8).cpu()
