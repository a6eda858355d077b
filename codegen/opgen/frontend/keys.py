"""The keys of a spec and the shape of what each holds. The loader and the JSON Schema both follow this table."""

from collections.abc import Mapping
from dataclasses import dataclass

from opgen.ascend import DTYPE_ALIASES, DTYPES, FORMAT_ALIASES, FORMATS, SOCS
from opgen.model.op import AUTOCAST_RULES

VERSION = 1
GOLDEN = "golden"


@dataclass(frozen=True)
class Value:
    what: str
    # For an editor to offer. The key's own rule decides what is allowed.
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListOf:
    item: "Shape"


@dataclass(frozen=True)
class MapOf:
    """A mapping whose keys are the spec's own names."""

    value: "Shape"


@dataclass(frozen=True)
class Key:
    holds: str
    shape: "Shape"
    required: bool = False


@dataclass(frozen=True)
class Record:
    keys: Mapping[str, Key]


@dataclass(frozen=True)
class OneOf:
    """At most one scalar, one list and one mapping."""

    options: tuple["Shape", ...]
    # The one scalar that may stand in place of a list or a mapping.
    word: str | None = None


Shape = Value | ListOf | MapOf | Record | OneOf


def _one_or_more(item: Value | MapOf | Record) -> OneOf:
    return OneOf((item, ListOf(item)))


EXPRESSION = Value("an expression")
_TYPES = MapOf(Value("a tensor type"))
_NAMES = _one_or_more(Value("a name"))
_BODY = Value("a Python function body")
_COMPARATOR = Value("a comparator", ("rtol_equal()", "allclose()", "error_ratio()", "exact()", "ignore()"))
_VALUE = Value("a value")
_CASES = MapOf(MapOf(OneOf((_VALUE, ListOf(_one_or_more(_VALUE))))))

_RULE = Record(
    {
        "that": Key("the condition", EXPRESSION, required=True),
        "else": Key("what the error says when it is false", Value("a message")),
    }
)
_FUNCTION = {
    "function": Key("a hand-written C++ function", Value("a function's name")),
    "source": Key("the function's file, relative to the spec", Value("a path")),
}
_KERNEL = {
    "aclnn": Key("aclnnName(args): every C argument before workspaceSize", Value("a call")),
    "aclop": Key("OpType(inputs, attr=value)", Value("a call")),
    "python": Key("launcher(args, name=value): a Python function that launches kernels", Value("a call")),
    "aten": Key("lines of name = formula, in the language of backward", Value("assignments")),
    "source": Key("the file of the launcher or the function, relative to the spec", Value("a path")),
    "module": Key("in place of source: the module that has the launcher", Value("a module's name")),
    "when": Key("the condition under which this applies", EXPRESSION),
    "outputs": Key("the outputs, scratch tensors and mutable arguments that the kernel writes", _NAMES),
    "op_host": Key(
        "the aclnn kernel is your own: write its def and infershape", Value("true or false", ("true", "false"))
    ),
    "recover": Key("how the simulator finds names that the kernel is not passed", MapOf(EXPRESSION)),
}
_STEP = Record({**_KERNEL, "golden": Key("what the simulator computes for this step", _BODY)})
_LAUNCH = Record(
    {
        **_FUNCTION,
        **_KERNEL,
        "scratch": Key("tensors that only the kernel needs", _TYPES),
        "fill": Key("scratch tensors and outputs to fill first, each with a number or a tensor", MapOf(EXPRESSION)),
        "steps": Key("in place of a kernel: launches run in order", ListOf(OneOf((_STEP,), GOLDEN))),
    }
)
_RANDOM = Record(
    {
        "advance": Key("how far a call moves the generator's offset", EXPRESSION),
        "when": Key("the calls that draw", EXPRESSION),
    }
)
_REASON = Value("a reason")
_NO_PARITY = Record(
    {
        "when": Key("the calls that it covers", EXPRESSION, required=True),
        "why": Key("why the other adapter launches something else", _REASON, required=True),
    }
)
_TESTS = Record(
    {
        "data": Key("how each input's values are drawn", MapOf(Value("a Python expression"))),
        "requires": Key("conditions on the calls that opgen chooses, but not on callers", ListOf(EXPRESSION)),
        "cases": Key("calls to test, beside those that opgen chooses", _CASES),
        "large": Key("calls that run only when asked for", _CASES),
        "refuses": Key("calls that must be refused", _CASES),
        "no_parity": Key("where the other adapter differs, and why", OneOf((MapOf(_REASON), ListOf(_NO_PARITY)))),
        "parity": Key("a Python call of the other adapter, if its name or signature differs", Value("a Python call")),
    }
)

SPEC = Record(
    {
        "op": Key("the PyTorch schema, without a namespace", Value("a schema"), required=True),
        "doc": Key("prose for the docstring and the doc page", Value("text")),
        "soc": Key("the chip families that have the kernel", _one_or_more(Value("a chip family", SOCS))),
        "dtypes": Key(
            "type variables and the combinations allowed",
            _one_or_more(MapOf(_one_or_more(Value("a dtype", (*DTYPES, *DTYPE_ALIASES, *SOCS))))),
        ),
        "inputs": Key("a tensor type for every tensor argument", _TYPES, required=True),
        "let": Key("named values, each an expression over what stands before it", MapOf(EXPRESSION)),
        "requires": Key("conditions on a call", ListOf(OneOf((EXPRESSION, _RULE)))),
        "outputs": Key("a name and a type for each new tensor and each number returned, in order", _TYPES),
        "formats": Key(
            "NPU storage formats accepted and produced",
            MapOf(_one_or_more(Value("a format", (*FORMATS, *FORMAT_ALIASES)))),
        ),
        "host": Key("the inputs that stay on the CPU in a call on the NPU", _NAMES),
        "parallel": Key("the dims along which the op works on each slice by itself", _NAMES),
        "autocast": Key("what the inputs are cast to under torch.autocast", Value("a rule", AUTOCAST_RULES)),
        "random": Key("takes seed and offset from the generator", _RANDOM),
        "golden": Key("the reference formula, a Python function body", _BODY, required=True),
        "baseline": Key("the same at kernel precision, for error_ratio", _BODY),
        "tolerance": Key("how results are compared", OneOf((_COMPARATOR, MapOf(_COMPARATOR)))),
        "backward": Key(
            "gradient formulas, or the word golden",
            OneOf((Value("the word `golden`", ("golden",)), MapOf(_one_or_more(EXPRESSION)))),
        ),
        "npu": Key("how to launch on the NPU", OneOf((_LAUNCH, ListOf(OneOf((_LAUNCH,), GOLDEN))), GOLDEN)),
        "workspace": Key(
            "an argument that the aclnn kernels use as their workspace, or a result that is sized for that",
            Record(
                {
                    "argument": Key("the optional tensor that is the workspace", Value("a name")),
                    "result": Key("the dtype of the workspace that the op returns, in place of running", EXPRESSION),
                }
            ),
        ),
        "cpu": Key(
            "a hand-written CPU kernel",
            Record({name: Key(key.holds, key.shape, required=True) for name, key in _FUNCTION.items()}),
        ),
        "tests": Key("input data and cases", _TESTS),
        "like": Key("another op, whose keys this one inherits, op and backward aside", Value("an op's name")),
        "version": Key("the format version", Value("a number", (str(VERSION),))),
    }
)
# With `like`, a required key that is not one of these may come from the other op.
NOT_INHERITED = ("op", "backward", "like")
