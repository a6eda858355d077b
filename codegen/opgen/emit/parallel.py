"""The module that tells `runtime/axes.py` where an op's `parallel` dims lie in a call."""

import ast
from collections.abc import Iterator

import jinja2

from opgen.ascend import DTYPE_BY_CODE, DTYPES
from opgen.emit.python_text import string_literal
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name
from opgen.expr.types import DTYPE
from opgen.model.bind import chip_patterns
from opgen.model.op import Op
from opgen.model.parallel import is_shape, passed_on, sources
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches

_OPERATORS = {
    **{"add": "+", "concat": "+", "sub": "-", "mul": "*", "repeat": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "integer_pow": "**", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
    **{"in": "in", "and": "and", "or": "or"},
}
# Any other built-in is Python's function of that name.
_FORMS = {
    "neg": "(-{0})",
    "not": "(not {0})",
    "if": "({1} if {0} else {2})",
    "present": "({0} is not None)",
    "spread": "*{0}",
    "index": "{0}[{1}]",
    "slice": "{0}[{1}:{2}:{3}]",
    "unwrap": "{0}",
    "widen": "{0}",
    "prod": "math.prod({0})",
    "ceil_div": "(-(-{0} // {1}))",
    "dtype_of_code": "call.dtype_name({0}, DTYPE_CODES)",
    "acl_dtype": "ACL_DTYPES[{0}]",
    "acl_dtype_of_code": "({0} - 256 if {0} >= 256 else ACL_DTYPES[call.dtype_name({0}, DTYPE_CODES)])",
    "shape": "list({0}.shape)",
    "ndim": "{0}.ndim",
    "numel": "{0}.numel()",
    "dtype": "call.dtype_name({0}.dtype)",
}


def parallel_source(op: Op, package: str, env: jinja2.Environment) -> str | None:
    if not op.parallel:
        return None
    # Python's own printer drops the parentheses that are not needed.
    body = ast.unparse(_DoubleQuotes().visit(ast.parse("\n".join(_Description(op).lines()))))
    tables = {"DTYPE_CODES": DTYPE_BY_CODE, "ACL_DTYPES": {name: info.acl for name, info in DTYPES.items()}}
    used = {name: repr(table) for name, table in tables.items() if name in body}
    if "soc_among(" in body:
        used["CHIPS"] = repr(chip_patterns(op))
    return env.get_template("python/parallel.py.j2").render(op=op, body=body, tables=used)


class _DoubleQuotes(ast.NodeTransformer):
    """black goes twice over a file in which it changes anything."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(string_literal(node.value)) if isinstance(node.value, str) else node


class _Description:
    def __init__(self, op: Op) -> None:
        self._op = op
        self._variables_read: list[str] = []
        # An expression in a type may read what any input binds.
        inputs = sorted(op.inputs.items(), key=lambda item: _has_late_entry(item[1]))
        self._types = dict(inputs) | {output.argument or output.name: output.type for output in op.outputs}

    def lines(self) -> Iterator[str]:
        matches = [line for name, type in self._types.items() for line in self._tensor(name, type)]
        yield f"call.parallel({', '.join(map(repr, self._op.parallel))})"
        results = [result for result in self._op.results if result.kind != "argument"]
        for number, result in enumerate(results):
            for index, name in enumerate(result.names):
                member = f", member={index}" if result.kind == "members" else ""
                yield f"call.name_result({name!r}, {number}{member})"
        for variable in dict.fromkeys(self._variables_read):
            tensors = [
                name
                for name, type in self._types.items()
                if all(shaped is None or shaped.dtype.text == variable for shaped, _ in branches(type))
            ]
            yield f"call.bind_dtype({', '.join(map(repr, [variable, *tensors]))})"
        yield from matches

    def _tensor(self, name: str, type: TensorType) -> list[str]:
        lines = self._match(name, type)
        argument = self._op.schema.argument(name)
        is_always_there = (not argument or not (argument.type.optional or argument.type.is_list)) and all(
            shaped for shaped, _ in branches(type)
        )
        reads_names = any("call" in line.removeprefix("call.match") for line in lines)
        return [f"if call.has({name!r}):", *_indented(lines)] if reads_names and not is_always_there else lines

    def _match(self, name: str, type: TensorType) -> list[str]:
        if type is None:
            return []
        if not isinstance(type, Choice):
            return [f"call.match({', '.join([repr(name), *self._entries(type)])})"]
        then, conditions, other = self._match(name, type.then), [type.condition.root], type.otherwise
        while isinstance(other, Choice) and self._match(name, other.then) == then:
            conditions.append(other.condition.root)
            other = other.otherwise
        otherwise = self._match(name, other)
        if then == otherwise or not then or not otherwise:
            return then or otherwise
        return [f"if {' or '.join(map(self._value, conditions))}:", *_indented(then), "else:", *_indented(otherwise)]

    def _entries(self, type: Shaped) -> Iterator[str]:
        plain_runs = (index for index, entry in enumerate(type.dims) if entry.many and not self._has_labels(entry))
        rest = next(plain_runs, None) if type.rest is None else type.rest
        per_member = {dim.name for dim in self._op.dims if dim.per_member}
        for index, entry in enumerate(type.dims):
            name = entry.name if entry.name and entry.name not in per_member else "_"
            if index == rest and not self._has_labels(entry):
                yield repr(f"*{name}")
            elif entry.value and (entry.many or self._has_labels(entry)):
                yield self._labels(entry.value)
            else:
                yield repr(name)
        if rest is not None and type.dims[rest].broadcast and self._has_labels(type.dims[rest]):
            yield f"may_be_shorter={rest}"

    def _has_labels(self, entry: Dim) -> bool:
        return entry.value is not None and not entry.affine and self._may_be_parallel(entry.value)

    def _may_be_parallel(self, expr: Expr) -> bool:
        return any(
            _tensor_of(source) or (isinstance(source, Name) and source.name in self._op.parallel)
            for source in sources(expr)
        )

    def _labels(self, expr: Expr) -> str:
        """`expr`, with labels in place of sizes."""
        is_list = expr.type.required.is_list
        if isinstance(expr, Apply) and expr.function == "spread":
            return f"*{self._labels(expr.args[0])}"
        if not self._may_be_parallel(expr):
            return f"([None] * len({self._value(expr)}))" if is_list else "None"
        if tensor := _tensor_of(expr):
            return f"call.labels_of({tensor!r})"
        if isinstance(expr, Name):
            if expr.definition:
                return self._labels(expr.definition)
            return f"call.{'labels' if is_list else 'label'}({expr.name!r})"
        assert isinstance(expr, Apply)
        parts = passed_on(expr)
        args = [self._labels(arg) if any(arg is part for part in parts) else self._value(arg) for arg in expr.args]
        return _applied(expr.function, args)

    def _value(self, expr: Expr) -> str:
        match expr:
            case Const(value=float() as number):
                return f"float({str(number)!r})"
            case Const(value=value):
                return f"({value!r})"
            case Name(definition=Expr() as definition):
                return self._value(definition)
            case Name(name=name):
                if name in self._op.type_variables:
                    self._variables_read.append(name)
                elif expr.type.required == DTYPE:
                    return f"call.dtype_name(call[{name!r}], DTYPE_CODES)"
                return f"call[{name!r}]"
            case Local(name=name):
                # A list's members are not matched one by one, so their number has no value.
                return "call['_i']" if name == "_i" else f"each_{name}"
            case Apply(function="soc"):
                return f"soc_among(CHIPS, {self._op.usual_soc!r})"
            case Comprehension():
                condition = f" if {self._value(expr.condition)}" if expr.condition else ""
                loop = f"for each_{expr.variable} in {self._value(expr.source)}{condition}"
                element = self._value(expr.element)
                return f"[item {loop} for item in {element}]" if expr.flatten else f"[{element} {loop}]"
        assert isinstance(expr, Apply)
        return _applied(expr.function, list(map(self._value, expr.args)))


def _applied(function: str, args: list[str]) -> str:
    if function in _OPERATORS:
        return f"({f' {_OPERATORS[function]} '.join(args)})"
    if function == "slice":
        args = [arg.removeprefix("(None)") for arg in args]
    if function in _FORMS:
        return _FORMS[function].format(*args)
    listed = ", ".join(args)
    if function == "range":
        return f"list(range({listed}))"
    return f"[{listed}]" if function == "list" else f"{function}({listed})"


def _tensor_of(expr: Expr) -> str | None:
    """`x`, if this is `x.shape`."""
    if not is_shape(expr):
        return None
    (tensor,) = expr.children
    if isinstance(tensor, Apply) and tensor.function == "unwrap":
        (tensor,) = tensor.args
    return tensor.name if isinstance(tensor, Name) and not tensor.definition else None


def _has_late_entry(type: TensorType) -> bool:
    return any(entry.late and entry.many for shaped, _ in branches(type) if shaped for entry in shaped.dims)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
