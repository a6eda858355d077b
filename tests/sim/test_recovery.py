"""Which launch lines need `recover`."""

import pytest

SPEC = """
op: f(Tensor x, Tensor? bias, int k, float eps, bool exact, int code) -> Tensor
dtypes: {{T: [float16, float32]}}
inputs:
  x: T[M, N]
  bias: T[N]
let:
  factor: eps * N
outputs:
  y: T[M, k]
golden: return torch.tensor([{reads}])
npu: {npu}
"""


def missing(make_project, reads, npu):
    warnings = make_project({"f": SPEC.format(reads=reads, npu=npu)}).project.load().warnings
    return [name for warning in warnings for name in warning.message.partition(", which")[0].split("`")[1::2]]


@pytest.mark.parametrize(
    ("reads", "npu", "expected"),
    [
        ("x, eps", "{aclnn: 'aclnnF(x.t().to(float32), float32(eps), y)'}", []),
        ("k, M, T", "{aclnn: 'aclnnF(y)'}", []),
        ("N", "{aclnn: 'aclnnF(y)'}", ["N"]),
        ("x, eps", "{aclnn: 'aclnnF(x, eps * 2, y)'}", ["eps"]),
        ("factor", "{aclnn: 'aclnnF(factor, y)'}", []),
        ("factor", "{aclnn: 'aclnnF(x, eps, y)'}", []),
        ("factor", "{aclnn: 'aclnnF(x, y)'}", ["eps"]),
        ("code", "{aclnn: 'aclnnF(as_acl(x, acl_dtype(dtype(code))), y)'}", []),
        ("exact, bias", "{aclop: 'F(x, mode=1 if exact else 0)'}", ["bias", "exact"]),
        ("exact", "{aclop: 'F(x, mode=1 if exact else 0)', recover: {exact: kernel.mode == 1}}", []),
        ("exact", "{aclop: 'F(x)', recover: {exact: eps > 0}}", ["exact"]),
        ("bias", "{aclop: 'F(x, *([bias] if bias is not None else []))'}", []),
        ("bias", "{when: bias is None and k > 1, aclop: 'F(x)'}", []),
        ("bias", "{when: bias is None or k > 1, aclop: 'F(x)'}", ["bias"]),
        ("exact, code", "{when: not exact and code == 2, aclop: 'F(x)'}", []),
        ("exact, code", "{when: exact and code != 2, aclop: 'F(x)'}", ["code"]),
        ("x", "{fill: {y: x}, aclnn: 'aclnnF(y)'}", []),
        ("x", "{fill: {y: x}, steps: [{aclnn: 'aclnnA(y)'}, {aclnn: 'aclnnB(y)'}]}", ["x"]),
        ("eps", "{scratch: {s: 'T[1]'}, steps: [{aclnn: 'aclnnA(s)'}, {aclnn: 'aclnnB(s, eps, y)'}]}", []),
        ("x", "{steps: [{aclnn: 'aclnnA(x, y)', golden: return eps}]}", ["eps"]),
    ],
)
def test_names_that_cannot_be_read_back(make_project, reads, npu, expected):
    assert sorted(missing(make_project, reads, npu)) == expected


def test_warning_stands_at_the_kernel_and_the_build_goes_on(make_project):
    result = make_project({"f": SPEC.format(reads="eps", npu="\n  aclnn: aclnnF(x, y)")}).main("build")
    assert "specs/f.yaml:12:10: warning: the golden depends on `eps`" in result.stderr


def test_an_optional_tensor_that_is_not_passed_is_offered_a_guard(make_project):
    (warning,) = make_project({"f": SPEC.format(reads="bias", npu="{aclop: F(x)}")}).project.load().warnings
    assert "add `when: bias is None`" in warning.message
