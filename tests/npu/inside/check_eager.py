"""A binding goes straight to the dispatcher. Nobody must be able to tell that from a call of torch.ops."""

import enum
from types import SimpleNamespace

import adapter_ops as ops
import numpy as np
import pytest
import torch
from adapter_ops._runtime.eager import direct_call
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tests.npu.helpers import halves, numbers

X = numbers(3).npu()
NEGATED = torch.ops.adapter_ops.negated.default
PLAIN_CALLS = {
    "every_type": (X, 2, 0.5, True, "mode", 3, [1, 2], (True, False), [X], torch.half, X, None, "note", 0.25),
    "more_lists": (X, (X, torch.nn.Parameter(X, requires_grad=False)), [0.5, 2], [3, 0.25], False),
    "add_": (halves(2, 2).npu(), [], halves(2, 2).npu(), False),
}


class Way(enum.IntEnum):
    FIRST = 0


class Subclass(torch.Tensor):
    pass


ONE_VALUE = [None, True, 0, -7, 2**63 - 1, 2**63, 10**400, 0.5, float("inf"), 1j, "", "层\0", "\ud800", b"x", Way.FIRST]
ONE_VALUE += [np.int64(2), np.float32(2), torch.int8, torch.strided, X, torch.tensor(2), X.as_subclass(Subclass)]
ODD_VALUES = [*ONE_VALUE, *([value, value] for value in ONE_VALUE), [], (), torch.Size([4]), range(2), [[1]], [1, X]]


class Arrived(Exception):
    pass


class StopAtTheDispatcher(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        raise Arrived(func, described(args), kwargs)


def described(value):
    if isinstance(value, list | tuple):
        return type(value), [described(item) for item in value]
    return type(value), value._cdata if isinstance(value, torch.Tensor) else value


def outcome(function, *arguments, **keywords):
    with pytest.raises(Exception) as raised:  # noqa: PT011
        function(*arguments, **keywords)
    # Some messages end with a traceback.
    return raised.type, str(raised.value).partition("\nAt:")[0]


def without_torch_ops(name):
    """It fails if it hands the call over."""
    return direct_call(SimpleNamespace(_op=None, _schema=getattr(torch.ops.adapter_ops, name).default._schema))


@pytest.mark.parametrize("name", PLAIN_CALLS)
def test_plain_call_needs_no_torch_ops_and_gives_the_same(name):
    direct, expected = (
        without_torch_ops(name)(*PLAIN_CALLS[name]),
        getattr(torch.ops.adapter_ops, name)(*PLAIN_CALLS[name]),
    )
    assert type(direct) is type(expected)
    torch.testing.assert_close(direct, expected)


def test_absent_result_is_none_and_a_returned_argument_is_itself():
    arguments = PLAIN_CALLS["every_type"]
    assert without_torch_ops("every_type")(*arguments[:3], False, *arguments[4:])[1] is None
    assert without_torch_ops("add_")(*PLAIN_CALLS["add_"]) is PLAIN_CALLS["add_"][0]


@pytest.mark.parametrize("name", ["every_type", "more_lists"])
def test_any_value_reaches_the_dispatcher_or_is_refused_as_by_torch_ops(name, monkeypatch):
    # An error shows the value, and printing an NPU tensor would go to the dispatcher.
    monkeypatch.setattr(torch.Tensor, "__repr__", lambda _: "tensor")
    binding, op, plain = getattr(ops, name), getattr(torch.ops.adapter_ops, name).default, PLAIN_CALLS[name]
    with StopAtTheDispatcher():
        assert outcome(binding, *plain)[0] is Arrived
        for index in range(len(plain)):
            for value in ODD_VALUES:
                arguments = (*plain[:index], value, *plain[index + 1 :])
                assert outcome(binding, *arguments) == outcome(op, *arguments), (index, value)


@pytest.mark.parametrize("scale", [-1.0, -2.0, -3.0, -4.0, -5.0])
def test_kernels_exception_keeps_its_class(scale):
    arguments = (halves(2, 2).npu(), torch.zeros(2).npu(), scale)
    assert outcome(without_torch_ops("by_hand"), *arguments) == outcome(torch.ops.adapter_ops.by_hand, *arguments)


def test_broken_rule_is_the_same_error():
    assert outcome(without_torch_ops("negated"), X.half(), 1.0) == outcome(NEGATED, X.half())


def test_torch_function_sees_the_op():
    seen = []

    class Mode(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append((func, kwargs))
            return func(*args, **kwargs or {})

    with Mode():
        ops.negated(X, factor=2.0)
    assert seen == [(NEGATED, {"factor": 2.0})]
    assert type(ops.negated(X.as_subclass(Subclass))) is Subclass


def test_profiler_sees_the_op_with_its_shapes():
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        ops.negated(X)
    [event] = [event for event in profile.function_events if event.name == "adapter_ops::negated"]
    assert event.input_shapes == [[3], []]


def test_tracers_see_the_op():
    graphs = []

    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.negated(x)

    torch.compile(Model(), backend=lambda module, _: graphs.append(module.graph) or module, fullgraph=True)(X)
    graphs += [torch.export.export(Model(), (X,), strict=False).graph, torch.fx.symbolic_trace(Model()).graph]
    assert [[node.target for node in graph.nodes if node.op == "call_function"] for graph in graphs] == [[NEGATED]] * 3
    assert [node.kind() for node in torch.jit.trace(Model(), X).graph.nodes()][-1] == "adapter_ops::negated"


def test_vmap_sees_the_op():
    rows = numbers(2, 3)
    assert torch.vmap(ops.negated)(rows.npu(), factor=2.0).tolist() == (-2 * rows).tolist()
