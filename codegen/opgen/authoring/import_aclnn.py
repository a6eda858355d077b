"""`opgen import` of an aclnn header or an op definition: a draft for each kernel."""

import ast
import json
import os
import re
import string
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from opgen.ascend import SOCS
from opgen.authoring import drafting
from opgen.authoring.import_dtypes import draft_dtypes
from opgen.cann.cpp import UnreadableError
from opgen.cann.declaration import Declaration
from opgen.cann.names import snake_case
from opgen.cann.prototype import CONVERSIONS, Parameter, contiguous_spelling, name_key
from opgen.cann.single_file import declarations_in
from opgen.errors import OpgenError, suggest
from opgen.frontend.signature import name_problem
from opgen.terminal import count

SUFFIXES = (".h", ".hpp", ".cpp")

_SCHEMA_TYPES = {
    "aclTensor*": "Tensor",
    "aclTensorList*": "Tensor[]",
    "aclScalar*": "Scalar",
    "aclScalarList*": "Scalar[]",
    "aclIntArray*": "int[]",
    "aclFloatArray*": "float[]",
    "aclBoolArray*": "bool[]",
    "char*": "str",
    "bool": "bool",
    **dict.fromkeys(["int64_t", "int32_t", "int8_t"], "int"),
    **dict.fromkeys(["double", "float"], "float"),
}
_NARROW = ("int32_t", "int8_t", "float")
# The type of a default, and the others that a literal may have.
_DEFAULT_TYPES = {"int": (int,), "float": (float, int), "bool": (bool, int), "str": (str,)}
_WIDTH = 120


def import_kernels(file: Path, names: Sequence[str], folder: Path) -> Iterator[str]:
    """Write a draft for each kernel that has no spec file yet, and say what happened."""
    try:
        drafts = {declaration.prototype.name: _Draft(declaration) for declaration in declarations_in(file)}
    except UnreadableError as error:
        raise OpgenError(f"{error.file}:{error.line}: {error}") from None
    if not drafts:
        wanted = "op definition with `OP_ADD`" if file.suffix == ".cpp" else "function `aclnn...GetWorkspaceSize`"
        raise OpgenError(f"{file} has no {wanted}")
    known = drafts | {draft.name: draft for draft in drafts.values()}
    for name in names:
        if name not in known:
            raise OpgenError(f"{file} has no kernel `{name}`{suggest(name, known)}")

    existing = drafting.specs_by_stem(folder)
    written = 0
    for draft in dict.fromkeys(known[name] for name in names or drafts):
        if draft.name in existing:
            yield f"skipped {draft.name}: {os.path.relpath(existing[draft.name])} is already there"
            continue
        existing[draft.name] = folder / f"{draft.name}.yaml"
        drafting.write_new(existing[draft.name], draft.text())
        written += 1
        source = f"with {draft.definition_file}" if draft.definition_file else "with no op definition near it"
        yield f"wrote {os.path.relpath(existing[draft.name])}, {source}"
    yield count(written, "draft")
    if written:
        yield "next: `opgen build` names each TODO that is left to fill in, and `opgen verify` checks the launch"


@dataclass(frozen=True)
class _Named:
    position: int
    parameter: Parameter
    # In the spec.
    name: str

    @property
    def is_setting(self) -> bool:
        """torch_npu sets it for the whole process."""
        return self.parameter.c_type == "int8_t" and name_key(self.parameter.name) == "cubemathtype"

    @property
    def schema_type(self) -> str | None:
        return "ScalarType" if self.parameter.c_type == "aclDataType" else _SCHEMA_TYPES.get(self.parameter.passed_as)


class _Draft:
    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration
        self._dtypes = draft_dtypes(declaration)
        name = snake_case(declaration.prototype.name.removeprefix("aclnn")).strip("_")
        self.name = f"npu_{name}" if name_problem(name) else name
        self.definition_file = Path(declaration.definitions[0].file).name if declaration.definitions else None
        self._all = list(_name_parameters(declaration.prototype.parameters))
        self._outputs = [each for each in self._all if each.parameter.role == "output"]
        self._arguments = [
            each for each in self._all if each.schema_type and not each.is_setting and each not in self._outputs
        ]

    def text(self) -> str:
        tensors = [each for each in self._arguments if each.parameter.is_tensor]
        return drafting.render(
            "import_aclnn",
            declaration=self._declaration,
            file=Path(self._declaration.prototype.file).name,
            schema=_folded(self._schema(), "op: "),
            dtypes=self._dtypes,
            inputs={each.name: self._input_type(each) for each in tensors},
            outputs={each.name: self._output_type(each) for each in self._outputs},
            launch=_folded(self._launch(), "  aclnn: "),
        )

    def _schema(self) -> str:
        aliases = (letter * length for length in range(1, len(self._all) + 2) for letter in string.ascii_lowercase)
        declared = []
        for each in self._arguments:
            type = str(each.schema_type)
            if each.parameter.role == "in place":
                type = type.replace("Tensor", f"Tensor({next(aliases)}!)")
            default = self._default(each)
            if default is None and each.parameter.optional and each.parameter.c_type.endswith("*"):
                type, default = f"{type}?", "None"
            declared.append((f"{type} {each.name}", default))
        # Only the last arguments can have defaults.
        required = max((count for count, (_, default) in enumerate(declared, 1) if default is None), default=0)
        arguments = [text for text, _ in declared[:required]]
        arguments += [f"{text}={default}" for text, default in declared[required:]]
        results = [str(each.schema_type) for each in self._outputs]
        returns = results[0] if len(results) == 1 else f"({', '.join(results)})"
        return f"{self.name}({', '.join(arguments)}) -> {returns}"

    def _default(self, each: _Named) -> str | None:
        for definition in self._declaration.definitions[:1]:
            for attribute in definition.attributes:
                is_same = name_key(attribute.name) == name_key(each.parameter.bare_name)
                if is_same and attribute.default and not attribute.required:
                    return _schema_default(attribute.default, str(each.schema_type))
        return None

    def _input_type(self, each: _Named) -> str:
        if dtype := self._dtypes.types.get(each.position):
            return _of_members(each, f"{dtype}[*_]")
        return f"TODO its type, such as {_of_members(each, 'float16[M_i, K]' if _is_list(each) else 'float16[B, N]')}"

    def _output_type(self, each: _Named) -> str:
        dtype = self._dtypes.types.get(each.position)
        example = _of_members(each, (dtype or "float16") + ("[M_i, K]" if _is_list(each) else "[B, N]"))
        return f"TODO its {'shape, as in' if dtype else 'type, such as'} {example}"

    def _launch(self) -> str:
        if unknown := [each.parameter for each in self._all if not each.schema_type]:
            return f"TODO a function in C++, since a launch cannot pass `{unknown[0]}`"
        return f"{self._declaration.prototype.name}({', '.join(map(self._passed, self._all))})"

    def _passed(self, each: _Named) -> str:
        if each.is_setting:
            return "cube_math_type()"
        if each.schema_type != "ScalarType" and each.parameter.passed_as in _NARROW:
            return f"{CONVERSIONS[each.parameter.passed_as]}({each.name})"
        if each.parameter.is_tensor and each.parameter.role == "input" and self._refuses_strides(each):
            return contiguous_spelling(each.name, is_list=_is_list(each), is_optional=each.parameter.optional)
        return each.name

    def _refuses_strides(self, each: _Named) -> bool:
        name, chips = self._declaration.tensors.get(each.position), self._declaration.chips
        if not (name and self._declaration.same_strides):
            return False
        return any(chips[soc][0].contiguity(name) is None for soc in SOCS if soc in chips)


def _name_parameters(parameters: Sequence[Parameter]) -> Iterator[_Named]:
    taken: set[str] = set()
    for position, parameter in enumerate(parameters):
        name = snake_case(parameter.bare_name).strip("_")
        if name in taken and parameter.role == "output":
            name += "_out"
        if name_problem(name):
            name = f"{name}_" if name.isidentifier() and name.isascii() else f"arg{position}"
        name = drafting.unused(name, taken)
        taken.add(name)
        yield _Named(position, parameter, name)


def _is_list(each: _Named) -> bool:
    return each.parameter.c_type == "aclTensorList*"


def _of_members(each: _Named, type: str) -> str:
    return f"list[{type}]" if _is_list(each) else type


def _schema_default(cpp: str, type: str) -> str | None:
    """A C++ literal as a schema writes it. A named constant gives none."""
    if not cpp.startswith('"'):
        cpp = re.sub(r"(?<=[\d.])[fFlLuU]+\b", "", cpp).replace("true", "True").replace("false", "False")
        cpp = cpp.replace("{", "[").replace("}", "]")
    with suppress(ValueError, SyntaxError, KeyError, OverflowError):
        value, item_type = ast.literal_eval(cpp), _DEFAULT_TYPES[type.removesuffix("[]")]
        items = value if isinstance(value, list) else [value]
        if isinstance(value, list) == type.endswith("[]") and all(isinstance(item, item_type) for item in items):
            spelled = [json.dumps(item) if isinstance(item, str) else repr(item_type[0](item)) for item in items]
            return f"[{', '.join(spelled)}]" if isinstance(value, list) else spelled[0]
    return None


def _folded(text: str, key: str) -> str:
    """A YAML value that fits behind `key`, on several lines if it has to be."""
    if len(key + text) <= _WIDTH:
        return drafting.scalar(text)
    indent = " " * (len(key) - len(key.lstrip()) + 2)
    lines = [""]
    for part in re.split(r"(?<=,) ", text):
        if len(f"{indent}{lines[-1]} {part}") > _WIDTH:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".lstrip()
    return "\n".join([">-", *(indent + line for line in lines if line)])
