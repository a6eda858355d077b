"""The `tests` key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opgen.ascend import DTYPES, find_dtype
from opgen.expr.check import check
from opgen.expr.evaluate import EvaluationError, evaluate
from opgen.expr.scope import Scope
from opgen.expr.tree import Expression
from opgen.expr.types import BOOL, DTYPE, INT, OPAQUE, SHAPE, STR, Type, list_of
from opgen.expr.values import DTypeCode
from opgen.frontend.code import read_python_expression
from opgen.frontend.document import Entries, Items, Text
from opgen.frontend.dtypes import read_dtype
from opgen.frontend.formats import read_format
from opgen.frontend.names import read_rules, with_needs_grad
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.samplers import SAMPLERS, sampler_condition
from opgen.frontend.structure import Tree
from opgen.model.op import NoParity, Tests, WrittenCase
from opgen.model.schema import Schema
from opgen.model.source import Code

_NONE = ("null", "None", "~", "Null", "NULL")


@dataclass(frozen=True)
class TestsReader:
    schema: Schema
    # Without the outputs.
    scope: Scope
    outputs: Sequence[str]
    report: Report

    def tests(self, written: Tree) -> Tests:
        seen: set[str] = set()
        cases, large, refuses = (
            tuple(self._cases(written.get(key, {}), seen)) for key in ("cases", "large", "refuses")
        )
        parity = None
        if "parity" in written:
            with self.report.catching():
                names = list(dict.fromkeys([*(argument.name for argument in self.schema.arguments), *self.scope.names]))
                parity = read_python_expression(written["parity"], names, ["torch_npu"], self.report)
        no_parity = tuple(self._no_parity(written.get("no_parity", {}), sorted(seen)))
        data = dict(self._data(written.get("data", {})))
        requires = tuple(self._requires(written.get("requires", []), data))
        return Tests(data, cases, large, refuses, no_parity, parity, requires)

    def _requires(self, written: list[Text | Entries], data: Mapping[str, Code]) -> Iterator[Expression]:
        rules, scope = read_rules(written, self.scope, self.report)
        yield from (rule.condition for rule in rules)
        for name, code in data.items():
            if (tensor := self.schema.argument(name)) and (condition := sampler_condition(tensor, code, scope)):
                yield condition

    def _data(self, written: Mapping[Text, Text]) -> Iterator[tuple[str, Code]]:
        tensors = [argument.name for argument in self.schema.arguments if argument.type.is_tensor]
        subjects = [*tensors, *(f"{name}.grad" for name in self.outputs)]
        for subject, text in written.items():
            with self.report.catching():
                if subject not in subjects:
                    raise unknown("input", subject, subjects)
                yield (
                    str(subject),
                    read_python_expression(text, list(self.scope.names), [*SAMPLERS, "shape"], self.report),
                )

    def _no_parity(self, written: Mapping[Text, Text] | list[Tree], cases: list[str]) -> Iterator[NoParity]:
        if isinstance(written, list):
            for entry in filter(None, written):
                with self.report.catching():
                    when = check(entry["when"], replace(with_needs_grad(self.scope, self.schema), on_npu=True), BOOL)
                    yield NoParity(" ".join(entry["why"].split()), when=when)
            return
        for case, why in written.items():
            if case not in cases:
                self.report.add(unknown("case", case, cases))
            yield NoParity(" ".join(why.split()), str(case))

    def _cases(self, written: Mapping[Text, Mapping[Text, Text | Items]], seen: set[str]) -> Iterator[WrittenCase]:
        for name, entries in written.items():
            if name in seen:
                self.report.error(name, f"there are two cases named `{name}`")
            if not name or not name.isprintable():
                self.report.error(name, "a case's name is one line of text")
            seen.add(str(name))
            values: dict[str, Any] = {}
            shapes: dict[str, Any] = {}
            formats: dict[str, str] = {}
            for key, value in entries.items():
                with self.report.catching():
                    self._fix(key, value, values, shapes, formats)
            yield WrittenCase(str(name), values, shapes, formats, name.place())

    def _fix(
        self, key: Text, value: Text | Items, values: dict[str, Any], shapes: dict[str, Any], formats: dict[str, str]
    ) -> None:
        """Put one entry of a case where it belongs."""
        tensor = self.schema.argument(key.removesuffix(".format"))
        binding = self.scope.names.get(key)
        if tensor and tensor.type.is_tensor and key.endswith(".format"):
            formats[tensor.name] = read_format(_scalar(value, "one format"))
        elif tensor and tensor.type.is_tensor:
            shapes[tensor.name] = _shapes(value, tensor.type.value_type)
        elif binding and binding.definition:
            raise mistake(key, f"`{key}` is a `let` name; a case fixes the dims and arguments that it is computed from")
        elif binding:
            length = tensor and tensor.type.length
            if length and isinstance(value, Text) and value not in _NONE and not value.startswith("["):
                values[str(key)] = [_value(value, binding.type.required.item)] * length
            else:
                values[str(key)] = _value(value, binding.type)
        elif self.scope.hidden.get(key) != "":
            tensors = (f"{a.name}.format" for a in self.schema.arguments if a.type.is_tensor)
            if ":" in key:
                raise mistake(key, "put a space after the `:`", key.index(":"))
            raise unknown("name", key, [*self.scope.names, *tensors])


def _scalar(node: Text | Items, what: str) -> Text:
    if isinstance(node, Items):
        raise mistake(node, f"expected {what}, not a list")
    return node


def _shapes(node: Text | Items, type: Type) -> Any:
    if isinstance(node, Text) and node in _NONE:
        if not type.is_optional:
            raise mistake(node, "this tensor is required, so it cannot be absent")
        return None
    if type.required.is_list:
        members = node if isinstance(node, Items) else None
        if members is None:
            return [tuple(shape) for shape in _value(node, list_of(SHAPE))]
        return [_shapes(member, type.required.item) for member in members]  # type: ignore[arg-type]
    shape = tuple(_value(node, SHAPE))
    if min(shape, default=0) < 0:
        raise mistake(node, "a size is never negative")
    return shape


def _value(node: Text | Items, type: Type) -> Any:
    if isinstance(node, Items) and type.required.is_list:
        return [_value(item, type.required.item) for item in node]  # type: ignore[arg-type]
    text = _scalar(node, str(type))
    if type.is_optional and text in _NONE:
        return None
    type = type.required
    if type == STR:
        return str(text)
    if type == DTYPE:
        return read_dtype(text)
    if type == OPAQUE:
        raise mistake(text, "a case leaves this argument to opgen, or makes it `null` if it is optional")
    if type == INT and (dtype := find_dtype(text)):
        return DTypeCode(DTYPES[dtype].code)
    if type == INT and text.isascii() and text.isdigit() and len(text) < 19:
        return int(text)
    if type.kind in ("float", "Scalar") and text.lstrip("+-").lstrip(".").lower() in ("inf", "nan"):
        return float(text.replace(".", ""))
    try:
        return evaluate(check(text, Scope({}), type).root, {})
    except EvaluationError as error:
        raise mistake(text, str(error)) from None
