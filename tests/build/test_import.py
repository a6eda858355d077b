import pytest
import yaml

from opgen.authoring.cpp_expressions import translate

FUNCTIONS = """
all_version: [v2.1, v2.13]
official:
  - func: abs(Tensor self) -> Tensor
custom:
  - func: npu_pool(Tensor x, int groups, float? eps=None, *, str mode='a') -> (Tensor, Tensor, Tensor)
    op_api: [v2.1, newest]
    gen_opapi:
      new_params:
        mode_ptr: 'const_cast<char *>(mode.data())'
        eps_value: eps.value_or(1e-5)
        layout: '"NCHW"'
        tiles: pick_tiles(x)
        unread: 'true'
      y: {size: x, dtype: x}
      mean: {size: '{x.size(0), groups}', dtype: at::kFloat}
      index: {size: 'pool_size(x)[0]', dtype: at::kLong}
      exec: aclnnPool, x, mode_ptr, eps_value, layout, tiles, y, mean, index
  - func: npu_pool_grad(Tensor grad, Tensor mean, int[] sizes, *, bool[1] mask) -> Tensor
    acl_op: all_version
  - func: npu_gate(Tensor self, Tensor weight, Tensor? mask=None) -> Tensor
    op_api: all_version
    gen_opapi:
      out: {size: self, dtype: self}
      exec: aclnnGate
  - func: npu_named(Tensor self, Axis dim) -> Tensor
"""
DERIVATIVES = """
backward:
- name: npu_pool(Tensor x, int groups, float? eps=None, *, str mode='a') -> (Tensor, Tensor, Tensor)
  output_differentiability: [false, true, false]
  x: npu_pool_grad(grads[0], result1, x.sym_sizes(), grad_input_mask)
  version: all_version
- name: npu_gate(Tensor self, Tensor weight, Tensor? mask=None) -> Tensor
  self: grad * weight
  weight: gate_weight_helper(grad, result)
  mask: non_differentiable
  result: auto_linear
"""


@pytest.fixture
def scratch(make_project):
    scratch = make_project()
    scratch.write("functions.yaml", FUNCTIONS)
    scratch.write("derivatives.yaml", DERIVATIVES)
    return scratch


def draft(scratch, name):
    return yaml.load((scratch.root / f"specs/{name}.yaml").read_text(), yaml.BaseLoader)


def test_a_draft_has_what_the_files_say_and_marks_for_the_rest(scratch):
    report = scratch.main("import", "functions.yaml", "--derivatives", "derivatives.yaml").stdout
    assert "4 drafts, 2 with a launch, 2 with a backward" in report
    assert draft(scratch, "npu_pool") == {
        "op": "npu_pool(Tensor x, int groups, float? eps=None, *, str mode='a') -> (Tensor, Tensor, Tensor)",
        "dtypes": {"T": "TODO the dtypes that x may have, such as [float16, float32]"},
        "inputs": {"x": "T[*_]"},
        "let": {
            "eps_value": "eps if eps is not None else 1e-05",
            "layout": "'NCHW'",
            "tiles": "TODO what op-plugin computes as pick_tiles(x)",
        },
        "outputs": {
            "y": "T[*x.shape]",
            "mean": "float32[x.shape[0], groups]",
            "index": "TODO its type; op-plugin's dtype is int64, and its size pool_size(x)[0]",
        },
        "golden": "TODO the reference formula, as the body of a Python function",
        "backward": {
            "x": "npu_pool_grad(mean.grad, mean, x.shape, mask=[needs_grad(x)])",
            "non_differentiable": ["y", "index"],
        },
        "npu": {"aclnn": "aclnnPool(x, mode, eps_value, layout, tiles, y, mean, index)"},
    }
    assert draft(scratch, "npu_pool_grad")["npu"] == "TODO the aclop launch, which op-plugin writes by hand in C++"
    assert draft(scratch, "npu_named")["inputs"].startswith("TODO first change the schema: ")


def test_the_build_names_each_mark_and_passes_once_they_are_filled(scratch):
    scratch.main("import", "functions.yaml", "npu_gate", "--derivatives", "derivatives.yaml")
    spec = scratch.root / "specs/npu_gate.yaml"
    lines = spec.read_text().splitlines()
    marked = [number for number, line in enumerate(lines, 1) if "TODO" in line]
    errors = scratch.main("build", status=2).stderr
    assert [int(line.split(":")[1]) for line in errors.splitlines() if line.startswith("specs/")] == marked

    answers = ["float32", "T[()]", "bool[*_]", "return self * weight", "out.grad * self"]
    for number, answer in zip(marked, answers, strict=True):
        lines[number - 1] = lines[number - 1].partition(":")[0] + f": {answer}"
    spec.write_text("\n".join(lines))
    [kernel] = scratch.build().project.load().ops["npu_gate"].kernels
    assert kernel.text == "aclnnGate(self, weight, mask, out)"


def test_a_spec_that_is_there_stays_and_a_missing_callee_is_named(scratch):
    mine = scratch.write("specs/family/npu_gate.yml", b"mine")
    report = scratch.main(
        "import", "functions.yaml", "--derivatives", "derivatives.yaml", "npu_gate", "npu_pool"
    ).stdout
    assert "skipped npu_gate: specs/family/npu_gate.yml is already there" in report
    assert "the backward of npu_pool calls npu_pool_grad, which needs a spec too" in report
    assert mine.read_bytes() == b"mine" and not (scratch.root / "specs/npu_gate.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["functions.yaml", "npu_gate", "npu_pol"], "has no custom op `npu_pol`; did you mean `npu_pool`?"),
        (["gone.yaml"], "gone.yaml: No such file or directory"),
        (["derivatives.yaml"], "has no list under `custom:`"),
        (["functions.yaml", "--derivatives", "functions.yaml"], "has no list under `backward:`"),
        (["broken.yaml"], "broken.yaml is not valid YAML"),
        (["nameless.yaml"], "entry 1 under `custom:` has no schema under `func:`"),
    ],
)
def test_a_refused_import_writes_nothing(scratch, arguments, message):
    scratch.write("broken.yaml", "custom: [")
    scratch.write("nameless.yaml", "custom: [{op_api: all_version}]")
    assert message in scratch.main("import", *arguments, status=2).stderr
    assert not list((scratch.root / "specs").iterdir())


@pytest.mark.parametrize(
    ("cpp", "spec"),
    [
        ("(x.dim() == 1) ? 1L : x.size(1)", "1 if x.ndim == 1 else x.shape[1]"),
        ("n.value_or(at::IntArrayRef{})", "n if n is not None else []"),
        ("n.value_or(2) * 3", "(n if n is not None else 2) * 3"),
        ("-at::matmul(x, x)", "-torch.matmul(x, x)"),
        ("!n", "not n"),
        ('"{at::8L}"', "'{at::8L}'"),
        ("n / 2", None),
        ("n % 2", None),
        ("!n == 1", None),
        ("0 < n < 2", None),
        ("n && n", None),
        ("'c'", None),
        ("x.mH()", None),
        ("helper(x)", None),
        ("unknown", None),
    ],
)
def test_cpp_is_translated_only_where_it_means_the_same(cpp, spec):
    assert translate(cpp, {"x": "x", "n": "n"}) == spec
