import pytest

SCHEMAS = {
    "two_results": "(Tensor x, Tensor? bias=None, *, float eps=1e-6, str mode='a: #b') -> (Tensor, Tensor rstd)",
    "in_place_": "(Tensor(a!) self, Tensor[] others, int[2] window=1) -> Tensor(a!)",
    "no_result": "(Tensor(a!)[] caches, Tensor(b!)? extra, Tensor x) -> ()",
    "a_list": "(Tensor x, Tensor[] parts) -> Tensor[]",
    "only_optional": "(Tensor? x, ScalarType dtype) -> Tensor",
    "taken_names": "(Tensor out, int T, int[] shape, float[] weights) -> Tensor",
}


def test_new_specs_build_as_they_stand(make_project):
    scratch = make_project()
    assert scratch.main("new", "my_op").stdout.startswith("wrote specs/my_op.yaml\n")
    scratch.main("new", "family/whole(Tensor x) -> Tensor")
    scratch.main("new", "as_option", "--schema", "as_option(Tensor x) -> Tensor")
    for name, signature in SCHEMAS.items():
        scratch.main("new", name, signature)
    assert scratch.main("build").stderr == ""
    ops = scratch.project.load().ops
    assert ops.keys() == {"my_op", "whole", "as_option", *SCHEMAS}
    assert ops["whole"].place.file == "specs/family/whole.yaml"
    assert [kernel.text for kernel in ops["my_op"].kernels] == ["aclnnMyOp(x, y, alpha, out)"]
    assert "aclFloatArray*" in next(ops["taken_names"].kernels).signature


def test_new_triton_writes_a_kernel_beside_the_spec(make_project):
    scratch = make_project({"kernels/taken.py": b"mine"})
    wrote = scratch.main("new", "--triton", "family/my_op").stdout
    assert wrote.startswith("wrote specs/family/my_op.yaml\nwrote specs/family/kernels/my_op.py\n")
    assert "specs/kernels/taken.py is already there" in scratch.main("new", "--triton", "taken", status=2).stderr
    assert scratch.main("build").stderr == ""
    assert [launch.label for op in scratch.project.load().ops.values() for launch in op.launches] == ["my_op()"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine"], "specs/family/mine.yaml is already there"),
        (["my-op"], "is not a schema"),
        (["op", "(Tensr x) -> Tensor"], "is not a schema"),
        (["op", "other(Tensor x) -> Tensor"], "the schema is that of `other`, not of `op`"),
        (["op(Tensor x) -> Tensor", "(Tensor x) -> Tensor"], "give the schema once"),
        (["../op"], "is outside specs"),
    ],
)
def test_a_refused_new_writes_nothing(make_project, arguments, message):
    scratch = make_project({"family/mine": b"mine"})
    assert message in scratch.main("new", *arguments, status=2).stderr
    assert [path.read_bytes() for path in scratch.root.rglob("*.yaml")] == [b"mine"]
