"""What opgen's own valid calls cover, for specs without a written case."""

import itertools
import math

import pytest

from opgen.cases import choose_suite
from opgen.errors import SpecError
from opgen.model.bind import bind
from tests.cases.suites import bound_calls, load, sample_ops, suite_of

MATMUL = """
op: matmul(Tensor a, Tensor b, Tensor? bias=None, Tensor? scale=None, Tensor? shift=None, bool relu=False) -> Tensor
dtypes: {T: [float16, bfloat16, float32]}
inputs: {a: "T[M, K]", b: "T[K, N]", bias: "T[N]", scale: "T[M]", shift: "T[M, N]"}
outputs: {y: "T[M, N]"}
formats: {b: [ND, NZ]}
golden: return a @ b
"""
GUARDED_ACLOP = """
op: copy(Tensor x, bool twice=False) -> Tensor
soc: Ascend950
inputs: {x: "float32[N]"}
outputs: {y: "float32[N]"}
golden: return x.clone()
npu:
  - when: N % 1000 == 777
    steps: [{aclnn: "aclnnLong(x, y)"}, {aclop: Again(x), when: twice}]
  - aclnn: aclnnShort(x, y)
"""


@pytest.fixture(scope="module")
def matmul_calls(tmp_path_factory):
    op = load(tmp_path_factory.mktemp("matmul"), MATMUL)
    return [bind(op, call.arguments).values for call in choose_suite(op).calls]


def seen(name, read):
    return {read(values) for values in bound_calls(name)}


def one_rule(tmp_path, rule, arguments=""):
    text = f"op: f(Tensor x{arguments}) -> Tensor\ninputs:\n  x: float32[M, K]\nrequires:\n  - {rule}\n"
    return load(tmp_path, text + "outputs:\n  y: float32[M, K]\ngolden: return x\n")


@pytest.mark.parametrize("dim", ["M", "K", "N"])
def test_each_dim_is_on_both_sides_of_each_tile(matmul_calls, dim):
    sizes = {values[dim] for values in matmul_calls}
    assert {0, 1, 15, 16, 17, 31, 32, 33, 63, 65, 129, 256} <= sizes
    assert max(sizes) > 1024


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_each_dtype_meets_ragged_aligned_and_long_axes(matmul_calls, dtype):
    calls = [values for values in matmul_calls if values["T"] == dtype]
    for dim in "MKN":
        assert any(values[dim] > 16 and values[dim] % 16 for values in calls)
    assert any(values["K"] and values["K"] % 16 == 0 for values in calls)
    assert any(values["K"] > 2048 for values in calls)


def test_all_dims_are_ragged_and_past_a_large_tile_at_once(matmul_calls):
    assert any(all(values[dim] > 128 and values[dim] % 16 for dim in "MKN") for values in matmul_calls)


def test_every_two_choices_meet(matmul_calls):
    rows = [
        (v["T"], v["b"].format, v["relu"], v["bias"] is None, v["scale"] is None, v["shift"] is None)
        for v in matmul_calls
        if v["y"].numel()
    ]
    levels = [3, 2, 2, 2, 2, 2]
    for first, second in itertools.combinations(range(len(levels)), 2):
        assert len({(row[first], row[second]) for row in rows}) == levels[first] * levels[second]
    assert len({row[3:] for row in rows}) == 8


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("conv", "N C H W O KH KW"), ("route", "B E R H k"), ("attention", "B S H L"), ("split", "P R")],
)
def test_the_first_call_tells_its_dims_apart(name, sizes):
    values = [bound_calls(name)[0][dim] for dim in sizes.split()]
    assert len(set(values)) == len(values)
    assert min(values) > 1


def test_a_shape_that_ends_another_starts_with_one_axis():
    first = bound_calls("norm")[0]
    assert (first["x"].shape, first["gamma"].shape) == ((3, 5, 7), (7,))


def test_edges_move_to_sizes_that_the_rules_allow(tmp_path):
    op = one_rule(tmp_path, "K % 48 == 0 and K <= 1000")
    sizes = {call.arguments["x"].shape[1] for call in choose_suite(op).calls}
    assert {48, 96, 144, 288, 960} <= sizes


def test_each_argument_leaves_its_default_for_a_plausible_value():
    assert seen("attention", lambda v: v["layout"]) == {"BSH", "BNSD", "BSND"}
    assert seen("attention", lambda v: v["sparse_mode"]) == {0, 2, 3}
    assert seen("attention", lambda v: v["scale"]) == {1.0, 0.3}
    assert seen("attention", lambda v: v["lengths"] is None) == {True, False}
    assert any(v["window"] < v["L"] for v in bound_calls("attention"))
    assert any(1 < v["kv_heads"] < v["heads"] for v in bound_calls("attention"))
    assert seen("norm", lambda v: v["eps"]) == {1e-6, 0.3}
    assert len(seen("norm", lambda v: str(v["keep"]))) == 5
    assert seen("add", lambda v: v["result"]) == {None, "float16", "float32"}
    assert {"float32"} < seen("grouped", lambda v: v["output_dtype"] and v["output_dtype"].name)
    assert seen("split", lambda v: v["dim"]) >= {-2, -1, 0, 1}


def test_a_string_that_only_the_golden_mentions_is_tried():
    assert seen("split", lambda v: v["mode"]) == {"half", "interleave", None}


def test_an_argument_without_a_default_takes_several_values():
    assert len(seen("route", lambda v: v["rate"])) > 1
    for name in ("stride", "padding", "dilation"):
        pairs = seen("conv", lambda v: tuple(v[name]))  # noqa: B023
        assert len({height for height, _ in pairs} | {width for _, width in pairs}) > 2
        assert max(map(max, pairs)) <= 16


def test_a_permutation_differs_from_its_inverse_and_moves_real_axes():
    def tells(values):
        perm = values["perm"]
        return [perm[axis] for axis in perm] != sorted(perm) and min(values["y"].shape) > 1

    assert {values["transpose_first"] for values in bound_calls("transpose") if tells(values)} == {True, False}


def test_each_row_branch_and_launch_is_taken():
    assert seen("grouped", lambda v: (v["T"], v["W"])) == {
        ("float16", "float16"),
        ("float16", "int8"),
        ("bfloat16", "bfloat16"),
    }
    assert seen("attention", lambda v: v["mask"] and v["mask"].ndim) == {None, 2, 4}
    assert seen("norm", lambda v: v["rstd"] is None) == {True, False}
    op = sample_ops()["add"]
    launches = [bind(op, call.arguments, soc).launch for call in suite_of("add").calls for soc in call.socs]
    assert {launch.steps[0].name for launch in launches} == {"Add", "aclnnAddLarge", "aclnnAdd"}


def test_a_guarded_aclop_step_does_not_keep_its_launch_from_a_chip_without_aclop(tmp_path):
    op = load(tmp_path, GUARDED_ACLOP)
    calls = choose_suite(op).calls
    launches = {bind(op, call.arguments, soc).launch.steps[0].name for call in calls for soc in call.socs}
    assert launches == {"aclnnLong", "aclnnShort"}
    assert op.served_socs == ("Ascend950",)


def test_a_call_knows_its_chips():
    by_dtype = {call.arguments["query"].dtype: call.socs for call in suite_of("attention").calls}
    assert len(by_dtype["float16"]) == 6
    assert by_dtype["bfloat16"] == ("Ascend910B", "Ascend950")


def test_ranks_lengths_and_broadcasts_vary():
    assert seen("add", lambda v: v["y"].ndim) == {0, 1, 2, 3, 4}
    assert seen("norm", lambda v: len(v["lead"])) == {0, 1, 2, 3}
    assert seen("grouped", lambda v: len(v["x"])) == {1, 2, 3, 51}
    shapes = seen("add", lambda v: (v["a"].shape, v["b"].shape))
    for part in [(1, 5), (3, 1), (5,)]:
        assert {(part, (3, 5)), ((3, 5), part)} <= shapes
    assert any(v["mask"] and v["mask"].shape[0] == 1 < v["B"] and v["mask"].ndim == 4 for v in bound_calls("attention"))


def test_inputs_come_in_every_layout():
    layouts = [call.layouts for call in suite_of("conv.out").calls if call.layouts]
    assert [kinds["x"] for kinds in layouts] == ["transposed", "channels_last", "sliced", "strided", "expanded"]
    assert [kinds.get("out") for kinds in layouts] == ["transposed", "channels_last", "sliced", "strided", None]


def test_a_dim_that_the_data_reads_is_never_empty():
    assert 0 not in seen("route", lambda v: v["E"])
    assert 0 in seen("route", lambda v: v["B"])


@pytest.mark.parametrize(
    ("rule", "arguments"),
    [
        ("M * K == 360 and M % 8 == 0", ""),
        ("K == 3 * heads * size and size % 16 == 0 and heads >= 2", ", int heads, int size"),
        ("sum(parts) == K and len(parts) == 4 and min(parts) >= 8", ", int[] parts"),
        ("shape == [K, 1, M] and M > 100", ", int[] shape"),
        ("K % 32 == 0 and K % 48 == 0 and K > 100", ""),
        ("ceil_div(K, block) == M and block in [32, 128]", ", int block"),
        ("dtype(code) in [int8, float8_e4m3fn]", ", int code"),
        ("10.0 < low < high <= 11.0", ", float low, float high"),
        ("all([ends[i] < ends[i + 1] for i in range(len(ends) - 1)]) and ends[-1] == M", ", int[] ends"),
    ],
)
def test_rules_are_solved_without_a_written_case(tmp_path, rule, arguments):
    suite = choose_suite(one_rule(tmp_path, rule, arguments))
    assert len({call.arguments["x"].shape for call in suite.calls if math.prod(call.arguments["x"].shape)}) >= 2
    assert suite.gaps == ()


def test_the_rule_that_no_call_meets_is_named(tmp_path):
    with pytest.raises(SpecError) as error:
        choose_suite(one_rule(tmp_path, "K % 2 == 0\n  - K % 4 == 1\n  - M > 0"))
    assert str(error.value).endswith(
        "error: found no valid call of f: the rule `K % 4 == 1` stood in the way; "
        "if there is one, write it under `tests.cases`"
    )


def test_a_written_case_serves_where_the_search_finds_nothing(tmp_path):
    rule = f"(K * K + K) % 100003 == {777 * 778 % 100003}"
    with pytest.raises(SpecError):
        choose_suite(one_rule(tmp_path, rule))
    op = one_rule(tmp_path, rule + "\ntests: {cases: {known: {K: 777}}}")
    assert {1, 16, 33} <= {call.arguments["x"].shape[0] for call in choose_suite(op).calls}


def test_a_list_of_axes_never_names_one_twice(tmp_path):
    op = one_rule(tmp_path, "all([-2 <= axis < 2 for axis in axes]) and (0 in axes or M > 1)", ", int[] axes")
    lists = {tuple(call.arguments["axes"]) for call in choose_suite(op).calls}
    assert lists == {(0,), (1,), (-1,), (0, 1)}


def test_a_list_that_is_read_whole_takes_several_lengths(tmp_path):
    op = one_rule(tmp_path, "sum(parts) == K", ", int[] parts")
    assert {len(call.arguments["parts"]) for call in choose_suite(op).calls} == {1, 2, 3, 5, 35}


def test_an_optional_int_that_is_compared_with_zero_goes_negative(tmp_path):
    op = one_rule(tmp_path, "limit is None or limit > 0 or M + limit > 0", ", int? limit=None")
    assert {None, -2, 2} <= {call.arguments.get("limit") for call in choose_suite(op).calls}


def test_a_list_of_optional_tensors_has_holes(tmp_path):
    text = """
op: f(Tensor?[] parts) -> Tensor
inputs: {parts: "list[int64[N]]"}
outputs: {y: "int64[2]"}
golden: return 0
"""
    given = {tuple(map(bool, call.arguments["parts"])) for call in choose_suite(load(tmp_path, text)).calls}
    assert {(True, True), (False, True), (True, False)} <= given


def test_a_large_default_leaves_room_for_the_other_dims_edges(tmp_path):
    text = """
op: f(Tensor x, int block=1024) -> Tensor
inputs: {x: "float32[N, C, W]"}
outputs: {y: "float32[N, ceil_div(C, block), W]"}
golden: return x
"""
    widths = {call.arguments["x"].shape[2] for call in choose_suite(load(tmp_path, text)).calls}
    assert {129, 256, 2079} <= widths


def test_a_let_in_the_table_of_dtypes_is_swept_through_its_argument():
    rows = seen("pool", lambda v: (v["y"].dtype, v["S"]))
    assert rows == {*itertools.product(["int8", "float16"], ["int64", "float32"]), ("bfloat16", "bfloat16")}
    assert {"O_float32", "O_bfloat16", "chip-bfloat16"} <= {call.id for call in suite_of("pool").refused}
    assert seen("pool", lambda v: len(v["step"])) == {0, 2}


def test_the_sizes_of_a_list_of_outputs_are_kept_positive(tmp_path):
    text = """
op: f(Tensor[] x, int[] cut_i, int parts=0) -> Tensor[]
inputs: {x: "list[float32[M_i, K]]"}
outputs: {y: "list[float32[M_i - 20 - cut_i, K // parts]]"}
golden: return x
"""
    op = load(tmp_path, text)
    calls = [call for call in choose_suite(op).calls if not call.id.startswith("empty")]
    assert len(calls) > 15
    assert all(y.numel() for call in calls for y in bind(op, call.arguments).outputs["y"])


def test_a_list_of_sizes_is_swept_like_a_dim(tmp_path):
    spec = """
op: norm(Tensor x, int[] sizes) -> Tensor
inputs: {x: "float32[*lead, *sizes]"}
outputs: {y: "float32[*lead]"}
golden: return x.flatten(len(lead)).sum(-1)
"""
    lists = [call.arguments["sizes"] for call in choose_suite(load(tmp_path, spec)).calls]
    assert {len(sizes) for sizes in lists} >= {1, 2, 3}
    assert {sizes[-1] for sizes in lists if sizes} >= {1, 15, 16, 17, 33, 1035}


def test_a_rule_that_would_take_for_ever_is_given_up(tmp_path):
    rule = "sum([sum([j for j in range(60000)]) for i in range(60000)]) > 0"
    with pytest.raises(SpecError, match="found no valid call"):
        choose_suite(load(tmp_path, f"{MATMUL}requires: ['{rule}']"))
