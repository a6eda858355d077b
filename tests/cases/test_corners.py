"""The single calls for faults that pairs and tile edges miss."""

import re

import pytest

from opgen.cases import choose_suite
from opgen.emit import tests
from opgen.emit.filters import output_environment
from opgen.model.bind import bind
from opgen.testing.table import read_row
from tests.cases.suites import assert_sound, load

CACHE = """
op: cache(Tensor(a!) kv, Tensor new, int start=0) -> ()
inputs: {kv: "float32[L, D]", new: "float32[S, D]"}
requires: [start >= 0, start + S <= L]
golden: kv[start:start + S] = new
"""
ADD = """
op: add(Tensor a, Tensor b, Scalar alpha=1) -> Tensor
inputs: {a: "float32[*~s]", b: "float32[*~s]"}
outputs: {y: "float32[*s]"}
golden: return a + alpha * b
"""
POOL = """
op: f(Tensor x, Tensor w, int[2] kernel, int[2] stride=1, int pad=0, int groups=1, bool a=False, bool b=True) -> Tensor
inputs: {x: "float32[C, H]", w: "float32[C // groups]"}
requires: ["min(kernel) > 0 and min(stride) > 0 and pad >= 0 and groups > 0 and C % groups == 0", "H >= kernel[1]"]
outputs: {y: "float32[C]"}
golden: return x.sum(-1)
"""
CAT = """
op: cat(Tensor[] xs) -> Tensor
inputs: {xs: "list[float32[M, K_i]]"}
outputs: {y: "float32[sum(K_i)]"}
golden: return torch.cat(xs, 1).sum(0)
"""
GATHER = """
op: gather(Tensor table, Tensor index) -> Tensor
inputs: {table: "float32[V, D]", index: "int64[N]"}
outputs: {y: "float32[N, D]"}
golden: return table[index]
tests: {data: {index: "randint(0, V)"}}
"""
WANTED = {
    "far offset": (CACHE, lambda v: v["start"] > 256),
    "negative factor": (ADD, lambda v: v["alpha"] < 0),
    "column and row": (ADD, lambda v: v["a"].shape == v["b"].shape[::-1] != v["b"].shape),
    "middle axis": (ADD, lambda v: v["b"].ndim == 3 and v["b"].shape[1] == 1 < min(v["s"])),
    "square window": (POOL, lambda v: v["kernel"] == v["stride"] == [2, 2]),
    "many taps": (POOL, lambda v: v["kernel"] == [5, 7]),
    "depthwise": (POOL, lambda v: v["C"] == v["groups"] == 2),
    "both flags off with padding": (POOL, lambda v: not v["a"] and not v["b"] and v["pad"] and v["stride"] != [1, 1]),
    "long list": (CAT, lambda v: len(v["xs"]) > 50),
    "long first member": (CAT, lambda v: len(v["xs"]) > 1 and v["K_i"][0] > 32),
    "empty middle member": (CAT, lambda v: 0 in v["K_i"][1:-1] and v["K_i"][-1]),
    "index past 16 bits": (GATHER, lambda v: v["V"] > 65536),
}


@pytest.mark.parametrize("corner", WANTED)
def test_some_call_has_it(tmp_path, corner):
    spec, is_it = WANTED[corner]
    suite = choose_suite(op := load(tmp_path, spec))
    assert_sound(op, suite)
    assert any(is_it(bind(op, call.arguments).values) for call in suite.calls)


def test_a_table_writes_a_repeated_tensor_once(tmp_path):
    op = load(tmp_path, CAT)
    source = tests.test_source(op, "ops", output_environment())
    assert re.search(r'xs=\["float32\[\d, \d\]"\] \* 26 \+ \["float32\[\d, \d\]"\] \* 25\)', source)
    table = {}
    exec(source.replace("from opgen.testing.harness import Harness", "Harness = None"), table)
    assert [read_row(op, case)[0] for case in table["CASES"]] == [call.arguments for call in choose_suite(op).calls]
