"""A spec as people save or type it builds to the same bytes as a clean one."""

import re

import pytest

CLEAN = """\
op: f(Tensor x, Tensor? bias=None, int[2] pads=[1, 2], float eps=1e-05, str mode="on") -> Tensor
doc: 中文的说明，with English.
soc: [Ascend910B, Ascend950]
dtypes:
  T: [float16, bfloat16, float32]
inputs:
  x: T[*lead, N]
  bias: float16[N]
requires:
  - N % 2 == 0 and mode in ["on", "no"]
outputs:
  y: T[*lead, N]
formats:
  x: [ND, FRACTAL_NZ]
  y: FRACTAL_NZ if T == float16 else ND
golden: |
  if bias is not None:
    x = x + bias
  return x * eps
tolerance: allclose(rtol=1e-3)
npu:
  aclnn: aclnnF(x, bias, pads, eps, mode, False, None, y)
tests:
  cases:
    small: {lead: [3], N: 10, eps: 1e-3, mode: no, T: float16, x.format: FRACTAL_NZ}
"""


def with_keys_reversed(text):
    return "".join(reversed(re.split(r"(?m)^(?=\w)", text)))


SAVED_AS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf16_big_endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "no_final_newline": CLEAN.rstrip(),
    "document_marks": f"%YAML 1.1\n---\n{CLEAN}...\n",
    "comments": "# 注释\n" + CLEAN.replace("\n", "  # 注释：一\n"),
    "trailing_spaces": CLEAN.replace("\n", "  \n"),
    "deeper_indentation": re.sub(r"(?m)^ +", lambda spaces: spaces[0] * 2, CLEAN),
    "key_order": with_keys_reversed(CLEAN),
    "quoted": CLEAN.replace("x: T[*lead, N]", '"x": "T[*lead, N]"').replace("N: 10", "N: '10'"),
    "block_lists": CLEAN.replace("soc: [Ascend910B, Ascend950]", "soc:\n- Ascend950\n- Ascend910B"),
    "half": CLEAN.replace("bfloat16", "BF16").replace("float16", "half").replace("float32", "fp32"),
    "torch_dtypes": re.sub(r"\b(b?float\d\d)", r"torch.\1", CLEAN),
    "nz": CLEAN.replace("FRACTAL_NZ", "nz").replace("ND", "nchw"),
    "format_numbers": CLEAN.replace("FRACTAL_NZ", "29").replace("ND", "2"),
    "tight_schema": CLEAN.replace(
        CLEAN.split("\n")[0], "op: f(Tensor x,Tensor?bias=None,int[2]pads=[1,2],float eps=1e-5,str mode='on')->(Tensor)"
    ),
    "tight_expressions": CLEAN.replace("N % 2 == 0", "N%2==0").replace("*lead, N", "*lead,N"),
    "yaml_words": CLEAN.replace("False, None", "false, null"),
    "version": f"version: 1\n{CLEAN}",
}


@pytest.fixture(scope="module")
def clean_output(make_project):
    return make_project({"f": CLEAN}).build().files()


@pytest.mark.parametrize("name", SAVED_AS)
def test_the_output_is_the_same(make_project, clean_output, name):
    assert SAVED_AS[name] not in (CLEAN, CLEAN.encode())
    assert make_project({"a folder/my op.yml": SAVED_AS[name]}).build().files() == clean_output
