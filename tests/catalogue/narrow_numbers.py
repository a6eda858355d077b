"""Packed and block-scaled numbers, one Python number at a time, for the references of the quantized ops."""

import struct

import torch

# torch_npu's codes for dtypes.
E8M0, E2M1, E1M2 = 293, 296, 297


def map_rows(function, *tensors, dtype):
    rows = zip(*(tensor.flatten(0, -2).tolist() for tensor in tensors), strict=True)
    return torch.tensor([function(*row) for row in rows], dtype=dtype).view(*tensors[0].shape[:-1], -1)


def int4_words(values):
    """Eight to an int32, the first in the lowest bits."""

    def words(row):
        digits = "".join(f"{value % 16:x}" for value in reversed(row))
        return struct.unpack(f"<{len(row) // 8}i", bytes.fromhex(digits)[::-1])

    return map_rows(words, values, dtype=torch.int32)


def float_bits(scales):
    """Each float32 in the low half of an int64."""
    bits = [struct.unpack("<I", struct.pack("<f", scale))[0] for scale in scales.flatten().tolist()]
    return torch.tensor(bits).view(scales.shape)


def float4_value(code, dtype=E2M1):
    sign, rest = (-1.0) ** (code // 8), code % 8
    if dtype == E1M2:
        return sign * rest / 4
    exponent, mantissa = divmod(rest, 2)
    return sign * ((1 + mantissa / 2) * 2 ** (exponent - 1) if exponent else mantissa / 2)


def values_of(tensor, dtype=E2M1):
    """Of 8-bit floats, or of a uint8 that holds two 4-bit floats."""
    if tensor.dtype != torch.uint8:
        return tensor.double()
    return map_rows(
        lambda row: [float4_value(code, dtype) for byte in row for code in (byte % 16, byte // 16)],
        tensor,
        dtype=torch.float64,
    )


def from_mx(tensor, scales):
    """With blocks of 32 along the last axis."""

    def scaled(row, exponents):
        return [value * 2.0 ** (exponents[index // 32] - 127) for index, value in enumerate(row)]

    return map_rows(scaled, values_of(tensor), scales.flatten(-2), dtype=torch.float64)
