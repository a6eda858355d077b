"""A `@triton.jit` function as a Python function. Its syntax is rewritten wherever Triton's meaning is not Python's."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

from opgen.sim.interpreter import control
from opgen.sim.interpreter.blocks import plain

_HELPERS: dict[str, Callable[..., Any]] = {
    "_assert_": control.device_assert,
    "_assigned_": control.assigned,
    "_both_": control.both,
    "_either_": control.either,
    "_negated_": control.negated,
    "_plain_": plain,
    "_rounds_": control.rounds,
    "_value_": lambda holder: getattr(holder, "value", holder),
}
_rewritten: dict[FunctionType, FunctionType] = {}
_kernels: set[CodeType] = set()


def runnable(function: FunctionType) -> FunctionType:
    if function not in _rewritten:
        _rewritten[function] = _rewrite(function)
        _kernels.add(_rewritten[function].__code__)
    return _rewritten[function]


def is_in_kernel(frame: FrameType) -> bool:
    """In the user's own, that is. Some of Triton's functions are kernels too."""
    return frame.f_code in _kernels and not frame.f_globals.get("__name__", "").startswith("triton.")


def place(frame: FrameType, line: int) -> str:
    return f"{Path(frame.f_code.co_filename).name}:{line}"


def _rewrite(function: FunctionType) -> FunctionType:
    lines, first = inspect.getsourcelines(function)
    definition: Any = ast.parse(textwrap.dedent("".join(lines))).body[0]
    ast.increment_lineno(definition, first - 1)
    definition.decorator_list, definition.returns, definition.args.defaults = [], None, []
    for parameter in definition.args.args:
        parameter.annotation = None

    # An enclosing function passes in the helpers, so the kernel's module is left as it is.
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    pythons = {name: meaning for name, meaning in control.PYTHONS.items() if name not in function.__globals__}
    enclosed = _HELPERS | pythons | {name: cell.cell_contents for name, cell in cells}
    definition.name = f"{function.__name__}_"
    module: Any = ast.parse(f"def enclose({', '.join(enclosed)}): return {definition.name}")
    module.body[0].body.insert(0, _Rewriter().visit(definition))
    scope: dict[str, Any] = {}
    exec(compile(ast.fix_missing_locations(module), function.__code__.co_filename, "exec"), function.__globals__, scope)
    result: FunctionType = scope["enclose"](**enclosed)
    result.__code__ = result.__code__.replace(co_name=function.__name__)
    result.__qualname__, result.__defaults__ = function.__qualname__, function.__defaults__
    return result


def _call(helper: str, *arguments: ast.expr, at: ast.AST) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), list(arguments), []), at)


class _Rewriter(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = _call("_assigned_", self.visit(node.value), at=node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value:
            helper = "_plain_" if "constexpr" in ast.unparse(node.annotation) else "_assigned_"
            node.value = _call(helper, self.visit(node.value), at=node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """A constant is a plain Python value here, so it has no `.value`."""
        self.generic_visit(node)
        return _call("_value_", node.value, at=node) if node.attr == "value" else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        nothing = ast.arguments([], [], None, [], [], None, [])
        operands = [ast.Lambda(nothing, self.visit(value)) for value in node.values]
        return _call("_both_" if isinstance(node.op, ast.And) else "_either_", *operands, at=node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("_negated_", node.operand, at=node) if isinstance(node.op, ast.Not) else node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.Expr(_call("_assert_", node.test, *filter(None, [node.msg]), at=node)), node)

    def visit_While(self, node: ast.While) -> ast.AST:
        self.generic_visit(node)
        leave = ast.If(ast.UnaryOp(ast.Not(), node.test), [ast.Break()], [])
        loop = ast.For(ast.Name("_round_", ast.Store()), _call("_rounds_", at=node), [leave, *node.body], [], None)
        return ast.copy_location(loop, node)
