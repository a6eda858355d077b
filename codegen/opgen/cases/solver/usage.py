"""What a spec shows about its arguments: the values that it compares them with, and how it uses them."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from opgen.expr.tree import MEMBER, Apply, Comprehension, Const, Expr, Name, walk
from opgen.model.op import Op
from opgen.model.plan import rules
from opgen.model.tensor_types import branches

_COMPARISONS = ("eq", "ne", "in", "lt", "le", "gt", "ge")


def expressions(op: Op) -> Iterator[Expr]:
    """The expressions that decide what a call does."""
    yield from (rule.condition.root for rule in rules(op.plan))
    yield from (condition.root for condition in op.tests.requires)
    yield from (let.root for let in op.lets.values())
    for type in [*op.inputs.values(), *(output.type for output in op.outputs)]:
        for shaped, facts in branches(type):
            yield from facts
            if shaped:
                yield shaped.dtype.root
                yield from (dim.value for dim in shaped.dims if dim.value)
    yield from (output.format.root for output in op.outputs if output.format)
    yield from (launch.when.root for launch in op.launches if launch.when)
    for step in op.launch_steps:
        yield from (expression.root for expression in (*step.passed, step.when) if expression)


class Usage:
    def __init__(self, op: Op, arguments: set[str]) -> None:
        self.equals: dict[str, list[Any]] = defaultdict(list)
        self.bounds: dict[str, list[Any]] = defaultdict(list)
        self.quantities: set[str] = set()
        self.dtype_codes: set[str] = set()
        self.shapes: set[str] = set()
        # The lists that are read whole, and so may have any length; and those that are searched, as axes are.
        self.iterated: set[str] = set()
        self.searched: set[str] = set()
        # The lists that are summed, sorted or read item by item up to their length, as counts and offsets are.
        self.counted: set[str] = set()
        # The ints that are a size, or a factor of one.
        self.factors: set[str] = set()
        # The lists that arithmetic reads item by item, as it does a convolution's padding.
        self.windows: set[str] = set()
        if not arguments:
            return
        for expression in expressions(op):
            for node in walk(expression):
                if isinstance(node, Apply):
                    self._note(node)
                elif isinstance(node, Comprehension):
                    self.iterated.update(_names(node.source))
                    self._note_counted(node)
        for type in [*op.inputs.values(), *(output.type for output in op.outputs)]:
            for dim in (dim for shaped, _ in branches(type) if shaped for dim in shaped.dims):
                if dim.value:
                    (self.shapes if dim.many else self.factors).update(_names(dim.value))
        for row in op.dtype_rows:
            for key, dtypes in row.dtypes.items():
                for name in _names(op.lets[key].root) if key in op.lets else [key]:
                    self.equals[name] += dtypes
        if arguments.intersection(op.golden.reads):
            self._note_golden(ast.parse(op.golden.text))

    def _note(self, node: Apply) -> None:
        subjects = [_names(arg) for arg in node.args]
        if node.function in _COMPARISONS:
            found = self.equals if node.function in ("eq", "ne", "in") else self.bounds
            for names, other in zip(subjects, reversed(node.args), strict=True):
                for name in names:
                    found[name] += _constants(other, each=node.function == "in")
        if node.function in ("mul", "floordiv"):
            lists = (arg.args[0] for arg in node.args if isinstance(arg, Apply) and arg.function == "index")
            self.windows.update(items.name for items in lists if isinstance(items, Name))
        if node.function in ("mul", "floordiv", "mod"):
            self.factors.update(subjects[1], subjects[0] if node.function == "mul" else ())
        if node.function in ("sum", "sorted"):
            self.counted.update(subjects[0])
        if node.function == "in":
            lists = (leaf.source if isinstance(leaf, Comprehension) else leaf for leaf in _leaves(node.args[1]))
            self.searched.update(name for items in lists for name in _names(items))
        elif node.function == "sum" or (node.function == "index" and node.args[1] == MEMBER):
            self.iterated.update(subjects[0])
        elif node.function == "prod":
            self.shapes.update(subjects[0])
        elif node.function in ("dtype_of_code", "acl_dtype_of_code"):
            self.dtype_codes.update(subjects[0])
        elif node.function in ("lt", "le", "gt", "ge", "add", "sub", "mul", "floordiv", "mod", "index", "slice"):
            self.quantities.update(name for names in subjects for name in names)

    def _note_counted(self, loop: Comprehension) -> None:
        """The lists in a loop like `[ends[i] - starts[i] for i in range(len(ends))]`."""
        if any(isinstance(node, Apply) and node.function == "len" for node in walk(loop.source, into_lets=True)):
            for node in walk(loop.element):
                if isinstance(node, Apply) and node.function == "index" and not isinstance(node.args[1], Const):
                    self.counted.update(_names(node.args[0]))

    def _note_golden(self, body: ast.AST) -> None:
        for node in ast.walk(body):
            options: list[Any]
            match node:
                case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [option]):
                    options = [option]
                case ast.Compare(ast.Name(name), [ast.In() | ast.NotIn()], [ast.List(options) | ast.Tuple(options)]):
                    pass
                case ast.Subscript(ast.Dict(options), ast.Name(name)):
                    pass
                case ast.Match(ast.Name(name), cases):
                    options = [case.pattern.value for case in cases if isinstance(case.pattern, ast.MatchValue)]
                case _:
                    continue
            self.equals[name] += [option.value for option in options if isinstance(option, ast.Constant)]


def _names(expr: Expr) -> list[str]:
    return [leaf.name for leaf in _leaves(expr) if isinstance(leaf, Name)]


def _leaves(expr: Expr) -> Iterator[Expr]:
    """The expressions whose value `expr` may have."""
    match expr:
        case Name(definition=Expr() as definition):
            yield from _leaves(definition)
        case Apply(function="unwrap" | "widen" | "dtype_of_code", args=parts) | Apply(function="if", args=(_, *parts)):
            for part in parts:
                yield from _leaves(part)
        case _:
            yield expr


def _constants(expr: Expr, *, each: bool) -> Iterator[Any]:
    for leaf in _leaves(expr):
        if isinstance(leaf, Const):
            yield leaf.value
        elif isinstance(leaf, Apply) and leaf.function == "list":
            items = [value for part in leaf.args for value in _constants(part, each=False)]
            if each:
                yield from items
            elif len(items) == len(leaf.args):
                yield items
