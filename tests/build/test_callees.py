"""Which ops a run of one op needs."""

import pytest

from opgen.model.callees import with_callees
from tests.scratch import Scratch

SPEC = "op: {}(Tensor x) -> Tensor\ninputs:\n  x: float32[N]\noutputs:\n  y: float32[N]\ngolden: return {}\n{}"
SPECS = {
    "plain": SPEC.format("plain", "x", ""),
    "plain_out": "op: plain.out(Tensor x, *, Tensor(a!) y) -> Tensor(a!)\nlike: plain\n",
    "formula": SPEC.format("formula", "x", "backward:\n  x: in_golden(y.grad)\n"),
    "in_golden": SPEC.format("in_golden", "torch.ops.scratch_ops.plain(x)", ""),
    "in_kernel": SPEC.format("in_kernel", "x", "cpu: {function: run, source: run.cpp}\n"),
    "run.cpp": 'void run(const at::Tensor& x, at::Tensor& y) { find("scratch_ops::in_golden"); }\n',
    "unread": SPEC.format("unread", "x", "npu:\n  python: launch(x, y)\n  module: my_kernels\n"),
}
PLAIN = {"plain", "plain.out"}


@pytest.mark.parametrize(
    "name, needed",
    [
        ("plain.out", PLAIN),
        ("formula", {"formula", "in_golden", *PLAIN}),
        ("in_kernel", {"in_kernel", "in_golden", *PLAIN}),
        ("unread", {"unread", "formula", "in_kernel", "in_golden", *PLAIN}),
    ],
)
def test_an_op_needs_its_overloads_and_what_it_may_call(tmp_path, name, needed):
    ops = Scratch(tmp_path, SPECS).project.load().ops
    assert set(with_callees([ops[name]], ops)) == needed
