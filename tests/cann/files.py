"""Small files in the manner of CANN's, and a spec that agrees with them."""

import json
import textwrap

SPEC = """
op: scale_norm(Tensor x, Tensor gamma, Tensor? beta=None, float eps=1e-6, int axis=-1) -> (Tensor, Tensor)
soc: [Ascend310P, Ascend910B]
dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: Ascend910B}
inputs:
  x: T[M, H]
  gamma: T[H]
  beta: T[H]
outputs:
  y: T[M, H]
  rstd: float32[M]
golden: return x * gamma, x.sum(-1)
npu:
  aclnn: aclnnScaleNorm(x, gamma, beta, eps, axis, y, rstd)
"""
LAUNCH = "aclnnScaleNorm(x, gamma, beta, eps, axis, y, rstd)"

HEADER = """
#ifndef SCALE_NORM_H
#define SCALE_NORM_H
#ifdef __cplusplus
extern "C" {
#endif
// aclnnStatus aclnnScaleNormGetWorkspaceSize(int old, uint64_t* size, aclOpExecutor** executor);
__attribute__((visibility("default"))) aclnnStatus aclnnScaleNormGetWorkspaceSize(
    const aclTensor *x,
    const aclTensor* gamma,  /* 缩放, (H) */
    const aclTensor * betaOptional,
    double eps,
    const int64_t axis,
    aclTensor* yOut,
    aclTensor* rstdOut,
    uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnScaleNorm(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);
#ifdef __cplusplus
}
#endif
#endif
"""

DEFINITION = """
#include "register/op_def_registry.h"
namespace ops {
static const std::vector<ge::DataType> kFloats = {ge::DT_FLOAT16, ge::DT_FLOAT, ge::DT_BF16};
class ScaleNorm : public OpDef {
 public:
  explicit ScaleNorm(const char* name) : OpDef(name) {
    this->Input("x").ParamType(REQUIRED).DataType(kFloats).AutoContiguous();
    this->Input("gamma").ParamType(REQUIRED).DataType(kFloats);
    this->Input("beta").ParamType(OPTIONAL).DataType(kFloats);
    this->Output("y").ParamType(REQUIRED).DataType(kFloats);
    this->Output("rstd").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_FLOAT});
    this->Attr("eps").AttrType(OPTIONAL).Float(1e-6f);
    this->Attr("axis").AttrType(OPTIONAL).Int(-1);
    this->AICore().AddConfig("ascend910b");
    OpAICoreConfig small = Small();
    this->AICore().AddConfig("ascend310p", small);
  }

 private:
  OpAICoreConfig Small() const {
    OpAICoreConfig config;
    std::vector<ge::DataType> floats{ge::DT_FLOAT16, ge::DT_FLOAT};
    config.Input("x").DataType(floats).AutoContiguous();
    config.Input("gamma").DataType(floats);
    config.Input("beta").ParamType(OPTIONAL).DataType(floats);
    config.Output("y").DataType(floats);
    config.Output("rstd").DataType(std::vector<ge::DataType>(floats.size(), ge::DT_FLOAT));
    return config;
  }
};
OP_ADD(ScaleNorm);
}
"""


def op_info(dtypes):
    def tensor(name, dtype=dtypes, kind="required"):
        return {"name": name, "dtype": dtype, "paramType": kind}

    entry = {
        "attr": {"list": "eps,axis"},
        "attr_eps": {"type": "float"},
        "attr_axis": {"type": "int"},
        **{"input0": tensor("x"), "input1": tensor("gamma"), "input2": tensor("beta", kind="optional")},
        **{"output0": tensor("y"), "output1": tensor("rstd", ",".join("float" for _ in dtypes.split(",")))},
    }
    return json.dumps({"Abs": {}, "ScaleNorm": entry}, indent=2)


def changed(text, *replacements):
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def line_of(text, part):
    """As `Scratch.write` saves the text."""
    lines = textwrap.dedent(text).removeprefix("\n").splitlines()
    return next(number for number, line in enumerate(lines, 1) if part in line)
