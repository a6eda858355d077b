"""The C++ expressions in op-plugin's YAML, as a spec writes them. What has no sure translation gets none."""

import ast
import re
from collections.abc import Callable, Mapping

from opgen.ascend import DTYPES
from opgen.model.schema import Schema

_STRING = re.compile(r'("(?:[^"\\]|\\.)*")')
# Spellings that Python's parser would refuse or misread, in the order in which they are replaced.
_SPELLINGS = {
    r"const_cast<char ?\*>\((\w+)\.(?:data|c_str)\(\)\)": r"\1",
    r"\(int64_t\) ?(-?\d+)\b": r"\1",
    r"\b(\d+)LL?\b": r"\1",
    r"\bat::Tensor\(\)|\bnullptr\b|\b(?:c10|std)::nullopt\b": "None",
    r"\bat::IntArrayRef\{": "[",
    r"\{": "[",
    r"\}": "]",
    r"\bstd::(min|max)\(": r"\1(",
    r"\bat::": "torch.",
    r"!(\w+)(?=\s*(?:[,)]|$))": r"(not \1)",
}
_CONDITIONAL = re.compile(r'([^?:"]+)\?([^?:"]+):([^?:"]+)')
_CONSTANTS = {"true": "True", "false": "False"}
_DTYPES = {f"k{info.scalar_type}": name for name, info in DTYPES.items()}
_METHODS = {
    **dict.fromkeys(["size", "sym_size"], "({0}).shape[{1}]"),
    **dict.fromkeys(["sizes", "sym_sizes"], "({0}).shape"),
    **dict.fromkeys(["numel", "sym_numel"], "({0}).numel()"),
    "dim": "({0}).ndim",
    "scalar_type": "({0}).dtype",
    "has_value": "({0}) is not None",
    "value_or": "({0}) if ({0}) is not None else ({1})",
}
# `/` and `%` are left out: they round differently in the two languages.
_SAME_IN_BOTH = (
    *(ast.Constant, ast.List, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.USub, ast.Not, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


class _NoTranslationError(Exception):
    pass


def translate(
    cpp: str, names: Mapping[str, str], find_op: Callable[[str], Schema | None] = lambda name: None
) -> str | None:
    """`names` maps each C++ name, or `grads[0]`, to its spelling in the spec. `find_op` knows what may be called."""
    if conditional := _CONDITIONAL.fullmatch(cpp):
        cpp = "({1}) if ({0}) else ({2})".format(*conditional.groups())
    try:
        parts = [part if _STRING.fullmatch(part) else _respell(part) for part in _STRING.split(cpp.strip())]
        return ast.unparse(_Translator(_CONSTANTS | dict(names), find_op).visit(_parse("".join(parts))))
    except (_NoTranslationError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _respell(code: str) -> str:
    if re.search("['#]", code):  # a char, or what Python would take for a comment
        raise _NoTranslationError
    for pattern, replacement in _SPELLINGS.items():
        code = re.sub(pattern, replacement, code)
    return code


def _parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _Translator(ast.NodeTransformer):
    def __init__(self, names: Mapping[str, str], find_op: Callable[[str], Schema | None]) -> None:
        self._names = names
        self._find_op = find_op

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _SAME_IN_BOTH) or (isinstance(node, ast.Compare) and len(node.ops) > 1):
            raise _NoTranslationError
        return super().generic_visit(node)

    def visit_Name(self, node: ast.expr) -> ast.expr:
        if ast.unparse(node) not in self._names:
            raise _NoTranslationError
        return _parse(self._names[ast.unparse(node)])

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if ast.unparse(node) in self._names:
            return self.visit_Name(node)
        return ast.Subscript(self.visit(node.value), self.visit(node.slice))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if ast.unparse(node.value) != "torch" or node.attr not in _DTYPES:
            raise _NoTranslationError
        return ast.Name(_DTYPES[node.attr])

    def visit_Call(self, node: ast.Call) -> ast.expr:
        arguments = [self.visit(argument) for argument in node.args]
        match node.func:
            case ast.Name("min" | "max") | ast.Attribute(ast.Name("torch")):
                return ast.Call(node.func, arguments, [])
            case ast.Name(name) if schema := self._find_op(name):
                # C++ passes even the keyword-only arguments by position.
                positional = len([argument for argument in schema.arguments if not argument.keyword_only])
                keywords = zip(schema.arguments[positional:], arguments[positional:], strict=False)
                if len(arguments) <= len(schema.arguments):
                    return ast.Call(node.func, arguments[:positional], [ast.keyword(k.name, v) for k, v in keywords])
            case ast.Attribute(owner, method) if method in _METHODS:
                parameters = 1 if "{1}" in _METHODS[method] else 0
                if len(arguments) == parameters:
                    return _parse(_METHODS[method].format(*map(ast.unparse, [self.visit(owner), *arguments])))
        raise _NoTranslationError
