"""Lists of counts and offsets, as the ops that serve a model take them."""

import itertools

import pytest

from opgen.cases import choose_suite
from opgen.errors import SpecError
from tests.cases.suites import assert_sound, load


def with_rules(folder, rules, arguments="int[] g"):
    listed = "".join(f"  - {rule}\n" for rule in rules)
    text = f"op: f(Tensor x, {arguments}) -> Tensor\ninputs: {{x: 'float32[M, E]'}}\nrequires:\n{listed}"
    return load(folder, text + "outputs: {y: 'float32[M, E]'}\ngolden: return x\n")


def steps(items):
    return [b - a for a, b in itertools.pairwise(items)]


RULES = {
    "any items": ["len(g) == 100"],
    "counts": ["E == 192", "len(g) == E", "all(n >= 0 for n in g)", "sum(g) == M"],
    "positive counts": ["len(g) == 70 and min(g) > 0 and sum(g) == M"],
    "aligned counts": ["len(g) == 12", "all(n > 0 and n % 16 == 0 for n in g)", "sum(g) == M"],
    "offsets": ["len(g) == 17", "g[0] == 0", "g[-1] == M", "all(g[i] < g[i + 1] for i in range(16))"],
    "ends": ["len(g) == E and E >= 128", "sorted(g) == g and g[0] >= 0 and g[-1] == M"],
    "indices": ["len(g) == 300", "all(0 <= i < E for i in g)", "E > 50"],
    "permutation": ["E >= 60", "sorted(g) == range(E)"],
    "odd items": ["len(g) == 80", "all(n % 2 == 1 for n in g)"],
}


@pytest.mark.parametrize("kind", RULES)
def test_a_long_list_varies_within_a_call_and_between_calls(tmp_path, kind):
    suite = choose_suite(op := with_rules(tmp_path, RULES[kind]))
    assert_sound(op, suite)
    assert suite.gaps == ()
    plain = suite.calls[0].arguments["g"]
    assert len(set(plain)) > 2
    assert len(set(steps(plain))) > 2
    assert len({tuple(call.arguments["g"]) for call in suite.calls}) > 2


def test_counts_have_empty_groups_beside_large_ones(tmp_path):
    lists = [call.arguments["g"] for call in choose_suite(with_rules(tmp_path, RULES["counts"])).calls]
    assert any(min(counts) == 0 and max(counts) > 8 for counts in lists)


def test_two_lists_of_offsets_grow_together(tmp_path):
    rules = [
        "len(q) == len(k) and len(q) >= 2",
        "q[0] == 0 and k[0] == 0 and q[-1] == M and k[-1] == E",
        "all(0 < q[i + 1] - q[i] <= longest for i in range(len(q) - 1))",
        "all(k[i + 1] - k[i] >= q[i + 1] - q[i] for i in range(len(q) - 1))",
    ]
    calls = [
        call.arguments for call in choose_suite(with_rules(tmp_path, rules, "int[] q, int[] k, int longest")).calls
    ]
    assert any(len(call["q"]) > 32 and len(set(steps(call["q"]))) > 2 for call in calls)
    assert any(steps(call["q"]) != steps(call["k"]) for call in calls)
    assert {16, 17, 33} <= {call["q"][-1] for call in calls}


def test_a_list_of_tensors_may_be_long(tmp_path):
    op = load(
        tmp_path, "op: f(Tensor(a!)[] w) -> ()\ninputs: {w: 'list[int8[K]]'}\nrequires: [len(w) == 64]\ngolden: pass"
    )
    assert {len(call.arguments["w"]) for call in choose_suite(op).calls} == {64}


@pytest.mark.parametrize(
    ("rule", "limit"),
    [("len(g) == 5000", "lists of 4096 items at most"), ("sum([1] * 65537) > M", "65536 items at most")],
)
def test_past_a_limit_the_error_names_it(tmp_path, rule, limit):
    with pytest.raises(SpecError, match=limit):
        choose_suite(with_rules(tmp_path, [rule]))


@pytest.mark.parametrize("rule", ["sum([1] * 65536) > E", "sum([E] * 65536) > 9", "len(g) == 4096"])
def test_at_a_limit_there_are_cases(tmp_path, rule):
    assert len(choose_suite(with_rules(tmp_path, [rule])).calls) > 15


def chain(length):
    lets = "".join(f"  a{n + 1}: a{n} + 1\n" for n in range(length))
    head = f"op: f(Tensor x) -> Tensor\ninputs: {{x: 'float32[H]'}}\nlet:\n  a0: H\n{lets}"
    return head + f"requires: [a{length} % 4 == 0]\noutputs: {{y: 'float32[a{length}]'}}\ngolden: return x\n"


def test_a_long_chain_of_lets_is_solved(tmp_path):
    suite = choose_suite(load(tmp_path, chain(301)))
    assert {call.arguments["x"].shape[0] % 4 for call in suite.calls} == {3}
    assert suite.gaps == ()
    with pytest.raises(SpecError, match="2000 terms at most"):
        load(tmp_path, chain(700))
