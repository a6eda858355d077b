"""What CANN's op definitions call the dtypes, formats and chips of `opgen.ascend`."""

import re

# Members of `ge::DataType`.
GE_DTYPES = {
    "bool": "DT_BOOL",
    "uint8": "DT_UINT8",
    "uint16": "DT_UINT16",
    "uint32": "DT_UINT32",
    "uint64": "DT_UINT64",
    "int4": "DT_INT4",
    "int8": "DT_INT8",
    "int16": "DT_INT16",
    "int32": "DT_INT32",
    "int64": "DT_INT64",
    "float16": "DT_FLOAT16",
    "bfloat16": "DT_BF16",
    "float32": "DT_FLOAT",
    "float64": "DT_DOUBLE",
    "complex32": "DT_COMPLEX32",
    "complex64": "DT_COMPLEX64",
    "complex128": "DT_COMPLEX128",
    "float8_e5m2": "DT_FLOAT8_E5M2",
    "float8_e4m3fn": "DT_FLOAT8_E4M3FN",
    "float8_e8m0fnu": "DT_FLOAT8_E8M0",
    "float4_e2m1fn_x2": "DT_FLOAT4_E2M1",
}
# What `AICore().AddConfig` takes.
SOC_VERSIONS = {
    "Ascend310P": "ascend310p",
    "Ascend310B": "ascend310b",
    "Ascend910A": "ascend910",
    "Ascend910B": "ascend910b",
    "Ascend910_93": "ascend910_93",
    "Ascend950": "ascend950",
}
# Older sources have another name for Ascend950.
CHIP_BY_SOC_VERSION = {version: chip for chip, version in SOC_VERSIONS.items()} | {"ascend910_95": "Ascend950"}


def ge_format(format: str) -> str:
    """The member of `ge::Format`."""
    return f"FORMAT_{format}"


def snake_case(name: str) -> str:
    """As `op_build` names an op's files: `RMSNormV2` gives `rms_norm_v2`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
