"""What the keys around a launch make of each other."""

from tests.frontend.loading import load, spec_with


def test_a_steps_golden_may_have_a_variable_called_golden(tmp_path):
    launch = """npu:
  steps:
    - aclnn: aclnnF(x, bias, k, y)
      golden: |
        if k:
            golden = x * k
        else:
            golden = x * 0
        return golden"""
    (kernel,) = load(tmp_path, f=spec_with(launch)).ops["f"].kernels
    assert kernel.golden.reads == ("x", "k")


def test_a_kernel_is_sized_for_the_format_of_its_output(tmp_path):
    spec = spec_with("formats: {y: FRACTAL_NZ}", "npu: {aclnn: 'aclnnF(x, k, y)'}", "workspace: {result: uint8}")
    (launch,) = load(tmp_path, f=spec).ops["f"].launches
    assert launch.scratch_format("y").value == "FRACTAL_NZ"
