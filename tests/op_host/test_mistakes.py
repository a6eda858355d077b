"""Launch lines that no def can give, and outputs that CANN cannot infer."""

import re

import pytest

from opgen.emit.cann.files import check_shared_kernels, op_host_sources
from opgen.emit.filters import output_environment
from opgen.errors import SpecError
from tests.frontend.loading import errors, load

SPEC = """\
op: {name}(Tensor x, Tensor(a!) acc, Tensor?[] extra, int k, Scalar alpha, ScalarType to, int[]? axes) -> Tensor
dtypes: {{T: [float16, {dtype}]}}
inputs: {{x: "T[M, N]", acc: "T[M]", extra: "list[T[_]]"}}
outputs: {{y: "{output}"}}
golden: return x
npu:
  aclnn: {launch}
  op_host: {op_host}
"""


def spec(launch, name="f", output="T[M, N]", dtype="float32", op_host="true"):
    return SPEC.format(name=name, launch=launch, output=output, dtype=dtype, op_host=op_host)


def sources(folder, text):
    return op_host_sources(load(folder, f=text).ops["f"], "", output_environment())


def test_a_def_has_the_format_that_a_cast_gives(tmp_path):
    files = sources(tmp_path, spec("aclnnF(format_cast(x, NZ), acc, y)"))
    (definition,) = (text for path, text in files.items() if path.endswith("_def.cpp"))
    assert set(re.findall(r"FORMAT_(\w+)", definition.split("Input(")[1])) == {"FRACTAL_NZ"}


def problem(folder, text):
    with pytest.raises(SpecError) as raised:
        sources(folder, text)
    (diagnostic,) = raised.value.diagnostics
    assert diagnostic.place == "f.yaml:7:10"
    return diagnostic.message


@pytest.mark.parametrize(
    ("launch", "mended"),
    [
        ("aclnnF(x, acc, y, k)", "aclnnF(x, acc, k, y)"),
        ("aclnnF(k, x, acc, y)", "aclnnF(x, acc, k, y)"),
        ("aclnnF(y, x, acc)", "aclnnF(x, acc, y)"),
        ("aclnnF(x, k, acc, y)", "aclnnF(x, acc, k, y)"),
        ("aclnnF(x, acc, k, alpha, y)", "aclnnF(x, acc, alpha, k, y)"),
        ("aclnnF(x, acc, int32(k), float32(alpha), y)", "aclnnF(x, acc, k, float64(alpha), y)"),
        ("aclnnF(x, acc, T, acl_dtype(to), y)", "aclnnF(x, acc, int64(acl_dtype(T)), int64(acl_dtype(to)), y)"),
        ("aclnnF(x, acc, y, cube_math_type())", "aclnnF(x, acc, int64(cube_math_type()), y)"),
        ("aclnnF(x, acc, k, None, k, y)", "aclnnF(x, acc, None, k, k, y)"),
    ],
)
def test_the_error_has_a_line_that_works(launch, mended, tmp_path):
    assert re.search(r"write `(.*)`$", problem(tmp_path, spec(launch)))[1] == mended
    assert len(sources(tmp_path, spec(mended))) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (spec("aclnn_my_op(x, acc, y)"), "write `aclnnMyOp`"),
        (spec("aclnnF(x, acc, extra, y)"), "cannot hold None"),
        (spec("aclnnF(x, acc, y.t())"), "outputs are contiguous"),
        (spec("aclnnF(x, acc, y)", output="T[M, k]"), "cannot infer the shape of `y`: it depends on `k`"),
        (spec("aclnnF(acc, y)"), "cannot infer the shape of `y`: it depends on `N`"),
        (spec("aclnnF(x, acc, y)", output="T[M] if k > 0 else T[N]"), "it depends on `k`"),
        (spec("aclnnF(x, acc, y)", output="T[M] if N > 1 else int8[M]"), "cannot infer the dtype of `y`"),
        (spec("aclnnF(x, acc, int64(acl_dtype(to)), y)", output="to[M]"), "nothing limits `to`"),
        (spec("aclnnF(x, acc, y)", dtype="float8_e5m2fnuz"), "which CANN does not have"),
    ],
)
def test_what_a_def_cannot_say(text, words, tmp_path):
    assert words in problem(tmp_path, text)


def test_the_key_takes_true_or_false_and_an_aclnn_launch(tmp_path):
    assert sources(tmp_path, spec("aclnnF(x, acc, y, k)", op_host="False")) == {}
    (error,) = errors(tmp_path, f=spec("aclnnF(x, acc, y)", op_host="maybe"))
    assert (error.line, error.message) == (8, "expected `true` or `false`")
    (error,) = errors(tmp_path, f=spec("F(x, acc)").replace("aclnn:", "aclop:"))
    assert (error.line, error.message) == (8, "`op_host` is for an `aclnn` launch, and this one is `aclop`")


def test_a_list_attribute_that_may_be_none_is_warned_of(tmp_path):
    (warning,) = load(tmp_path, f=spec("aclnnF(x, acc, axes, y)")).warnings
    assert "write `axes if axes is not None else []`" in warning.message
    assert not load(tmp_path, f=spec("aclnnF(x, axes, acc, y)")).warnings


def test_two_launches_of_one_kernel_must_give_the_same_files(tmp_path):
    env, launch = output_environment(), "aclnnF(x, acc, y)"
    check_shared_kernels(load(tmp_path, f=spec(launch), g=spec(launch, "g")).ops.values(), env)
    with pytest.raises(SpecError, match="g.yaml:7:10: error: the launch at f.yaml:7 gives cann/f too"):
        check_shared_kernels(load(tmp_path, g=spec(launch, "g", dtype="bfloat16")).ops.values(), env)


def test_an_output_that_differs_by_chip_needs_an_attribute(tmp_path):
    def by_chip(launch):
        return spec(launch, output="float32[M] if wide else T[M]") + 'let: {wide: soc == "Ascend950"}\n'

    assert "it depends on `soc`" in problem(tmp_path, by_chip("aclnnF(x, acc, y)"))
    files = sources(tmp_path, by_chip("aclnnF(x, acc, wide, y)"))
    assert "wide ? ge::DT_FLOAT : " in files["f/op_host/f_infershape.cpp"]
