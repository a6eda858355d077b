import pytest

from opgen.cann.cpp import UnreadableError
from opgen.cann.def_reader import read_definitions
from opgen.cann.headers import read_header
from tests.cann.files import DEFINITION, HEADER


@pytest.fixture
def definition(tmp_path):
    def read(body, before="", members=""):
        path = tmp_path / "my_def.cpp"
        constructor = f"explicit My(const char* name) : OpDef(name) {{\n{body}\n}}"
        path.write_text(f"{before}\nclass My : public OpDef {{ public: {constructor} {members} }};\nOP_ADD(My);")
        return read_definitions(path)["My"]

    return read


@pytest.fixture
def prototype(tmp_path):
    def read(parameters, name="aclnnMy", comment=""):
        path = tmp_path / "aclnn_my.h"
        path.write_text(
            f"/* {comment} */ aclnnStatus {name}GetWorkspaceSize({parameters}, uint64_t*, aclOpExecutor**);"
        )
        return read_header(path)[name]

    return read


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\r\n")])
def test_a_header_and_its_definition_give_one_signature(tmp_path, encoding, newline):
    (tmp_path / "a.h").write_text(HEADER, encoding=encoding, newline=newline)
    (tmp_path / "a.cpp").write_text(DEFINITION, encoding=encoding, newline=newline)
    (header,) = read_header(tmp_path / "a.h").values()
    tensor = "aclTensor*"
    assert header.signature == (tensor, tensor, tensor, "double", "int64_t", tensor, tensor)
    assert header.signature == read_definitions(tmp_path / "a.cpp")["ScaleNorm"].prototype().signature
    assert [parameter.line for parameter in header.parameters] == list(range(9, 16))


def test_each_rule_from_a_definition_to_a_signature(definition):
    my = definition("""
        Output("cache"); Output("ys").ParamType(DYNAMIC);
        Attr("mode").String("a"); Attr("late").AttrType(OPTIONAL).Version(3).ListFloat({1.0});
        Input("cache"); Input("alpha").Scalar(); Input("alphas").ScalarList();
        Input("sizes").DataType({ge::DT_INT64}).ValueDepend(REQUIRED);
        Input("flags").DataType({ge::DT_BOOL}).ValueDepend(OPTIONAL);
        Input("bias").ParamType(OPTIONAL).Version(2);
    """)
    inputs = ("aclTensor*", "aclScalar*", "aclScalarList*", "aclIntArray*", "aclBoolArray*")
    assert {my.prototype(version).name: my.prototype(version).signature for version in my.versions} == {
        "aclnnMy": (*inputs, "char*", "aclTensorList*"),
        "aclnnMyV2": (*inputs, "aclTensor*", "char*", "aclTensorList*"),
        "aclnnMyV3": (*inputs, "aclTensor*", "char*", "aclFloatArray*", "aclTensorList*"),
    }
    assert my.prototype().parameters[0].role == "in place"


@pytest.mark.parametrize(
    "before, body",
    [
        ("#define HALVES \\\n ge::DT_FLOAT16, ge::DT_BF16 // both", 'this->Input("x").DataType({HALVES});'),
        ("#define IN(n, ...) Input(#n)", "IN(x).DataType({DT_FLOAT16, DT_BF16});"),
        ("namespace { const std::vector<ge::DataType> k = {{DT_FLOAT16, DT_BF16}}; }", 'Input("x").DataType(k);'),
        ('#include "lists.h"', 'Input("x").DataType(lists::kHalves);'),
        ("", 'for (const char* n : {"x"}) { this->Input(n).DataType({DT_FLOAT16, DT_BF16}); }'),
        ("", 'auto add = [&](const char* n) { Input(n).DataType({DT_FLOAT16, DT_BF16}); }; add("x");'),
        ("", '\n#if 0\nInput("old");\n#else\nInput("x").DataType({DT_FLOAT16, DT_BF16});\n#endif\n'),
        ('void Add(OpDef& op) { op.Input("x").DataType({DT_FLOAT16, DT_BF16}); }', "Add(*this);"),
    ],
)
def test_ways_to_write_a_list(definition, tmp_path, before, body):
    (tmp_path / "lists.h").write_text("namespace lists { std::vector<ge::DataType> kHalves{DT_FLOAT16, DT_BF16}; }")
    assert [(x.name, x.dtypes) for x in definition(body, before).inputs] == [("x", ("float16", "bfloat16"))]


@pytest.mark.parametrize(
    "change", ["k.push_back(DT_BF16);", "k[0] = DT_BF16;", "if (big) { k = {DT_BF16}; }", "k = Lists(k);"]
)
def test_a_computed_list_is_unknown_and_never_wrong(definition, change):
    my = definition(f'std::vector<ge::DataType> k = {{DT_FLOAT}}; {change} Input("x").DataType(k);')
    assert my.inputs[0].dtypes == ()


def test_lists_go_with_every_column_and_a_follower_with_its_leader(definition):
    my = definition("""
        Input("x").DataTypeList({DT_FLOAT16, DT_FLOAT}); Input("i").DataTypeList({DT_INT32, DT_INT64});
        Output("y").Follow("x"); AICore().AddConfig("ascend910_95");
    """)
    assert list(my.chips["Ascend950"].dtype_rows()) == [
        {"x": (dtype,), "i": ("int32", "int64"), "y": (dtype,)} for dtype in ("float16", "float32")
    ]


def test_a_config_counts_as_it_was_when_it_was_added(definition):
    my = definition("""
        Input("x").DataType({DT_FLOAT}).AutoContiguous(); OpAICoreConfig config;
        AICore().AddConfig("ascend910b", config);
        config.Input("x").DataType({DT_BF16}); AICore().AddConfig("ascend950", config);
    """)
    assert {soc: (chip.inputs[0].dtypes, chip.contiguity("x")) for soc, chip in my.chips.items()} == {
        "Ascend910B": (("float32",), "AutoContiguous"),
        "Ascend950": (("bfloat16",), None),
    }


@pytest.mark.parametrize(
    "before, body, message",
    [
        ("", "for (int i = 0; i < 3; ++i) Input(Name(i));", "values that the file computes"),
        ("", 'if (flag) { Attr("a").Int(); }', "values that the file computes"),
        ("", 'Input("x";', "closes no bracket"),
        ("void F() { F(); }", "F();", "calls may nest"),
        ("", "(" * 100 + ")" * 100 + ";", "brackets may nest"),
    ],
)
def test_what_cannot_be_followed_is_refused(definition, before, body, message):
    with pytest.raises(UnreadableError, match=message):
        definition(body, before)


@pytest.mark.parametrize(
    "name, parameters, comment, roles",
    [
        ("aclnnMy", "const aclTensor* gradOut, const aclTensor* x, aclTensor* dx", "", "iio"),
        ("aclnnMy", "const aclTensor* x, int64_t k, const aclTensor* y, const aclTensor* index", "", "iioo"),
        ("aclnnMy", "const aclTensor* x, const aclTensor* w, const aclTensor* y", "", "iio"),
        (
            "aclnnMy",
            "const aclTensor* x, const aclTensor* a, const aclTensor* b",
            "@param [out] a @param [out] b",
            "ioo",
        ),
        ("aclnnMy", "const aclTensor* x, aclTensor* out, int8_t cubeMathType", "", "ioi"),
        ("aclnnMy", "aclTensor* varRef, const aclTensor* updates", "", "pi"),
        ("aclnnInplaceMy", "const aclTensor* self, int64_t dim, const aclTensor* index", "", "pii"),
    ],
)
def test_a_header_shows_its_outputs_in_several_ways(prototype, name, parameters, comment, roles):
    letters = {"input": "i", "output": "o", "in place": "p"}
    assert "".join(letters[each.role] for each in prototype(parameters, name, comment).parameters) == roles
