"""Each operation of the Triton interpreter gives what PyTorch gives, in each dtype. No block is a power of two."""

# ruff: noqa: SIM905

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

from tests.sim.inside.kernels import evaluate, kernel

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
NUMBERS = FLOATS + INTEGERS
SPECIAL = [0.0, -0.0, 0.5, -1.5, 2.5, float("inf"), -float("inf"), float("nan")]


def data(dtype, seed=0, shape=(6, 35), *, special=False):
    generator = torch.Generator().manual_seed(seed)
    if dtype == torch.bool:
        return torch.rand(shape, generator=generator) < 0.5
    if not dtype.is_floating_point:
        values = torch.randint(torch.iinfo(dtype).min + 1, torch.iinfo(dtype).max, shape, generator=generator)
        return values.where(values != 0, 1).to(dtype)
    values = torch.randn(shape, generator=generator, dtype=torch.float64) * 3
    if special:
        values.view(-1)[seed : seed + len(SPECIAL)] = torch.tensor(SPECIAL)
    return values.to(dtype)


def check(expression, expected, *, steps=0, **tensors):
    """`steps` is how many rounding steps it may be off."""
    rtol = steps * torch.finfo(expected.dtype).eps if steps and expected.is_floating_point() else 0
    atol = rtol * torch.finfo(expected.dtype).tiny if rtol else 0
    actual = evaluate(expression, expected, **tensors)
    torch.testing.assert_close(
        actual, expected, rtol=rtol, atol=atol, equal_nan=True, msg=lambda text: f"{expression}: {text}"
    )


def wide(x):
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def without_bfloat16(x):
    return x.float() if x.dtype == torch.bfloat16 else x


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_operators(dtype):
    x, y = data(dtype, 0, special=True), data(dtype, 1, special=True)
    as_in_torch = ["x + y", "x - y", "x * y", "-x", "x + 3", "3 - x", "x * 2", "x < y", "x <= y", "x > 1", "x >= y"]
    for expression in [*as_in_torch, "x == x", "x != x"]:
        check(expression, eval(expression), x=x, y=y)
    check("x + y", x + y[:1], x=x, y=y[0])
    check("x[:, None] * y[None, :]", x[0, :, None] * y[0], x=x[0], y=y[0])
    check("x * y", x * y[0, 20], x=x, y=y[0, 20])
    check("x / y", wide(x) / wide(y), x=x, y=y)
    check("x % y", torch.fmod(wide(x), wide(y)), x=x, y=y)
    check("tl.abs(x)", x.abs(), x=x)
    check("tl.where(x > y, x, 1)", torch.where(x > y, x, 1), x=x, y=y)
    check("x > 0 and not y > 0 or x == y", (x > 0) & ~(y > 0) | (x == y), x=x, y=y)
    for name, skipping in (("maximum", torch.fmax), ("minimum", torch.fmin)):
        check(f"tl.{name}(x, y)", without_bfloat16(skipping(x, y)), x=x, y=y)
        check(f"{name[:3]}(x, y)", without_bfloat16(skipping(x, y)), x=x, y=y)
        check(f"tl.{name}(x, y, tl.PropagateNan.ALL)", without_bfloat16(getattr(torch, name)(x, y)), x=x, y=y)


@pytest.mark.parametrize("dtype", [*INTEGERS, torch.bool], ids=str)
def test_integer_operators(dtype):
    x, y = data(dtype, 0), data(dtype, 1)
    for expression in ["x & y", "x | y", "x ^ y", "~x"]:
        check(expression, eval(expression), x=x, y=y)
    check("not x", ~x, x=x)
    if dtype != torch.bool:
        check("x // y", torch.div(x, y, rounding_mode="trunc"), x=x, y=y)
        check("x << 3", x << 3, x=x)
        check("x >> (y & 7)", x >> (y & 7), x=x, y=y)
        check("tl.cdiv(x, 7)", (x % 100 + 6) // 7, x=x % 100)


@pytest.mark.parametrize(
    "first, second, result",
    [
        (torch.float16, torch.float32, torch.float32),
        (torch.bfloat16, torch.float16, torch.float16),
        (torch.bfloat16, torch.int8, torch.float32),
        (torch.float16, torch.int8, torch.float16),
        (torch.int8, torch.uint8, torch.uint8),
        (torch.int32, torch.int64, torch.int64),
        (torch.bool, torch.int16, torch.int16),
    ],
)
def test_mixed_dtypes_promote_as_in_triton(first, second, result):
    x, y = data(first), data(second, 1)
    check("x + y", x.to(result) + y.to(result), x=x, y=y)


@pytest.mark.parametrize("source", [*NUMBERS, torch.bool], ids=str)
def test_casts(source):
    for target in [*NUMBERS, torch.bool]:
        to_integer = source.is_floating_point and not target.is_floating_point
        x = data(source).abs() if to_integer else data(source, special=True)
        check("x.to(out.dtype.element_ty)", x.to(target), x=x)
        if source.itemsize == target.itemsize and torch.bool not in (source, target):
            check("x.to(out.dtype.element_ty, bitcast=True)", x.view(target), x=x)
    if source != torch.bool:
        x = data(source) * 40
        saturated = x.double().clamp(-128, 127).to(torch.int8)
        check("x.cast(tl.int8, overflow_mode='saturate')", saturated, x=x)
        check("al.cast(x, tl.int8, overflow_mode='saturate')", saturated, x=x)


def test_every_bfloat16_and_its_ties():
    every = torch.arange(2**16, dtype=torch.int32) << 16
    for low_bits in (0, 0x7FFF, 0x8000, 0x8001):
        x = (every | low_bits).view(torch.float32)
        x = x[~x.isnan()]
        check("x.to(tl.bfloat16)", x.bfloat16(), x=x)
        check("x.to(tl.bfloat16, 'rtz')", (x.view(torch.int32) >> 16).short().view(torch.bfloat16), x=x)


@pytest.mark.parametrize("dtype, name", [(torch.float8_e4m3fn, "float8e4nv"), (torch.float8_e5m2, "float8e5")])
def test_float8(dtype, name):
    x = data(torch.float32)
    check(f"x.to(tl.{name}).to(tl.uint8, bitcast=True)", x.to(dtype).view(torch.uint8), x=x)


UNARY = {
    **{f"tl.{n}": getattr(torch, n) for n in "ceil cos erf exp exp2 floor log log2 rsqrt sin sqrt".split()},
    **{f"libdevice.{n}": getattr(torch, n) for n in "acos acosh asin asinh atan atanh cosh erfinv expm1".split()},
    **{f"libdevice.{n}": getattr(torch, n) for n in "isinf isnan lgamma log10 log1p reciprocal relu".split()},
    **{f"libdevice.{n}": getattr(torch, n) for n in ("signbit", "sinh", "tan", "trunc")},
    "tl.math.tanh": torch.tanh,
    "tl.sqrt_rn": torch.sqrt,
    "libdevice.rint": torch.round,
    "libdevice.nearbyint": torch.round,
    "libdevice.round": lambda x: (x + 0.5 * x.sign()).trunc(),
    "libdevice.cyl_bessel_i0": torch.i0,
    "al.isfinited": torch.isfinite,
}
BINARY = {f"libdevice.{name}": getattr(torch, name) for name in ("atan2", "copysign", "fmod", "hypot", "pow")}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_math(dtype):
    x, y = data(dtype, 0, special=True), data(dtype, 1)
    steps = 1 if dtype.itemsize == 2 else 4
    for name, function in UNARY.items():
        expected = function(x if dtype == torch.float32 and name.endswith("erfinv") else x.double())
        check(f"{name}(x)", expected.to(dtype) if expected.is_floating_point() else expected, steps=steps, x=x)
    for name, function in BINARY.items():
        check(f"{name}(x, y)", function(x.double(), y.double()).to(dtype), steps=steps, x=x, y=y)
    check("libdevice.nextafter(x, y)", torch.nextafter(x, y), x=x, y=y)
    check("libdevice.gamma(x)", (y.abs() / 2).double().lgamma().exp().to(dtype), steps=steps, x=y.abs() / 2)
    check("tl.fma(x, y, x)", (x.double() * y + x).to(dtype), steps=steps, x=x, y=y)
    check("tl.sigmoid(x)", 1 / wide(1 + (-y).exp()), steps=4, x=y)
    check("x.exp()", y.double().exp().to(dtype), steps=steps, x=y)
    check("tl.clamp(x, -1.0, 2.0)", wide(y).clamp(-1, 2), x=y)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_reductions(dtype):
    # Quarters, so that each order of a sum gives the same.
    x = (data(dtype) * 4).round() / 4 if dtype.is_floating_point else data(dtype)
    summed = dtype if dtype.is_floating_point or dtype.itemsize > 4 else torch.int32
    for axis in (0, 1, -1):
        check(f"tl.sum(x, {axis}).to(out.dtype.element_ty)", x.sum(axis).to(summed), x=x)
        check(f"x.max({axis}, keep_dims=True)", wide(x).amax(axis, keepdim=True), x=x)
        check(f"tl.min(x, {axis})", wide(x).amin(axis), x=x)
        check(f"tl.argmax(x, {axis})", x.argmax(axis).int(), x=x)
        check(f"tl.min(x, {axis}, return_indices=True)[1]", x.argmin(axis).int(), x=x)
        running = without_bfloat16(x).flip(axis).cumsum(axis).flip(axis).to(without_bfloat16(x.to(summed)).dtype)
        check(f"tl.cumsum(x, {axis}, reverse=True).to(out.dtype.element_ty)", running, x=x)
        check(f"tl.flip(x, {axis})", x.flip(axis), x=x)
    check("tl.max(x)", wide(x).max(), x=x)
    check("tl.sort(x, descending=True)", x.sort(descending=True).values, x=x)
    check("tl.topk(x, 3)", x.topk(3).values, x=x)
    if dtype.is_floating_point:
        check("tl.sum(x)", x.sum(), x=x)
        check("tl.cumprod(x, 1)", without_bfloat16(x[:, :3]).cumprod(1), steps=1, x=x[:, :3])
    if dtype.itemsize >= 4 and dtype.is_floating_point:
        check("tl.softmax(x)", x[0].softmax(0), steps=8, x=x[0])


def test_reductions_and_scans_with_a_function():
    x = data(torch.int32) % 100
    larger = kernel("a, i, b, j", "return tl.maximum(a, b), tl.where(a >= b, i, j)")
    branching = kernel("a, b", "if a > b:\n    return a\nreturn b")
    body = """
        rows, columns = tl.arange(0, 6), tl.arange(0, 35)
        offsets = rows[:, None] * 35 + columns
        values = tl.load(x + offsets)
        tl.store(where + rows, tl.reduce((values, columns.broadcast_to(6, 35)), 1, larger)[1])
        tl.store(x + offsets, tl.associative_scan(values, 1, branching, reverse=True))
    """
    result, where = x.npu(), torch.empty(6, dtype=torch.int32, device="npu")
    kernel("x, where", body, larger=larger, branching=branching)[(1,)](result, where)
    assert torch.equal(where.cpu(), x.argmax(1).int())
    assert torch.equal(result.cpu(), x.flip(1).cummax(1).values.flip(1))
    check("tl.histogram(x, 50)", x[0].bincount(minlength=100)[:50].int(), x=x[0])
    check("tl.xor_sum(x, 0)", x[0] ^ x[1], x=x[:2])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.int8], ids=str)
def test_dot(dtype):
    x, y = data(dtype).round(), data(dtype, 1, (35, 9)).round()
    product = (x.double() @ y.double()).to(torch.float32 if dtype.is_floating_point else torch.int32)
    check("tl.dot(x, y)", product, x=x, y=y)
    check("tl.dot(x, tl.trans(y), z, input_precision='hf32')", 2 * product, x=x, y=y.T, z=product)


@pytest.mark.parametrize("dtype", [*NUMBERS, torch.bool], ids=str)
def test_shapes(dtype):
    x, y = data(dtype), data(dtype, 1)
    index = data(torch.int32) % 35
    patched = x.clone()
    patched[1:3, 4:9] = y[:2, :5]
    for expression, expected in {
        "x.T": x.T,
        "tl.permute(x.reshape(2, 3, 35), (2, 0, 1))": x.view(2, 3, 35).permute(2, 0, 1),
        "tl.ravel(x)": x.flatten(),
        "tl.expand_dims(x, 1).broadcast_to(6, 3, 35)": x[:, None].expand(6, 3, 35),
        "tl.join(x, y)": torch.stack([x, y], -1),
        "tl.split(x.reshape(105, 2))[1]": x.view(105, 2)[:, 1],
        "tl.interleave(x, y)": torch.stack([x, y], -1).flatten(1),
        "tl.cat(x.ravel(), y.ravel(), can_reorder=True)": torch.cat([x, y]).flatten(),
        "tl.gather(x, index, 1)": x.gather(1, index.long()),
        "tl.zeros_like(x)": torch.zeros_like(x),
        "tl.full((3, 5), 1, x.dtype)": torch.ones(3, 5, dtype=dtype),
        "al.extract_slice(x, (1, 2), (3, 7), (1, 4))": x[1:4, 2:30:4],
        "tl.insert_slice(x, y.extract_slice([0, 0], [2, 5], [1, 1]), [1, 4], [2, 5], [1, 1])": patched,
        "al.get_element(x, (2, tl.program_id(0) + 3))": x[2, 3],
    }.items():
        check(expression, expected, x=x, y=y, index=index)


@pytest.mark.parametrize("dtype", [*NUMBERS, torch.bool], ids=str)
def test_masks_and_block_pointers(dtype):
    body = """
        source = tl.make_block_ptr(x, (6, 35), (35, 1), (0, 0), (5, 12), (1, 0))
        tile = tl.load(tl.advance(source, (3, 30)), boundary_check=(0, 1))
        tl.make_tensor_descriptor(out, (4, 12), (12, 1), (5, 12)).store((0, 0), tile)
        lanes = tl.arange(0, 50)
        tl.store(out + 48 + lanes, tl.load(x + 205 + lanes, lanes < 5, 1), lanes < 12)
    """
    x, out = data(dtype), torch.empty(5, 12, dtype=dtype, device="npu")
    kernel("x, out", body)[(1,)](x.npu(), out)
    expected = torch.cat([F.pad(x[3:, 30:], (0, 7, 0, 1)), F.pad(x[5:, 30:], (0, 7), value=1)])
    assert torch.equal(out.cpu(), expected)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
@pytest.mark.parametrize("name, reduction", [("add", "sum"), ("max", "amax"), ("min", "amin")])
def test_atomics(dtype, name, reduction):
    values, index = (data(torch.int32) % 9).to(dtype), data(torch.int64, 1) % 7
    body = f"""
        lanes = tl.program_id(0) * 35 + tl.arange(0, 35)
        tl.atomic_{name}(out + tl.load(index + lanes), tl.load(x + lanes), lanes % 35 < 30)
    """
    out = torch.full((7,), 3, dtype=dtype)
    expected = out.scatter_reduce(0, index[:, :30].flatten(), values[:, :30].flatten(), reduction)
    kernel("x, index, out", body)[(6,)](values.npu(), index.npu(), out := out.npu())
    assert torch.equal(out.cpu(), expected)


def test_indexed_transfers():
    body = """
        index = tl.load(rows + tl.arange(0, 3))
        tile = al.index_select_simd(x, 0, index, (6, 35), (-1, 4), (-1, 5))
        al.index_put(put, index, tile, 0, 6, (3, 5), (0, 0), (5, 1))
        wide = index[:, None].broadcast_to(3, 5)
        tile = al.gather_out_to_ub(x, wide, 5, 0, (35, 1), (3, 9), (0, 4), other=7)
        al.scatter_ub_to_out(scattered, tile, wide, 6, 0, (5, 1), (3, 5), (0, 0))
    """
    x, rows = data(torch.float32), torch.tensor([5, 0, 3])
    put, scattered, expected = torch.zeros(6, 5).npu(), torch.zeros(6, 5).npu(), torch.zeros(6, 5)
    kernel("x, rows, put, scattered", body)[(1,)](x.npu(), rows.npu(), put, scattered)
    expected[rows] = x[rows, 4:9]
    assert torch.equal(put.cpu(), expected)
    expected[5] = 7
    assert torch.equal(scattered.cpu(), expected)


def test_random_numbers_are_philox():
    # The known answer of Philox4x32-10 for a key and a counter of zeros.
    check("tl.randint(0, x).to(tl.int64)", torch.tensor([0x6627E8D5]), x=torch.zeros(1, dtype=torch.int32))
    uniform = evaluate("tl.rand(7, x)", torch.empty(5000), x=torch.arange(5000))
    assert uniform.min() >= 0 and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.02


@triton.jit
def _scalars(out, half, scale, count, flag, WIDTH: tl.constexpr = 3):
    tl.static_assert((tl.load(half) * scale).dtype == tl.float32 and (tl.load(half) * 0.5).dtype == tl.float16)
    total = 0
    for index in range(count.to(tl.int64), 0, -2):
        tl.static_assert(index.dtype == tl.int64)
        total += (-index // 2).to(tl.int32)
    steps, TWICE = 0, WIDTH.value * 2
    while steps < TWICE and flag:
        steps += 1
    for lane in tl.static_range(WIDTH):
        tl.store(out + lane, total * steps + lane)


def test_scalars_have_tritons_types_and_not_pythons():
    out = torch.empty(3, dtype=torch.int32, device="npu")
    _scalars[(1,)](out, torch.ones(1).half().npu(), 0.1, 7, True)
    assert out.tolist() == [-36, -35, -34]


@pytest.mark.parametrize("condition", ["out", "out and one", "not (not one)", "not nothing", "not zero"])
def test_arguments_as_conditions(condition):
    out = torch.zeros(1).npu()
    kernel("out, one, zero, nothing", f"if {condition}:\n    tl.store(out, 1)")[(1,)](out, 1, 0, None)
    assert out.item() == 1


def test_constants_on_either_side_of_an_operator():
    x = data(torch.float16)
    check("(tl.constexpr(2.0) * x).abs()", (2 * x).abs(), x=x)
    check("tl.where(tl.constexpr(1) < x, x, 7 % tl.constexpr(4))", torch.where(x > 1, x, 3), x=x)
    check("tl.arange(0, 1 << x.shape[0]) + (x.shape[1] - tl.program_id(0))", torch.arange(35, 99).int(), x=x)
