"""What a launch line passes, as it arrives at CANN."""

import adapter_ops as ops
import pytest
import torch
import torch_npu

from opgen.sim import observe
from tests.npu.helpers import halves, launched, needs_aclop, numbers

X = numbers(3)


def plain(dtype, *shape, **more):
    return {"dtype": dtype, "shape": list(shape), "format": "ND", **more}


VECTOR = plain("float32", 3, strides=[1], offset=0)


def every_type(x, count=5, flag=True, members=2, **optional):
    return ops.every_type(
        x, count, 0.1, flag, "a, b", 2.5, [4, 6], [True, False], [x] * members, torch.int8, **optional
    )


def test_each_c_type_arrives_in_its_place():
    x = X.npu()
    (y, _), [launch] = launched(every_type, x, bias=x, axes=[1], note="", beta=7)
    as_float32 = torch.tensor(0.1).item()
    assert launch["arguments"] == [
        *(VECTOR, 5, 0.1, True, "a, b", {"scalar": 2.5}, [4, 6], [True, False], [VECTOR, VECTOR], VECTOR, [1], ""),
        *({"scalar": 7}, None, [], "fixed", -3, 5, as_float32, 2, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 5, 8.5, True),
        *({"scalar": 5}, 3, [VECTOR]),
        plain("float32", strides=[], offset=0),
    ]
    torch.testing.assert_close(y.cpu(), every_type(X, bias=X)[0])


def test_what_is_absent_is_null():
    (_, total), [launch] = launched(every_type, X.npu(), flag=False, members=0)
    assert total is None
    assert launch["arguments"][8:14] == [None] * 6
    assert launch["arguments"][-1] is None


def test_number_too_wide_for_its_c_type_is_refused():
    with pytest.raises(RuntimeError, match="every_type: 128 does not fit in int8"):
        every_type(X.npu(), count=128)


@needs_aclop
@pytest.mark.parametrize("given", [False, True])
def test_aclop_inputs_attributes_and_outputs(given):
    x = X.npu()
    maybe, limit = (x, 9) if given else (None, None)
    arguments = [x], 0.5, "fast", [4, 6], [0.25], [True, False], torch.int8, limit
    (y, peak), [launch] = launched(ops.every_attribute, x, maybe, maybe, *arguments)
    vector = plain("float32", 3)
    assert launch["arguments"] == [
        *(vector, vector if given else None, None),
        *(plain("float16", values=0.5), plain("int32", 2, values=[4, 6]), plain("float32", 1, values=[0.25])),
        *([vector] if given else []),
    ]
    lists = {"sizes": [4, 6], "weights": [0.25], "mask": [True, False]}
    others = {"ratio": 0.5, "mode": "fast", "kind": 2, "size": 3, "flag": True, "members": 1}
    assert launch["attributes"] == lists | others | ({"limit": 9} if given else {})
    assert [(output["dtype"], output["shape"]) for output in launch["outputs"][1:]] == [
        ("int32", [6]),
        ("float32", [3]),
    ]
    assert (y.tolist(), peak.item()) == ((X * 0.5 + 14).tolist(), X.max().item())


def views(rows=2):
    return ops.views(numbers(3, 4).npu(), halves(3, 4).npu(), torch.ones(3, 4, dtype=torch.uint8).npu(), 1.5, rows)


def test_views_labels_and_constant_tensors():
    y, [launch] = launched(views)
    a, b, relabelled, packed, shift, sizes, _, out = launch["arguments"]
    assert (a["shape"], a["strides"]) == ([4, 3], [1, 4])
    assert (b["dtype"], b["shape"]) == ("float32", [4, 3])
    assert (relabelled["dtype"], relabelled["strides"], packed["dtype"]) == ("int8", [1, 4], "uint8")
    assert (shift["dtype"], shift["shape"], sizes["dtype"], sizes["shape"]) == ("float32", [], "int32", [2])
    assert out["shape"] == [2, 6]
    assert torch.equal(y.cpu(), numbers(3, 4) * 2 + 1.5)


def test_impossible_view_names_the_op():
    with pytest.raises(RuntimeError, match=r"views: the launch cannot take \.reshape\(\) of float32\[3, 4\]"):
        views(rows=5)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 0),
        ({"ALLOW_MATMUL_HF32": "enable"}, 3),
        ({"ACL_PRECISION_MODE": "allow_fp32_to_fp16"}, 2),
        ({"ALLOW_MATMUL_HF32": "enable", "ACL_PRECISION_MODE": "allow_fp32_to_fp16"}, 1),
        ({"ALLOW_MATMUL_HF32": "enable", "CUBE_MATH_TYPE": "4"}, 4),
    ],
)
def test_cube_math_type_follows_the_settings(settings, expected):
    defaults = {"ALLOW_MATMUL_HF32": "disable", "ACL_PRECISION_MODE": "must_keep_origin_dtype", "CUBE_MATH_TYPE": ""}
    torch_npu._C._npu_setOption(settings)
    try:
        _, [launch] = launched(views)
    finally:
        torch_npu._C._npu_setOption(defaults)
    assert launch["arguments"][6] == expected


def test_lists_of_floats_and_of_scalars():
    x = numbers(3)
    handles = observe.live_handles()
    y, [launch] = launched(ops.more_lists, x.npu(), [x.npu()], [0.5, 2.0], [3, 0.25])
    scalars = [[{"scalar": 3}, {"scalar": 0.25}], [{"scalar": 1}, {"scalar": 0.5}]]
    assert launch["arguments"][2:5] == [[0.5, 2.0], *scalars]
    assert y.tolist() == (x * 3.5 + 3.25).tolist()
    assert observe.live_handles() == handles


@needs_aclop
def test_aclop_inputs_have_their_names():
    x = numbers(3).npu()
    y, [launch] = launched(ops.more_lists, x, [x, x], [2.0], [1.5, 2], True)
    assert [tensor.get("name") for tensor in launch["arguments"]] == ["first", "part0", "part1", None, "terms"]
    assert y.tolist() == (numbers(3) * 4 + 3.5).tolist()
