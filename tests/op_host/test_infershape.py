"""The generated infershapes, compiled against a stand-in for CANN's header, beside the ops' meta kernels."""

from functools import cache
from pathlib import Path

import pytest
import torch

from opgen.cases import choose_suite
from opgen.expr.values import TensorInfo
from opgen.model.bind import Refusal, bind
from opgen.model.plan import ExpectShape, Rule
from tests.op_host.nodes import allows, compile_driver, infer, interfaces, less_known, node_of, with_scratch, written_by

NAMES = sorted(path.stem for path in Path(__file__).with_name("specs").iterdir() if not path.stem.endswith("_out"))


@pytest.fixture(scope="module")
def driver(project, tmp_path_factory):
    return compile_driver(
        sorted(project.generated.glob("cann/*/op_host/*_infershape.cpp")), tmp_path_factory.mktemp("cann")
    )


@pytest.fixture(scope="module")
def package(project):
    return project.import_package()


@pytest.fixture(scope="module")
def suite_of(ops):
    return cache(lambda name: choose_suite(ops[name]))


def meta_outputs(package, op, arguments):
    def to_torch(value, argument):
        if isinstance(value, list | tuple):
            return [to_torch(item, argument) for item in value]
        if isinstance(value, TensorInfo):
            return torch.empty(value.shape, dtype=getattr(torch, value.dtype), device="meta")
        return getattr(torch, value) if value and argument.type.base == "ScalarType" else value

    def from_torch(value):
        if isinstance(value, list | tuple):
            return list(map(from_torch, value))
        return None if value is None else TensorInfo(tuple(value.shape), str(value.dtype).removeprefix("torch."))

    given = {name: to_torch(value, op.schema.argument(name)) for name, value in arguments.items()}
    returned = from_torch(getattr(package, op.name)(**given))
    outputs = {}
    for result, value in zip(op.results, [returned] if len(op.results) == 1 else returned, strict=True):
        outputs |= zip(result.names, value if result.kind == "members" else [value], strict=True)
    return outputs


def launched(package, op, calls):
    """For each kernel that each call runs: the case's name, the node, and the tensors that it must infer."""
    for call in calls:
        outputs = meta_outputs(package, op, call.arguments)
        bounds = [bind(op, call.arguments, soc) for soc in call.socs]
        for interface in interfaces(op):
            if bound := next((bound for bound in bounds if bound.launch is interface.launch), None):
                values = with_scratch(interface, bound.values | outputs)
                written = written_by(interface, values)
                yield call.id, node_of(interface, values, map(len, written)), sum(written, [])


@pytest.mark.parametrize("name", NAMES)
def test_it_agrees_with_the_meta_kernel_on_every_case(name, ops, package, driver, suite_of):
    cases = list(launched(package, ops[name], suite_of(name).calls))
    assert len(cases) >= 5
    for (id, _, wanted), inferred in zip(cases, infer(driver, [node for _, node, _ in cases]), strict=True):
        assert inferred, id
        for tensor, given in zip(wanted, inferred, strict=True):
            if tensor is None:
                assert given.shape == (0,), id
            else:
                assert (given.shape, given.dtype) == (tensor.shape, tensor.dtype), id


@pytest.mark.parametrize("name", NAMES)
def test_what_it_says_of_unknown_shapes_holds_for_the_real_ones(name, ops, package, driver, suite_of):
    known = launched(package, ops[name], suite_of(name).calls)
    cases = [(vague, wanted) for _, node, wanted in known for vague in less_known(node)]
    for (node, wanted), inferred in zip(cases, infer(driver, [node for node, _ in cases]), strict=True):
        assert inferred, node
        for tensor, given in zip(wanted, inferred, strict=True):
            assert tensor is None or (allows(given.shape, tensor.shape) and given.dtype == tensor.dtype), node


def with_defaults(op, arguments):
    return {argument.name: argument.default.value for argument in op.arguments if argument.default} | arguments


@pytest.mark.parametrize(
    "name", ["bias_act", "blend", "pool", "halve", "reduce", "keywords", "put", "grouped", "varlen"]
)
def test_it_refuses_the_shapes_and_the_broken_rules_that_the_op_does(name, ops, driver, suite_of):
    op = ops[name]
    (interface,) = interfaces(op)
    nodes = {}
    for call in suite_of(name).refused:
        with pytest.raises(Refusal) as refusal:
            bind(op, call.arguments, call.socs and call.socs[0])
        if isinstance(refusal.value.step, ExpectShape | Rule):
            values = with_defaults(op, call.arguments)
            counts = [
                len(values.get(port.name) or values["xs"]) if port.param_type == "DYNAMIC" else 1
                for port in interface.outputs
            ]
            nodes[call.id] = node_of(interface, values, counts)
    assert nodes
    assert [id for id, inferred in zip(nodes, infer(driver, nodes.values()), strict=True) if inferred] == []


def half(*shape):
    return TensorInfo(shape, "float16")


@pytest.mark.parametrize(
    ("name", "arguments", "shapes"),
    [
        ("bias_act", {"x": half(-1, 7, -1), "bias": half(32)}, [(-1, 7, 32), (-1, 7, 1)]),
        ("bias_act", {"x": half(-2), "bias": half(32)}, [(-2,), (-2,)]),
        ("bias_act", {"x": half(-2), "bias": half(-2), "residual": half(3, -1)}, [(3, -1), (3, 1)]),
        ("bias_act", {"x": half(-1, 32), "bias": half(16)}, None),
        ("blend", {"a": half(-1, 1, -1, 4), "b": half(-1, 5, 1)}, [(-1, -1, 5, 4)]),
        ("blend", {"a": half(1, 4), "b": half(-1, -1)}, [(-1, 4)]),
        ("blend", {"a": half(3, 4), "b": half(-2)}, [(-2,)]),
        ("pool", {"x": half(-1, 3, -1, 9), "kernel": [2, 2]}, [(-1, 3, -1, 8), (0,)]),
        ("pool", {"x": half(-2), "kernel": [2, 2], "with_indices": True}, [(-1, -1, -1, -1), (-1, -1, -1)]),
        ("varlen", {"x": half(-1, 8), "offsets": TensorInfo((4,), "int32")}, [(3, 4)]),
        ("varlen", {"x": half(5, -1), "offsets": TensorInfo((-1,), "int32")}, [(-1, -1)]),
        ("varlen", {"x": half(5, 7), "offsets": TensorInfo((4,), "int32")}, None),
        ("varlen", {"x": half(5, 8), "offsets": TensorInfo((0,), "int32")}, None),
        ("halve", {"x": half(-1, 8)}, [(-1, 4), (1, 1, 4)]),
        ("halve", {"x": half(3, -1)}, [(3, -1), (-1, -1, -1)]),
        ("reduce", {"x": half(-1, 3, 4), "dims": [-1], "keepdim": True}, [(-1, 3, 1), (4, 3, 4, 3, 2)]),
        ("reduce", {"x": half(-1, 3, 4), "dims": [0]}, [(3, 4), (-1, 3, 4, 3, 2)]),
    ],
)
def test_it_keeps_each_size_that_can_be_known(name, arguments, shapes, ops, driver):
    op = ops[name]
    (interface,) = interfaces(op)
    values = with_defaults(op, arguments)
    (inferred,) = infer(driver, [node_of(interface, values, [1] * len(interface.outputs))])
    assert (inferred and [tensor.shape for tensor in inferred]) == shapes
