"""Which launch lines cannot be read back, and what the build says of them."""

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


def named_in_warnings(make_project, spec):
    warnings = make_project({"f": spec}).project.load().warnings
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
        ("code", "{aclnn: 'aclnnF(as_acl(x, acl_dtype(code)), y)'}", []),
        ("code", "{aclnn: 'aclnnF(x, int64(acl_dtype(code)), y)'}", []),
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
        ("code, eps", "{aclop: 'F(x, numbers=[1, code, *x.shape, eps])'}", []),
        ("code", "{aclop: 'F(x, numbers=[*x.shape, code, *x.shape])'}", ["code"]),
        ("code", "{aclnn: 'aclnnF(x.reshape(code, -1).t(), y)'}", ["code"]),
        ("code", "{aclnn: 'aclnnF(x.reshape(code, -1).to(float32), y)'}", []),
        ("x", "{aclnn: 'aclnnF(x.transpose(0, code), y)'}", ["x"]),
        ("x", "{aclnn: 'aclnnF(x.transpose(0, code), code, y)'}", []),
    ],
)
def test_names_that_cannot_be_read_back(make_project, reads, npu, expected):
    assert sorted(named_in_warnings(make_project, SPEC.format(reads=reads, npu=npu))) == expected


TWO = """
op: f(Tensor x, Tensor? a, Tensor? b, Tensor[] ps, Tensor[] qs, bool flag) -> Tensor
inputs:
  x: float32[N]
  a: float32[N]
  b: {b}
  ps: list[float32[M_i]]
  qs: list[float32[{q}]]
requires: [{rule}]
outputs:
  y: float32[N]
golden: return [{reads}]
npu: {npu}
"""
A, B = "*([] if a is None else [a])", "*([] if b is None else [b])"


@pytest.mark.parametrize(
    ("reads", "line", "changes", "expected"),
    [
        ("a, b", f"F(x, {A}, {B})", {}, ["a", "b"]),
        ("a, b", f"F({A}, x, {B})", {}, ["a", "b"]),
        ("a, b", "F(x, a, b)", {}, []),
        ("a, b", f"F(x, {A}, {B})", {"b": "int32[N]"}, []),
        ("a, b", f"F(x, {A}, {B})", {"b": "float32[N, N]"}, []),
        ("a, b", f"F(x, {A}, {B})", {"rule": "b is None or a is not None"}, []),
        ("a, b", f"F(x, {A}, {B}, has_a=a is not None)", {}, []),
        ("a, b", "F(x, b if a is None else a)", {}, ["a", "b"]),
        ("a, b", "F(a if flag else b, b if flag else a)", {}, ["a", "b"]),
        ("a, b", "F(a if flag else b, b if flag else a, flag=flag)", {}, []),
        ("ps, qs", "F(*ps, *qs)", {}, ["ps", "qs"]),
        ("ps, qs", "F(*ps, *qs, count=len(ps))", {}, []),
        ("ps, qs", "F(*ps, *qs)", {"q": "M_i"}, []),
        ("ps, qs", "F(*ps, *qs)", {"rule": "len(qs) == len(ps)"}, []),
        ("ps, a", f"F(*ps, {A})", {}, ["a", "ps"]),
    ],
)
def test_names_that_can_stand_in_each_others_place(make_project, reads, line, changes, expected):
    parts = {"b": "float32[N]", "q": "K_i", "rule": "N > 0"} | changes
    spec = TWO.format(reads=reads, npu=f"{{aclop: '{line}'}}", **parts)
    assert sorted(named_in_warnings(make_project, spec)) == expected


def test_warning_says_why(make_project):
    spec = SPEC.format(reads="eps, code", npu="{aclnn: 'aclnnF(x, eps * 2, y)'}")
    (warning,) = make_project({"f": spec}).project.load().warnings
    assert "`eps` is passed only inside `eps * 2`" in warning.message
    assert "`code` is not passed" in warning.message


def test_warning_stands_at_the_kernel_and_the_build_goes_on(make_project):
    result = make_project({"f": SPEC.format(reads="eps", npu="\n  aclnn: aclnnF(x, y)")}).main("build")
    assert "specs/f.yaml:12:10: warning: the golden depends on `eps`" in result.stderr


def test_an_optional_tensor_that_is_not_passed_is_offered_a_guard(make_project):
    (warning,) = make_project({"f": SPEC.format(reads="bias", npu="{aclop: F(x)}")}).project.load().warnings
    assert "add `when: bias is None`" in warning.message
