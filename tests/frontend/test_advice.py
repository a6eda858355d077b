import pytest

from tests.frontend.loading import load, spec_with

BY_CHIP = "dtypes:\n  - {T: float16, S: float16, soc: Ascend910B}\n  - {T: %s, S: float32, soc: Ascend950}"
AROUND = "npu:\n  steps:\n    - aten: z = %s\n    - aclnn: aclnnF(z, k, y)\n    - aten: %s"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (["outputs:\n  y: qint8[M]"], [(7, "a call in which `y` is qint8 will fail")]),
        (
            ["dtypes: {T: [int8, quint4x2]}", "inputs:\n  x: T[M, N]\n  bias: int8[P]", "outputs:\n  y: int8[M]"],
            [(4, "a call in which `x` is quint4x2 will fail")],
        ),
        (["let:\n  D: dtype(k)", "dtypes: {T: float16, D: [qint8, quint4x2]}"], []),
        ([BY_CHIP % "float16", "outputs:\n  y: S[M]"], [(4, "an earlier row fits the same inputs, and gives `S`")]),
        (
            ["op: f(Tensor(a!) x, Tensor? bias=None, int k=1) -> Tensor", "backward: {x: y.grad}"],
            [(9, "`x` never gets a gradient")],
        ),
        (["op: f(Tensor(a!) x, Tensor? bias=None, int k=1) -> Tensor", "backward: golden"], []),
        (["npu: {steps: []}"], [(9, "this launch has no kernel and no `when`, so `y` stays unwritten")]),
        (
            ["golden: return F.dropout(x)", "backward: golden", "npu:\n  aclnn: aclnnDrop(x, y)"],
            [(9, "on the NPU the backward pass will fail, since the golden cannot repeat what `aclnnDrop` draws")],
        ),
        (["golden: return F.dropout(x)", "backward: golden", "npu: golden"], []),
        ([AROUND % ("x.t().float()", "y = y * 2")], [(12, "a later step reads `y`, and the simulator does not know")]),
        ([AROUND % ("x.t().float()", "_ = y * 2")], []),
        (
            [AROUND % ("x.flip([0])", "_ = y")],
            [(12, "the golden depends on `x`, which the simulator cannot read back")],
        ),
        ([AROUND % ("x.flip([0]) if x.ndim > 1 else x", "_ = y")], [(12, "the golden depends on `x`")]),
        ([BY_CHIP % "float32", "outputs:\n  y: S[M]"], []),
    ],
)
def test_warnings(tmp_path, changes, expected):
    warnings = load(tmp_path, f=spec_with(*changes)).warnings
    assert [warning.line for warning in warnings] == [line for line, _ in expected]
    assert all(warning.message.startswith(start) for warning, (_, start) in zip(warnings, expected, strict=True))
