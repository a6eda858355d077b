"""An expression means the same in an infershape as to opgen's evaluator, also where sizes are unknown."""

import json
import random

import pytest

from opgen.emit.cann.files import op_host_sources
from opgen.emit.filters import output_environment
from opgen.expr.check import check
from opgen.expr.evaluate import EvaluationError
from opgen.expr.values import TensorInfo
from opgen.frontend.names import argument_scope
from opgen.frontend.schema_parser import parse_schema
from opgen.model.bind import tensor_info
from tests.expr.random_expressions import ARGUMENTS, expressions
from tests.frontend.loading import load
from tests.op_host.nodes import allows, compile_driver, infer, interfaces, less_known, node_of

COUNT = 102
PER_OP = 34
SCOPE = argument_scope(parse_schema(f"f({ARGUMENTS}) -> ()"))


def sizes_from(text, number):
    """Dims that show an expression's value. Every other one is taken as it is, and so must not be negative."""
    kind = check(text, SCOPE).root.type.kind
    if kind == "list":
        return f"*({text})[:8]" if number % 2 else f"*[n % 1009 for n in {text}][:8]"
    if kind == "int":
        return text if number % 2 else f"({text}) % 1009"
    return f"1 if {text} else 0" if kind == "bool" else f"1 if {text} > 0.75 else 0"


def spec(name, texts):
    """`a` and `xs` are sizes of the input. `pick` says which output is computed, so an error spoils no other."""
    outputs = [f"y{number}" for number in range(len(texts))]
    types = [f"int8[{sizes_from(text, number)}] if pick == {number} else None" for number, text in enumerate(texts)]
    return "\n".join(
        [
            f"op: {name}(Tensor x, int pick, int b, float f, bool p, float[] fs, str s, int? o) -> "
            f"({', '.join('Tensor?' for _ in texts)})",
            "inputs: {x: 'int8[a, *xs]'}",
            "outputs:",
            *(f"  {output}: {json.dumps(type)}" for output, type in zip(outputs, types, strict=True)),
            f"golden: return {', '.join('x' for _ in texts)}",
            "npu:",
            f"  aclnn: aclnn{name.title()}(x, pick, b, f, p, fs, s, -99 if o is None else o, {', '.join(outputs)})",
            "  recover: {o: 'None if kernel[7] == -99 else kernel[7]'}",
            "  op_host: true",
        ]
    )


def random_values(generator):
    a, *xs = (generator.randrange(8) for _ in range(generator.randint(1, 5)))
    return {
        "x": TensorInfo((a, *xs), "int8"),
        "a": a,
        "xs": xs,
        "b": generator.randint(-6, 6),
        # A float32 holds these exactly.
        "f": generator.randint(-20, 20) / 4,
        "fs": [generator.randint(-20, 20) / 4 for _ in range(generator.randrange(4))],
        "p": generator.random() < 0.5,
        "s": generator.choice(["", "a", "BSH"]),
        "o": generator.choice([None, -2, 0, 5]),
    }


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    texts = expressions(COUNT)
    specs = {f"part{start}": spec(f"part{start}", texts[start : start + PER_OP]) for start in range(0, COUNT, PER_OP)}
    return load(tmp_path_factory.mktemp("expressions"), **specs).ops.values()


def test_random_expressions(ops, tmp_path):
    env, generator = output_environment(), random.Random(0)
    sources, cases = [], []
    for op in ops:
        sources.append(tmp_path / f"{op.name}.cpp")
        sources[-1].write_text(
            next(text for path, text in op_host_sources(op, "", env).items() if "infershape" in path)
        )
        (interface,) = interfaces(op)
        for pick, output in enumerate(op.outputs):
            for _ in range(8):
                values = random_values(generator) | {"pick": pick}
                node = node_of(interface, values, [1] * len(op.outputs))
                try:
                    shape = tensor_info(output.type, values).shape
                except EvaluationError:
                    # It must not crash.
                    cases.append((node, output, None, False))
                    continue
                cases += [(node, output, shape, True), *((vague, output, shape, False) for vague in less_known(node))]

    # Some of the expressions compare a name with itself.
    driver = compile_driver(sources, tmp_path, "-Wno-tautological-compare")
    answers = infer(driver, [node for node, *_ in cases])
    assert sum(is_exact for *_, is_exact in cases) > 4 * COUNT
    for (node, output, shape, is_exact), answer in zip(cases, answers, strict=True):
        if shape is not None:
            assert answer, (output.type.text, node)
            inferred = answer[int(output.name[1:])].shape
            assert inferred == shape if is_exact else allows(inferred, shape), (output.type.text, node)
