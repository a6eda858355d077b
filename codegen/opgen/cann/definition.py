"""An op definition, as `OP_def.cpp` states it, and the aclnn functions that CANN's `op_build` makes of it.

Dtypes and chips have opgen's names. One that opgen does not know keeps CANN's, such as `DT_HIFLOAT8`.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from opgen.cann.prototype import Parameter, Prototype, Role

ParamType = Literal["REQUIRED", "OPTIONAL", "DYNAMIC"]
# How an input that is not passed as a tensor is marked.
HostValue = Literal["Scalar", "ScalarList", "ValueDepend"]
Contiguity = Literal["AutoContiguous", "IgnoreContiguous"]

# An attribute's type, by the method that sets it, and the C type that it is passed as.
ATTRIBUTE_TYPES = {
    "Int": "int64_t",
    "Float": "double",
    "Bool": "bool",
    "String": "char*",
    "ListInt": "aclIntArray*",
    "ListFloat": "aclFloatArray*",
    "ListBool": "aclBoolArray*",
}
_VALUE_ARRAYS = {"float32": "aclFloatArray*", "bool": "aclBoolArray*"}


@dataclass(frozen=True)
class TensorDef:
    """An input or an output. Position `i` in the lists of all tensors is one combination that the kernel takes."""

    name: str
    param_type: ParamType = "REQUIRED"
    # Empty where a file computes the list, so that it cannot be read.
    dtypes: tuple[str, ...] = ()
    # Without `FORMAT_`.
    formats: tuple[str, ...] = ()
    host_value: HostValue | None = None
    contiguity: Contiguity | None = None
    version: int = 0
    line: int = field(default=0, compare=False)
    # `DataTypeList`: each of `dtypes` goes with every combination of the other tensors.
    any_of_dtypes: bool = False
    # `Follow`: the tensor whose dtype this one has.
    follows: str | None = None

    @property
    def c_type(self) -> str:
        if self.host_value == "ValueDepend":
            return _VALUE_ARRAYS.get(self.dtypes[0] if self.dtypes else "", "aclIntArray*")
        if self.host_value:
            return f"acl{self.host_value}*"
        return "aclTensorList*" if self.param_type == "DYNAMIC" else "aclTensor*"


@dataclass(frozen=True)
class AttributeDef:
    name: str
    # A key of `ATTRIBUTE_TYPES`.
    type: str
    required: bool = True
    # As C++, such as `1e-6f` or `{1, 1}`.
    default: str | None = None
    version: int = 0
    line: int = field(default=0, compare=False)

    @property
    def c_type(self) -> str:
        return ATTRIBUTE_TYPES[self.type]


@dataclass(frozen=True)
class ChipConfig:
    """All tensors of an op as one chip has them, in the op's order."""

    inputs: tuple[TensorDef, ...]
    outputs: tuple[TensorDef, ...]
    line: int = field(default=0, compare=False)

    @property
    def tensors(self) -> dict[str, TensorDef]:
        """By name. One that is in place is there as the input."""
        tensors: dict[str, TensorDef] = {}
        for tensor in (*self.inputs, *self.outputs):
            tensors.setdefault(tensor.name, tensor)
        return tensors

    def dtype_rows(self) -> Iterator[dict[str, tuple[str, ...]]]:
        """The dtypes that each tensor may have, in each combination. One whose list is not known is left out."""
        known = {name: tensor for name, tensor in self.tensors.items() if tensor.dtypes and not tensor.follows}
        followers = {name: tensor.follows for name, tensor in self.tensors.items() if tensor.follows in known}
        free = {name: tensor.dtypes for name, tensor in known.items() if tensor.any_of_dtypes}
        followed = [name for name in free if name in followers.values()]
        columns = {name: tensor.dtypes for name, tensor in known.items() if name not in free}
        count = max(map(len, columns.values()), default=1)
        for position in range(count):
            fixed = {name: (dtypes[position],) for name, dtypes in columns.items() if len(dtypes) == count}
            for chosen in itertools.product(*(free[name] for name in followed)):
                row = free | fixed | {name: (dtype,) for name, dtype in zip(followed, chosen, strict=True)}
                yield row | {name: row[leader] for name, leader in followers.items() if leader in row}

    def contiguity(self, name: str) -> Contiguity | None:
        """What becomes of an input with strides. One input's `AutoContiguous` holds for all that have no mark."""
        if any(tensor.contiguity == "AutoContiguous" for tensor in self.inputs):
            return self.tensors[name].contiguity or "AutoContiguous"
        return self.tensors[name].contiguity


@dataclass(frozen=True)
class OpDef:
    op_type: str
    inputs: tuple[TensorDef, ...]
    attributes: tuple[AttributeDef, ...]
    outputs: tuple[TensorDef, ...]
    # A chip without an `OpAICoreConfig` of its own has the op's tensors.
    chips: Mapping[str, ChipConfig]
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    def parameters(self, version: int = 0) -> list[TensorDef | AttributeDef]:
        """In the order of the aclnn function. An output with an input's name is in place, and is not passed again."""
        input_names = {tensor.name for tensor in self.inputs}
        new_outputs = [tensor for tensor in self.outputs if tensor.name not in input_names]
        declared: list[TensorDef | AttributeDef] = [*self.inputs, *self.attributes, *new_outputs]
        return [parameter for parameter in declared if parameter.version <= version]

    def prototype(self, version: int = 0) -> Prototype:
        name = f"aclnn{self.op_type}V{version}" if version else f"aclnn{self.op_type}"
        return Prototype(name, tuple(map(self._parameter, self.parameters(version))), self.file, self.line)

    def _parameter(self, declared: TensorDef | AttributeDef) -> Parameter:
        if isinstance(declared, AttributeDef):
            return Parameter(declared.name, declared.c_type, declared.line, optional=not declared.required)
        role: Role = "input"
        if any(tensor.name == declared.name for tensor in self.outputs):
            role = "in place" if any(tensor.name == declared.name for tensor in self.inputs) else "output"
        return Parameter(declared.name, declared.c_type, declared.line, role, declared.param_type == "OPTIONAL")

    @property
    def versions(self) -> list[int]:
        """There is an aclnn function for each."""
        return sorted({0, *(each.version for each in self.inputs), *(each.version for each in self.attributes)})
