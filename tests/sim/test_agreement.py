"""Where the build does not warn, the stand-in gives the golden's result, for each generated case.

Python plays the adapter here, so a launch line costs no compiler.
"""

import pytest
import torch

from opgen import reference
from opgen.cases import choose_suite
from opgen.expr.evaluate import evaluate
from opgen.expr.operators import is_spread
from opgen.expr.tree import Apply, Name
from opgen.model.bind import bind
from opgen.model.readback.reads import VIEWS
from opgen.sim.abi import Received
from opgen.sim.standin import identify, stand_ins
from opgen.sim.tensors import DeviceTensor
from opgen.testing.data import make_arguments

SPEC = """
op: f(Tensor x, Tensor? a, Tensor? b, Tensor[] ps, Tensor[] qs, int[] ks, int? k, bool flag) -> Tensor
dtypes: {{T: [float32, float64]}}
inputs:
  x: T[*lead, N]
  a: T[N]
  b: {b}
  ps: list[T[P_i]]
  qs: list[T[{q}]]
requires: ["N < 6 and len(lead) < 3 and prod(lead) < 20", {rule}]
let:
  either: a if a is not None else x
outputs:
  y: T[*lead, N]
golden: |
  total = lambda t: 0 if t is None else t.sum()
  return x + {formula}
npu:
  scratch: {{nothing: "T[0]"}}
  aclop: F({line})
"""
A, B = "*([] if a is None else [a])", "*([] if b is None else [b])"
BOTH = "total(a) + 2 * total(b)"
LISTS = "sum(map(total, ps)) + 2 * sum(map(total, qs))"


def as_passed(expr, values, tensors):
    """The value of a launch line's argument, with real tensors in it."""
    if not expr.type.holds_tensors:
        return evaluate(expr, values)
    match expr:
        case Name(name=name, definition=definition):
            return as_passed(definition, values, tensors) if definition else tensors[name]
        case Apply(function="if", args=(condition, then, otherwise)):
            return as_passed(then if evaluate(condition, values) else otherwise, values, tensors)
        case Apply(function="list", args=items):
            return flattened(items, values, tensors)
        case Apply(function=function, args=(tensor, *others)) if function in VIEWS:
            arguments = [evaluate(other, values) for other in others]
            if function == "to":
                arguments = [getattr(torch, *arguments)]
            return getattr(as_passed(tensor, values, tensors), function)(*arguments)
        case Apply(args=(inner,)):
            return as_passed(inner, values, tensors)
    return evaluate(expr, values)


def flattened(exprs, values, tensors):
    parts = [(as_passed(expr, values, tensors), is_spread(expr)) for expr in exprs]
    return [item for value, is_many in parts for item in (value if is_many else [value])]


def described(tensor):
    if tensor is None:
        return None
    storage, shape = tensor.untyped_storage(), tuple(tensor.shape)
    layout = shape, tensor.stride(), tensor.storage_offset(), "ND", shape
    return DeviceTensor(reference.dtype_name(tensor.dtype), *layout, storage.data_ptr(), storage.nbytes(), 0)


@pytest.mark.parametrize(
    ("line", "formula", "changes"),
    [
        ("x, a, b", BOTH, {}),
        (f"x, {A}, {B}", BOTH, {"b": "int32[N]"}),
        (f"{A}, x, {B}", BOTH, {"b": "int32[N, 2]"}),
        (f"x, {A}, {B}", BOTH, {"rule": "b is None or a is not None"}),
        (f"x, {A}, {B}, has_a=a is not None", BOTH, {}),
        ("x, a if flag else b, b if flag else a, flag=flag", BOTH, {}),
        ("x, nothing if a is None else a, nothing if b is None else b", BOTH, {"rule": "N > 0"}),
        ("x, either", "either.sum()", {}),
        ("x, *ps, *qs, count=len(ps)", LISTS, {}),
        ("x, *ps, *qs", LISTS, {"q": "P_i"}),
        ("*ps, x, *qs", LISTS, {"rule": "len(ps) == len(qs)"}),
        ("x, numbers=[1, *ks, 7 if k is None else k]", "sum(ks) + (7 if k is None else k)", {}),
        ("x.reshape(-1, N).to(float64)", "N + x.sum(-1, keepdim=True)", {"rule": "N > 0"}),
        ("x.transpose(0, -1).contiguous(), k=-1 if k is None else k", "len(lead) * (-1 if k is None else k)", {}),
    ],
)
def test_stand_in_gives_what_the_golden_does(make_project, monkeypatch, line, formula, changes):
    monkeypatch.setenv("OPGEN_SIM_SOC", "Ascend910B")
    parts = {"b": "T[N]", "q": "Q_i", "rule": "N >= 0"} | changes
    catalogue = make_project({"f": SPEC.format(line=line, formula=formula, **parts)}).project.load()
    assert [warning.message for warning in catalogue.warnings] == []
    op = catalogue.ops["f"]
    (kernel,), calls = op.kernels, choose_suite(op).calls
    candidates = stand_ins([op])["F"]
    assert len(calls) > 10
    for call in calls:
        data, values = make_arguments(op, call.arguments, 0), bind(op, call.arguments).values
        expected = reference.run(op, data)["y"]
        y = torch.full_like(expected, torch.nan)
        inputs = flattened([value.root for value in kernel.arguments], values, data | {"nothing": y.new_empty(0)})
        attributes = {name: evaluate(value.root, values) for name, value in kernel.attributes.items()}
        received = Received("aclop", "F", 0, 0, list(map(described, inputs)), attributes, [described(y)], "")
        stand_in, fits = identify(candidates, received)
        stand_in.run(fits)
        assert stand_in.warnings(fits[0]) == [], call.id
        torch.testing.assert_close(y, expected, rtol=1e-4, atol=1e-4, msg=call.id)
