"""The graph nodes that an op's calls make, and what the compiled infer functions say of them."""

import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.ascend import DTYPES
from opgen.cann.definition import ATTRIBUTE_TYPES
from opgen.emit.cann.interface import read_interface
from opgen.emit.cann.spelling import DTYPE_BY_ACL
from opgen.expr.evaluate import evaluate
from opgen.expr.values import TensorInfo
from opgen.model.bind import members, tensor_info

HERE = Path(__file__).parent
# The warnings that ops-nn and vllm-ascend turn on, and more.
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wformat=2", "-Werror"]
TYPE_BY_C_TYPE = {c_type: type for type, c_type in ATTRIBUTE_TYPES.items()}


@dataclass(frozen=True)
class Input:
    dtype: str
    shape: tuple
    # Of a `ValueDepend` input: its type and its values.
    value: tuple = ("None", None)


@dataclass(frozen=True)
class Node:
    op_type: str
    # For each input of the def, its tensors.
    inputs: tuple
    attributes: tuple
    # How many tensors each output of the def has.
    output_counts: tuple

    def with_input(self, group, member, **changes):
        inputs = [list(tensors) for tensors in self.inputs]
        inputs[group][member] = replace(inputs[group][member], **changes)
        return replace(self, inputs=tuple(map(tuple, inputs)))

    def line(self):
        words = [self.op_type, len(self.inputs)]
        for tensors in self.inputs:
            words.append(len(tensors))
            for tensor in tensors:
                words += [DTYPES[tensor.dtype].acl, len(tensor.shape), *tensor.shape, *_value(*tensor.value)]
        words += [len(self.attributes), *(word for attribute in self.attributes for word in _value(*attribute))]
        return " ".join(map(str, [*words, len(self.output_counts), *self.output_counts]))


def _value(type, value):
    if type in ("None", "String"):
        return [type] if type == "None" else [type, json.dumps(value or "")]
    items = value if isinstance(value, list) else members(value)
    return [type, len(items), *(int(item) if isinstance(item, bool) else item for item in items)]


def interfaces(op):
    return [
        read_interface(op, launch, step)
        for launch in op.launches
        for step in launch.kernels
        if step.kind == "aclnn" and step.op_host
    ]


def with_scratch(interface, values):
    return values | {name: tensor_info(type, values) for name, type in interface.launch.scratch.items()}


def node_of(interface, values, output_counts):
    inputs = []
    for port in interface.inputs:
        value = evaluate(port.value, values)
        if port.is_tensor or value is None:
            inputs.append(tuple(Input(tensor.dtype, tensor.shape) for tensor in members(value)))
        elif port.is_scalar:
            inputs.append((Input("float32", ()),))
        else:
            inputs.append((Input("int64", (len(value),), (TYPE_BY_C_TYPE[port.c_type], value)),))
    attributes = [(TYPE_BY_C_TYPE[port.c_type], evaluate(port.value, values)) for port in interface.attributes]
    return Node(interface.op_type, tuple(inputs), tuple(attributes), tuple(output_counts))


def written_by(interface, values):
    """For each output of the def, the tensors that the launch passes. A graph has one for an absent output too."""
    passed = [(port, evaluate(port.value, values)) for port in interface.outputs]
    return [members(value) if port.param_type == "DYNAMIC" else [value] for port, value in passed]


def compile_driver(sources, folder, *extra_flags):
    includes = [f'namespace file{number} {{\n#include "{source}"\n}}\n' for number, source in enumerate(sources)]
    (folder / "infershapes.inc").write_text("".join(includes))
    flags = ["-std=c++14", "-O0", "-D_GLIBCXX_ASSERTIONS", *WARNINGS, f"-I{HERE / 'cann'}", f"-I{folder}"]
    subprocess.run(["g++", *flags, *extra_flags, HERE / "driver.cpp", "-o", folder / "driver"], check=True)
    return folder / "driver"


def infer(driver, nodes):
    """For each node, a `TensorInfo` for each of its outputs, or None if it is refused."""
    lines = "".join(node.line() + "\n" for node in nodes)
    answers = subprocess.run([driver], input=lines, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(answers) == len(nodes)
    return [
        outputs and [TensorInfo(tuple(shape), DTYPE_BY_ACL.get(dtype)) for dtype, *shape in outputs]
        for outputs in map(json.loads, answers)
    ]


def less_known(node):
    """The node as graphs may have it: with one size, one shape, one rank or everything unknown."""
    no_sizes = no_ranks = node
    for group, tensors in enumerate(node.inputs):
        for member, tensor in enumerate(tensors):
            if tensor.value[1] is not None:
                yield node.with_input(group, member, value=("None", None))
                continue
            for axis in range(len(tensor.shape)):
                yield node.with_input(group, member, shape=(*tensor.shape[:axis], -1, *tensor.shape[axis + 1 :]))
            for shape in ((-1,) * len(tensor.shape), (-2,)):
                yield node.with_input(group, member, shape=shape)
            no_sizes = no_sizes.with_input(group, member, shape=(-1,) * len(tensor.shape))
            no_ranks = no_ranks.with_input(group, member, shape=(-2,))
    yield from (no_sizes, no_ranks)


def allows(inferred, actual):
    """Whether a shape with unknown parts can turn out to be `actual`."""
    if inferred == (-2,):
        return True
    return len(inferred) == len(actual) and all(a in (-1, b) for a, b in zip(inferred, actual, strict=True))
