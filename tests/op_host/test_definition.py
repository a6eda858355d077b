"""The generated def, as the reader of CANN's own defs sees it, and msopgen's prototype."""

import json

import pytest

from opgen.cann.def_reader import read_definitions
from opgen.cann.names import snake_case
from opgen.cases import choose_suite
from opgen.expr.evaluate import evaluate
from opgen.model.bind import bind, members
from tests.op_host.nodes import interfaces, with_scratch


def definition(project, op_type):
    stem = snake_case(op_type)
    return read_definitions(project.generated / f"cann/{stem}/op_host/{stem}_def.cpp")[op_type]


def test_a_kernel_has_three_files_under_its_op_type_in_snake_case(project):
    stems = {path.name for path in (project.generated / "cann").iterdir()}
    assert {"bias_act", "pool2d", "attend_v2", "rms_keywords"} < stems
    assert [path for path in project.files() if path.startswith("cann/bias_act/")] == [
        "cann/bias_act/bias_act.json",
        "cann/bias_act/op_host/bias_act_def.cpp",
        "cann/bias_act/op_host/bias_act_infershape.cpp",
    ]
    project.main("check")


def test_the_aclnn_function_of_each_def_is_the_launch_line(project, ops):
    for interface in (interface for op in ops.values() for interface in interfaces(op)):
        prototype = definition(project, interface.op_type).prototype()
        assert prototype.name == interface.step.name
        assert prototype.signature == tuple(type.replace("void*", "aclTensor*") for type in interface.step.signature)


def test_verify_finds_no_difference(project):
    project.main("verify", "--strict", "--cann", project.generated / "cann")


@pytest.mark.parametrize("name", ["bias_act", "quantize", "pool", "grouped", "attend", "linear", "put"])
def test_each_case_fits_a_column_of_each_chip_that_takes_it(name, project, ops):
    op, compared = ops[name], 0
    for interface in interfaces(op):
        chips = definition(project, interface.op_type).chips
        for call in choose_suite(op).calls:
            for soc in call.socs:
                if (bound := bind(op, call.arguments, soc)).launch is not interface.launch:
                    continue
                values, declared = with_scratch(interface, bound.values), chips[soc].tensors
                passed = [
                    (declared[port.name], tensor)
                    for port in (*interface.inputs, *interface.outputs)
                    for tensor in members(evaluate(port.value, values))
                ]
                compared += 1
                assert any(
                    all((each.dtypes[column], each.formats[column]) == (t.dtype, t.format) for each, t in passed)
                    for column in range(len(passed[0][0].dtypes))
                ), (call.id, soc)
    assert compared


def test_a_chip_has_only_its_own_rows(project):
    chips = definition(project, "BiasAct").chips
    assert {soc: config.inputs[0].dtypes for soc, config in chips.items()} == {
        "Ascend310P": ("float16", "float32"),
        "Ascend910B": ("float16", "float32", "bfloat16"),
        "Ascend910_93": ("float16", "float32", "bfloat16"),
    }


def test_when_narrows_the_chips_and_the_dtypes(project):
    chips = definition(project, "AttendV2").chips
    assert {soc: config.inputs[0].dtypes for soc, config in chips.items()} == {"Ascend950": ("bfloat16",)}


def test_an_output_follows_the_format_of_its_input(project):
    pool = definition(project, "Pool2d")
    assert [tensor.formats for tensor in (*pool.inputs, *pool.outputs)] == [("ND", "NC1HWC0")] * 2 + [("ND", "ND")]
    assert pool.outputs[1].param_type == "OPTIONAL"


def test_an_input_is_made_contiguous_unless_its_strides_are_read(project):
    put = definition(project, "Put")
    assert [tensor.contiguity for tensor in put.inputs] == ["IgnoreContiguous"] + ["AutoContiguous"] * 4
    assert [tensor.name for tensor in put.outputs] == ["cache", "states", "count"]
    assert [attribute.name for attribute in put.attributes] == ["cache_stride_0"]


def test_a_name_that_op_build_would_trip_over_is_changed(project):
    names = [each.name for each in definition(project, "RMSKeywords").parameters()]
    assert names[:7] == [
        "double_arg",
        "out_arg",
        "x_ref_arg",
        "input_3",
        "default_arg",
        "workspace_size_arg",
        "new_arg",
    ]


def test_the_prototype_has_the_columns_of_all_chips_and_the_defaults(project):
    (prototype,) = json.loads(project.files()["cann/bias_act/bias_act.json"])
    assert prototype["op"] == "BiasAct"
    assert prototype["input_desc"][2] == {
        "name": "residual",
        "param_type": "optional",
        "format": ["ND", "ND", "ND"],
        "type": ["float16", "float", "bfloat16"],
    }
    assert prototype["attr"] == [
        {"name": "act", "param_type": "optional", "type": "string", "default_value": "gelu"},
        {"name": "eps", "param_type": "optional", "type": "float", "default_value": 1e-6},
    ]


def test_rules_limit_a_dtype_that_is_an_argument(project):
    convert = definition(project, "Convert")
    columns = set(zip(*(tensor.dtypes for tensor in (*convert.inputs, *convert.outputs)), strict=True))
    pairs = [("int8", "float32"), ("int8", "bfloat16"), ("float16", "float32")]
    assert columns == {(x, y, z) for x, y in pairs for z in ("float16", "int32")}


def test_the_prototype_leaves_out_a_dtype_that_msopgen_refuses(project):
    (prototype,) = json.loads(project.files()["cann/quantize_rows/quantize_rows.json"])
    assert "float8_e4m3fn" in definition(project, "QuantizeRows").outputs[0].dtypes
    assert set(prototype["output_desc"][0]["type"]) == {"int8", "float16"}
