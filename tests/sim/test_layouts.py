"""The layouts against a second implementation, which places one element at a time."""

import itertools
import math

import pytest
import torch

from opgen.ascend import NZ_WIDTHS
from opgen.sim.layouts import pack, unpack


def tiles(size, tile):
    return math.ceil(size / tile)


def naive_nz(x, c0):
    *lead, rows, columns = x.shape
    storage = torch.zeros(*lead, tiles(columns, c0), tiles(rows, 16), 16, c0, dtype=x.dtype)
    for *batch, m, n in itertools.product(*map(range, x.shape)):
        storage[(*batch, n // c0, m // 16, m % 16, n % c0)] = x[(*batch, m, n)]
    return storage


def naive_nc1hwc0(x, c0):
    x = x.view({1: (1, -1, 1, 1), 2: (1, *x.shape, 1), 3: (1, *x.shape), 4: x.shape}[x.ndim])
    storage = torch.zeros(x.shape[0], tiles(x.shape[1], c0), *x.shape[2:], c0, dtype=x.dtype)
    for n, c, h, w in itertools.product(*map(range, x.shape)):
        storage[n, c // c0, h, w, c % c0] = x[n, c, h, w]
    return storage


def naive_ndc1hwc0(x, c0):
    storage = torch.zeros(x.shape[0], x.shape[2], tiles(x.shape[1], c0), *x.shape[3:], c0, dtype=x.dtype)
    for n, c, d, h, w in itertools.product(*map(range, x.shape)):
        storage[n, d, c // c0, h, w, c % c0] = x[n, c, d, h, w]
    return storage


def naive_fractal_z(x, c0):
    x = x.unsqueeze(2) if x.ndim == 4 else x
    outputs, channels, depth, height, width = x.shape
    c1 = tiles(channels, c0)
    storage = torch.zeros(depth * c1 * height * width, tiles(outputs, 16), 16, c0, dtype=x.dtype)
    for n, c, d, h, w in itertools.product(*map(range, x.shape)):
        storage[((d * c1 + c // c0) * height + h) * width + w, n // 16, n % 16, c % c0] = x[n, c, d, h, w]
    return storage


@pytest.mark.parametrize("c0", [16, 32])
@pytest.mark.parametrize(
    ("format", "naive", "shape"),
    [
        *(("FRACTAL_NZ", naive_nz, s) for s in [(1, 1), (15, 17), (17, 33), (16, 32), (2, 33, 15), (2, 3, 5, 37)]),
        *(("NC1HWC0", naive_nc1hwc0, s) for s in [(17,), (33, 3), (15, 2, 3), (2, 17, 3, 5), (3, 32, 1, 2)]),
        ("NDC1HWC0", naive_ndc1hwc0, (2, 35, 2, 3, 2)),
        ("FRACTAL_Z", naive_fractal_z, (17, 35, 2, 3)),
        ("FRACTAL_Z_3D", naive_fractal_z, (17, 33, 2, 1, 2)),
    ],
)
def test_layout_agrees_with_the_naive_one(format, naive, shape, c0):
    x = torch.arange(1, math.prod(shape) + 1).view(shape)
    storage = naive(x, c0)
    assert torch.equal(pack(x, format, storage.shape), storage)
    assert torch.equal(unpack(storage, format, shape), x)


@pytest.mark.parametrize(("format", "width"), NZ_WIDTHS.items())
def test_format_that_names_its_width_has_no_other(format, width):
    x = torch.arange(17 * 70).view(17, 70)
    storage = naive_nz(x, width)
    assert torch.equal(unpack(storage, format, x.shape), x)
    with pytest.raises(ValueError, match=f"is not stored as {format}"):
        unpack(naive_nz(x, 64), format, x.shape)


def test_storage_of_another_tensor_is_refused():
    with pytest.raises(ValueError, match=r"shape \[40, 20\] is not stored as FRACTAL_NZ \[1, 2, 16, 16\]"):
        unpack(torch.zeros(1, 2, 16, 16), "FRACTAL_NZ", (40, 20))


def test_unknown_format_is_named():
    with pytest.raises(ValueError, match="aclFormat 12 is not modelled"):
        unpack(torch.zeros(4), "aclFormat 12", (4,))
