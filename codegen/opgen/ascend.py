"""Ascend's chips, storage formats and dtypes. A dtype or a format is known everywhere by its name here."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class DTypeInfo:
    scalar_type: str
    code: int
    acl: int | None = None


# Numbers from c10's ScalarType and CANN's aclDataType.
DTYPES = {
    "uint8": DTypeInfo("Byte", 0, 4),
    "int8": DTypeInfo("Char", 1, 2),
    "int16": DTypeInfo("Short", 2, 6),
    "int32": DTypeInfo("Int", 3, 3),
    "int64": DTypeInfo("Long", 4, 9),
    "float16": DTypeInfo("Half", 5, 1),
    "float32": DTypeInfo("Float", 6, 0),
    "float64": DTypeInfo("Double", 7, 11),
    "complex32": DTypeInfo("ComplexHalf", 8, 33),
    "complex64": DTypeInfo("ComplexFloat", 9, 16),
    "complex128": DTypeInfo("ComplexDouble", 10, 17),
    "bool": DTypeInfo("Bool", 11, 12),
    "qint8": DTypeInfo("QInt8", 12),
    "quint8": DTypeInfo("QUInt8", 13),
    "qint32": DTypeInfo("QInt32", 14),
    "bfloat16": DTypeInfo("BFloat16", 15, 27),
    "quint4x2": DTypeInfo("QUInt4x2", 16, 29),
    "quint2x4": DTypeInfo("QUInt2x4", 17),
    "bits1x8": DTypeInfo("Bits1x8", 18),
    "bits2x4": DTypeInfo("Bits2x4", 19),
    "bits4x2": DTypeInfo("Bits4x2", 20),
    "bits8": DTypeInfo("Bits8", 21),
    "bits16": DTypeInfo("Bits16", 22),
    "float8_e5m2": DTypeInfo("Float8_e5m2", 23, 35),
    "float8_e4m3fn": DTypeInfo("Float8_e4m3fn", 24, 36),
    "float8_e5m2fnuz": DTypeInfo("Float8_e5m2fnuz", 25),
    "float8_e4m3fnuz": DTypeInfo("Float8_e4m3fnuz", 26),
    "uint16": DTypeInfo("UInt16", 27, 7),
    "uint32": DTypeInfo("UInt32", 28, 8),
    "uint64": DTypeInfo("UInt64", 29, 10),
    **{f"uint{bits}": DTypeInfo(f"UInt{bits}", 29 + bits) for bits in range(1, 8)},
    **{f"int{bits}": DTypeInfo(f"Int{bits}", 36 + bits, 29 if bits == 4 else None) for bits in range(1, 8)},
    "float8_e8m0fnu": DTypeInfo("Float8_e8m0fnu", 44, 37),
    "float4_e2m1fn_x2": DTypeInfo("Float4_e2m1fn_x2", 45, 40),
}
DTYPE_ALIASES = {
    "half": "float16",
    "fp16": "float16",
    "bf16": "bfloat16",
    "float": "float32",
    "fp32": "float32",
    "double": "float64",
    "fp64": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
NPU_DTYPE_BASE = 256
# Where two dtypes share an aclDataType, the first has it.
DTYPE_BY_CODE = {info.code: name for name, info in DTYPES.items()} | {
    NPU_DTYPE_BASE + info.acl: name for name, info in reversed(DTYPES.items()) if info.acl is not None
}
# Each aclDataType that a launch may pass. torch has no dtype for the last few, and holds them in uint8.
DTYPE_BY_ACL = {info.acl: name for name, info in DTYPES.items() if info.acl is not None} | {
    30: "uint1",
    34: "hifloat8",
    38: "float6_e3m2",
    39: "float6_e2m3",
    41: "float4_e1m2",
}
# Two to a byte. A launch gives their sizes and strides in elements.
HALF_BYTE_DTYPES = ("int4", "float4_e2m1fn_x2", "float4_e1m2")

PLAIN = "ND"
FORMATS = {"ND": 2, "NHWC": 1, "NC1HWC0": 3, "FRACTAL_Z": 4, "FRACTAL_NZ": 29, "NDC1HWC0": 32, "FRACTAL_Z_3D": 33}
# FRACTAL_NZ with tiles of so many columns, whatever the dtype.
NZ_WIDTHS = {f"FRACTAL_NZ_C0_{width}": width for width in (16, 32, 2, 4, 8)}
FORMATS |= {name: number for number, name in enumerate(NZ_WIDTHS, 50)}
FORMAT_ALIASES = {"NCHW": PLAIN, "NCDHW": PLAIN, "0": PLAIN, "30": PLAIN, "NZ": "FRACTAL_NZ"} | {
    str(number): name for name, number in FORMATS.items()
}
# Each aclFormat that a launch may pass. A spec cannot tell the last few from those above.
FORMAT_BY_ACL = {number: name for name, number in FORMATS.items()} | {0: "NCHW", 27: "NDHWC", 30: "NCDHW", 47: "NCL"}
# torch_npu never reorders a tensor for these labels.
PLAIN_LABELS = ("ND", "NCL", "NCHW", "NHWC", "NCDHW")


@dataclass(frozen=True)
class Chip:
    """A chip family."""

    # What `aclrtGetSocName` says for one member. The simulator plays this one.
    example: str
    # Shell patterns for the names of its members, which Python and C++ can both match.
    members: tuple[str, ...]
    # The AI cores of `example`, from CANN's platform files.
    cores: int
    has_aclop: bool = True
    has_graphs: bool = True
    # Whether torch_npu gives its results storage formats unless it is told not to. An op there casts what it gets.
    chooses_formats: bool = False


CHIPS = {
    "Ascend310P": Chip("Ascend310P3", ("Ascend310P*",), cores=8, chooses_formats=True),
    "Ascend310B": Chip("Ascend310B1", ("Ascend310B*",), cores=1, has_graphs=False, chooses_formats=True),
    # A bare `Ascend910B` is of the first generation.
    "Ascend910A": Chip(
        "Ascend910A", ("Ascend910", "Ascend910[!B_]*", "Ascend910B"), cores=32, has_graphs=False, chooses_formats=True
    ),
    "Ascend910B": Chip("Ascend910B1", ("Ascend910B[0-9]*",), cores=24),
    "Ascend910_93": Chip("Ascend910_9391", ("Ascend910_93*",), cores=24),
    "Ascend950": Chip("Ascend950PR_9599", ("Ascend950*",), cores=36, has_aclop=False),
}
SOCS = tuple(CHIPS)


def find_chip(device_name: str) -> str | None:
    """The family of a chip that CANN calls so."""
    for family, chip in CHIPS.items():
        if any(fnmatchcase(device_name, pattern) for pattern in chip.members):
            return family
    return None


def find_dtype(spelling: str) -> str | None:
    name = spelling.lower().removeprefix("torch.")
    return name if name in DTYPES else DTYPE_ALIASES.get(name)


def find_format(spelling: str) -> str | None:
    """The canonical name of a format. The three plain labels are one layout, and all give ND."""
    name = spelling.upper()
    return name if name in FORMATS else FORMAT_ALIASES.get(name)


def is_quantized(dtype: str) -> bool:
    """A tensor of such a dtype has a scale of its own, and goes to other kernels than an op registers."""
    return dtype.startswith("q")


def is_floating(dtype: str) -> bool:
    """Whether tensors of this dtype can have gradients."""
    return "float" in dtype or "complex" in dtype
