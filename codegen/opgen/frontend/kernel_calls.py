"""The call under `aclnn` or `aclop`: its arguments, and the C type that each is passed as."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from opgen.expr.check import Checker
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Apply, Expr, Expression, Name
from opgen.expr.types import DTYPE, NONE, OPAQUE, SCALAR, TENSOR, Type
from opgen.frontend.document import Text
from opgen.model.launch import SIZING_SUFFIX

NULL = "void*"
_POINTERS = {"Tensor": "aclTensor*", "Scalar": "aclScalar*", "str": "char*", "None": NULL}
_ARRAYS = {
    "Tensor": "aclTensorList*",
    "Scalar": "aclScalarList*",
    "int": "aclIntArray*",
    "nothing": "aclIntArray*",
    "float": "aclFloatArray*",
    "bool": "aclBoolArray*",
}
_NUMBERS = {"bool": "bool", "int": "int64_t", "float": "double"}
_WIDTHS = {"int8": "int8_t", "int32": "int32_t", "float32": "float"}
_COPIES = ("to", "contiguous", "format_cast", "npu")
_ACLOP_LISTS = ("int", "float", "bool", "nothing")


@dataclass(frozen=True)
class KernelCall:
    name: str
    text: str
    arguments: tuple[Expression, ...]
    attributes: dict[str, Expression]
    signature: tuple[str, ...] = ()
    input_names: tuple[str, ...] = ()


def read_aclnn(text: Text, scope: Scope) -> KernelCall:
    checker, name, call = _call(text, scope, "aclnnName(x, y)")
    if not re.fullmatch(r"aclnn\w+", name, re.ASCII) or name.endswith("GetWorkspaceSize"):
        raise checker.parsed.error(call, "an aclnn kernel's name starts with `aclnn`, and has no `GetWorkspaceSize`")
    if name.endswith(SIZING_SUFFIX):
        raise checker.parsed.error(
            call, "name the kernel itself; `workspace: {result: uint8}` makes the op ask its size"
        )
    unfit: list[ast.expr | ast.keyword] = [*call.keywords, *(n for n in call.args if isinstance(n, ast.Starred))]
    if unfit:
        raise checker.parsed.error(unfit[0], "an aclnn kernel takes a fixed number of arguments, by position")
    arguments = tuple(_aclnn_argument(checker, node) for node in call.args)
    signature = tuple(_c_type(argument.root.type) or NULL for argument in arguments)
    return KernelCall(name, checker.spell(call), arguments, {}, signature)


def read_aclop(text: Text, scope: Scope) -> KernelCall:
    checker, name, call = _call(text, scope, "OpType(x, attr=value)")
    if name.startswith("aclnn"):
        raise checker.parsed.error(call, f"`{name}` is an aclnn kernel; put it under `aclnn`")
    inputs: list[tuple[str, Expression]] = []
    attributes: dict[str, Expression] = {}
    texts = []
    # Python allows a `*` after a keyword, and the inputs are in the order written.
    parts: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    for part in sorted(parts, key=lambda part: (part.lineno, part.col_offset)):
        if not isinstance(part, ast.keyword):
            inputs.append(("", _aclop_input(checker, part)))
            texts.append(checker.spell(part))
            continue
        if part.arg is None or part.arg in attributes or part.arg in dict(inputs):
            raise checker.parsed.error(part, "each attribute is given once, as `name=value`")
        if checker.anything(part.value).type.holds_tensors:
            inputs.append((part.arg, _named_input(checker, part.value)))
        else:
            attributes[part.arg] = _aclop_attribute(checker, part.value)
        texts.append(f"{part.arg}={checker.spell(part.value)}")
    names, arguments = tuple(name for name, _ in inputs), tuple(value for _, value in inputs)
    return KernelCall(name, f"{name}({', '.join(texts)})", arguments, attributes, input_names=names)


def passed_tensors(argument: Expr) -> Iterator[str]:
    """The tensors whose own memory an argument may be."""
    if not argument.type.holds_tensors or (isinstance(argument, Apply) and argument.function in _COPIES):
        return
    if isinstance(argument, Name):
        yield from passed_tensors(argument.definition) if argument.definition else [argument.name]
    for child in argument.children:
        yield from passed_tensors(child)


def _call(text: Text, scope: Scope, example: str) -> tuple[Checker, str, ast.Call]:
    parsed = Parsed(text)
    call = parsed.root
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id.isascii()):
        raise parsed.error(call, f"expected a call, as in `{example}`")
    return Checker(parsed, scope), call.func.id, call


def _c_type(type: Type) -> str | None:
    if type.required.is_list:
        return _ARRAYS.get(type.required.item.required.kind)
    return _POINTERS.get(type.required.kind) or _WIDTHS.get(type.width) or _NUMBERS.get(type.kind)


def _aclnn_argument(checker: Checker, node: ast.expr) -> Expression:
    value = checker.anything(node)
    # Only a pointer can be null.
    if value.type.required.kind in (*_NUMBERS, DTYPE.kind):
        value = checker.read(node, value)
    if value.type == DTYPE:
        value = Apply(Type("int", width="int32"), "acl_dtype", (value,))
    if _c_type(value.type) is None:
        raise checker.parsed.error(node, f"torch_npu cannot pass a `{value.type.required}` to an aclnn kernel")
    return Expression(checker.spell(node), value)


def _aclop_input(checker: Checker, node: ast.expr) -> Expression:
    value = checker.item(node) if isinstance(node, ast.Starred) else checker.anything(node)
    type = value.type.item if isinstance(node, ast.Starred) else value.type
    if type.required not in (TENSOR, NONE) and type.kind != "nothing":
        text = checker.spell(node)
        hint = f"write `*{text}`" if type.holds_tensors else f"write `name={text}` or `tensor({text}, dtype)`"
        raise checker.parsed.error(node, f"an aclop's input is a tensor, and this is {value.type}; {hint}")
    return Expression(checker.spell(node), value)


def _named_input(checker: Checker, node: ast.expr) -> Expression:
    """A list stands for its members, as after a `*`."""
    is_list = checker.anything(node).type.required.is_list
    return _aclop_input(checker, ast.copy_location(ast.Starred(node), node) if is_list else node)


def _aclop_attribute(checker: Checker, node: ast.expr) -> Expression:
    attribute = checker.expression(node)
    type = attribute.root.type.required
    if type == SCALAR:
        raise checker.parsed.error(node, f"an attribute has a C type: write `float32({attribute})` or `int64(...)`")
    if type == OPAQUE or type.kind == "format" or (type.is_list and type.item.kind not in _ACLOP_LISTS):
        raise checker.parsed.error(node, f"an aclop has no attributes of type `{type}`")
    return attribute
