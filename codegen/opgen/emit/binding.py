"""An op's typed Python function."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from opgen.emit.formatting import LINE_LENGTH
from opgen.emit.python_text import annotation, docstring_text
from opgen.expr.tree import Apply, Expr, names, walk
from opgen.expr.types import DTYPE, INT
from opgen.expr.values import DTypeCode
from opgen.model.op import Op, Result
from opgen.model.plan import rules
from opgen.model.schema import Argument
from opgen.model.tensor_types import branches, is_list, may_be_absent, spell_type

_DOCSTRING_WIDTH = LINE_LENGTH - len('    """')


@dataclass(frozen=True)
class Signature:
    op: Op
    parameters: list[str]
    result: str

    @property
    def passed(self) -> list[str]:
        return [f"{a.name}={_passed(a)}" if a.keyword_only else _passed(a) for a in self.op.arguments]

    @property
    def by_position(self) -> list[str]:
        return list(map(_passed, self.op.arguments))

    def __str__(self) -> str:
        return f"{self.op.schema.name}({', '.join(self.parameters)}) -> {self.result}"


def binding_source(overloads: Sequence[Op], package: str, env: jinja2.Environment) -> str:
    signatures = list(map(signature, overloads))
    docstring = env.get_template("python/docstring.j2").render(
        ops=overloads, wrap=_wrap, listed_outputs=_listed_outputs
    )
    return env.get_template("python/binding.py.j2").render(
        package=package,
        name=overloads[0].schema.name,
        signatures=signatures,
        needs_listing=any(map(_needs_listing, overloads[0].arguments)),
        words=set(re.findall(r"\w+", " ".join(_annotations(signatures)))),
        docstring=docstring_text(docstring.strip()),
    )


def signature(op: Op) -> Signature:
    dtype_codes = set(_dtype_codes(op))
    parameters = []
    for argument in op.arguments:
        if argument.keyword_only and "*" not in parameters:
            parameters.append("*")
        default = f" = {_default(argument)}" if argument.default else ""
        parameters.append(f"{argument.name}: {_annotation(argument, argument.name in dtype_codes)}{default}")
    results = [_result(op, result) for result in op.results]
    if len(results) > 1:
        return Signature(op, parameters, f"tuple[{', '.join(results)}]")
    return Signature(op, parameters, results[0] if results else "None")


def _passed(argument: Argument) -> str:
    return f"_listed({argument.name})" if _needs_listing(argument) else argument.name


def _needs_listing(argument: Argument) -> bool:
    return argument.type.base == "SymInt" and bool(argument.type.length)


def _annotations(signatures: Sequence[Signature]) -> Iterator[str]:
    for signature in signatures:
        yield signature.result
        yield from (parameter.partition(": ")[2].partition(" = ")[0] for parameter in signature.parameters)


def _annotation(argument: Argument, is_dtype_code: bool) -> str:
    type = argument.type
    if type.value_type.required.kind == "object":
        text = {"Layout": "torch.layout", "MemoryFormat": "torch.memory_format", "Device": "torch.device | str"}.get(
            type.base, "torch.Generator"
        )
    else:
        text = annotation(type.value_type.required, sequence="Sequence")
    if type.length and type.value_type.required.item == INT:
        text = f"int | {text}"
    if is_dtype_code:
        text += " | torch.dtype"
    return f"{text} | None" if type.optional else text


def _default(argument: Argument) -> str:
    assert argument.default
    value: Any = argument.default.value
    if value is not None and argument.type.value_type.required == DTYPE:
        return f"torch.{value}"
    if isinstance(value, DTypeCode):
        return f"torch.{value.name}"
    if isinstance(value, list):
        return repr(tuple(value)) if argument.default.text.startswith("[") else argument.default.text
    return repr(value)


def _result(op: Op, result: Result) -> str:
    if result.kind == "argument":
        argument = op.schema.argument(result.names[0])
        assert argument
        return annotation(argument.type.value_type)
    if result.kind in ("number", "item"):
        return annotation(op.schema.returns[op.results.index(result)].type.value_type)
    types = [output.type for output in op.outputs if output.name in result.names]
    if is_list(types[0]):
        return "list[Tensor]"
    tensor = "Tensor | None" if any(map(may_be_absent, types)) else "Tensor"
    return f"list[{tensor}]" if result.kind == "members" else tensor


def _listed_outputs(op: Op) -> Iterator[tuple[str, str]]:
    """Each one's name and type: those that go into arguments, and then the results."""
    yield from ((output.argument, spell_type(output.type)) for output in op.outputs if output.argument)
    types = {output.name: spell_type(output.type) for output in op.outputs}
    for result in op.results:
        if result.kind in ("number", "item"):
            yield result.names[0], _result(op, result)
        elif result.kind != "argument":
            yield from ((name, types[name]) for name in result.names)


def _dtype_codes(op: Op) -> Iterator[str]:
    """The int arguments that carry a dtype."""
    roots: list[Expr] = [*(let.root for let in op.lets.values()), *(rule.condition.root for rule in rules(op.plan))]
    for type in (*op.inputs.values(), *(output.type for output in op.outputs)):
        roots += (shaped.dtype.root for shaped, _ in branches(type) if shaped)
    for node in (node for root in roots for node in walk(root)):
        if isinstance(node, Apply) and node.function in ("dtype_of_code", "acl_dtype_of_code"):
            yield from names(node)
    yield from (a.name for a in op.arguments if a.default and isinstance(a.default.value, DTypeCode))


def _wrap(text: str, indent: int = 0) -> str:
    first = " " * indent
    lines = (
        textwrap.fill(line, _DOCSTRING_WIDTH, initial_indent=first, subsequent_indent=first * 2, break_on_hyphens=False)
        for line in text.split("\n")
    )
    return "\n".join(lines)
