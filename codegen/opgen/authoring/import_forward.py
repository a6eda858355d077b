"""The types and the launch of an imported op, as far as its `gen_opapi` block gives them."""

import ast
import re
from dataclasses import dataclass, field

from opgen.ascend import DTYPES
from opgen.authoring.cpp_expressions import translate
from opgen.authoring.drafting import output_names, unused
from opgen.authoring.op_plugin import PluginOp
from opgen.model.schema import Schema

_ADAPTERS = {"op_api": "aclnn", "acl_op": "aclop"}


@dataclass
class Forward:
    """The text for each key of the spec. A text that starts with TODO marks what the file does not say."""

    dtypes: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    lets: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    aclnn: str = ""
    missing_launch: str = ""


def draft_forward(function: PluginOp, schema: Schema) -> Forward:
    return _Drafter(function, schema).draft()


class _Drafter:
    def __init__(self, function: PluginOp, schema: Schema) -> None:
        self._function = function
        self._schema = schema
        self._forward = Forward()
        self._names = {argument.name: argument.name for argument in schema.arguments}
        self._tensors = [a.name for a in schema.arguments if a.type.is_tensor and not a.type.is_list]
        self._variables: dict[str, str] = {}

    def draft(self) -> Forward:
        forward = self._forward
        for argument in self._schema.arguments:
            if argument.type.is_tensor:
                example = "list[T[M_i, K]]" if argument.type.is_list else "T[B, N]"
                forward.inputs[argument.name] = f"TODO its type, such as {example}"
        for name, cpp in self._function.locals.items():
            self._define(name, cpp)

        names = output_names(self._schema)
        if len(self._function.outputs) == len(names):
            names = list(self._function.outputs)
        returned = (result.type for result in self._schema.returns if not result.type.mutable)
        for name, type in zip(names, returned, strict=True):
            self._names[name] = unused(name, self._names)
            if type.is_tensor:
                text = self._output_type(**self._function.outputs.get(name, {}))
            else:
                text = f"TODO `{type}` under the name that has the value, or a tensor type with one element"
            forward.outputs[self._names[name]] = text

        if self._function.launch:
            kernel, *arguments = self._function.launch
            forward.aclnn = f"{kernel}({', '.join(map(self._passed, arguments or self._all_arguments(names)))})"
        else:
            kinds = " and ".join(_ADAPTERS[adapter] for adapter in self._function.adapters)
            forward.missing_launch = f"TODO the {kinds or 'NPU'} launch, which op-plugin writes by hand in C++"
        self._drop_unread_lets()
        return forward

    def _define(self, name: str, cpp: str) -> None:
        # In C++ a bare literal is a 32-bit int, and the kernel receives it as one.
        value = f"int32({cpp})" if re.fullmatch(r"-?\d+", cpp) else translate(cpp, self._names)
        if value and value in self._names.values():
            self._names[name] = value
        else:
            self._names[name] = name
            self._forward.lets[name] = value or f"TODO what op-plugin computes as {cpp}"

    def _output_type(self, size: str = "", dtype: str = "", **_: str) -> str:
        if not size or not dtype:
            return "TODO its type, such as T[B, N]"
        spec_dtype, dims = self._dtype(dtype), self._dims(size)
        if spec_dtype and dims:
            return spec_dtype + dims
        return f"TODO its type; op-plugin's dtype is {spec_dtype or dtype}, and its size {dims or size}"

    def _dtype(self, cpp: str) -> str | None:
        value = translate(cpp, self._names)
        source = (value or "").removesuffix(".dtype")
        if source in self._tensors:
            return self._variable(source)
        argument = self._schema.argument(source)
        is_named = source in DTYPES or source in self._forward.lets or (argument and argument.type.base == "ScalarType")
        return source if is_named else None

    def _variable(self, tensor: str) -> str:
        """A type variable that takes this input's dtype."""
        if tensor not in self._variables:
            variable = unused(f"T{len(self._variables) + 1}" if self._variables else "T", self._names)
            self._variables[tensor] = variable
            self._forward.dtypes[variable] = f"TODO the dtypes that {tensor} may have, such as [float16, float32]"
            self._forward.inputs[tensor] = f"{variable}[*_]"
        return self._variables[tensor]

    def _dims(self, cpp: str) -> str | None:
        value = f"{cpp}.shape" if cpp in self._tensors else translate(cpp, self._names)
        if value is None:
            return None
        if isinstance(ast.parse(value, mode="eval").body, ast.List):
            return "[()]" if value == "[]" else value
        return f"[*({value})]" if " " in value else f"[*{value}]"

    def _all_arguments(self, outputs: list[str]) -> list[str]:
        """What op-plugin passes when `exec` names only the kernel."""
        return [*(argument.name for argument in self._schema.arguments), *outputs]

    def _passed(self, name: str) -> str:
        name = self._names.get(name, name)
        argument = self._schema.argument(name)
        return f"acl_dtype({name})" if argument and argument.type.base == "ScalarType" else name

    def _drop_unread_lets(self) -> None:
        forward = self._forward
        read = " ".join([forward.aclnn, *forward.outputs.values()])
        for name in reversed(list(forward.lets)):
            if re.search(rf"\b{re.escape(name)}\b", read):
                read += f" {forward.lets[name]}"
            else:
                del forward.lets[name]
