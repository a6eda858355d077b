"""The call under `python`, and the `source` or `module` that has its launcher."""

import ast
import inspect
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from opgen.errors import suggest
from opgen.expr.check import Checker
from opgen.expr.scope import Scope
from opgen.expr.syntax import Parsed
from opgen.expr.tree import Apply, Expression, walk
from opgen.frontend.document import Text
from opgen.frontend.kernel_calls import KernelCall, passed_tensors
from opgen.frontend.python_sources import read_python_source
from opgen.frontend.report import mistake
from opgen.frontend.structure import Tree, key_of
from opgen.model.source import PythonFile, PythonModule

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_Parameter = inspect.Parameter


def read_python_call(text: Text, scope: Scope, writable: Collection[str]) -> KernelCall:
    parsed = Parsed(text)
    call = parsed.root
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Subscript):
        raise parsed.error(call, "name the launcher, which is a plain function that calls `kernel[grid](...)`")
    if not (isinstance(call, ast.Call) and _DOTTED_NAME.fullmatch(ast.unparse(call.func))):
        raise parsed.error(call, "expected a call, as in `launcher(x, y, block=128)`")
    checker = Checker(parsed, scope)
    arguments = tuple(_argument(checker, node, writable) for node in call.args)
    keywords = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in keywords:
            raise parsed.error(keyword, "each named argument is given once, as `name=value`")
        keywords[keyword.arg] = _argument(checker, keyword.value, writable)
    return KernelCall(ast.unparse(call.func), checker.spell(call), arguments, keywords)


def read_python_module(entry: Tree, call: KernelCall, watched: set[Path]) -> PythonModule:
    if "source" in entry and "module" in entry:
        raise mistake(key_of(entry, "module"), "a launcher comes from a `source` or from a `module`, not from both")
    if "module" in entry:
        name = entry["module"].strip()
        if name.endswith(".py") or not _DOTTED_NAME.fullmatch(name):
            raise mistake(entry["module"], "expected a module, as in `my_project.kernels`; a file goes under `source`")
        return PythonModule(name)
    if "source" not in entry:
        raise mistake(key_of(entry, "python"), "`python` needs `source` or `module` beside it")
    source = read_python_source(entry["source"], watched)
    _check_launcher(entry["python"], call, source.files[0], source.tree)
    return PythonModule.copied(source.files)


def _argument(checker: Checker, node: ast.expr, writable: Collection[str]) -> Expression:
    if isinstance(node, ast.Starred):
        raise checker.parsed.error(node, "a launcher takes a fixed number of arguments; pass the list itself")
    value = checker.anything(node)
    for part in walk(value, into_lets=True):
        if isinstance(part, Apply) and part.function == "as_acl":
            raise checker.parsed.error(node, "`as_acl` is for CANN's kernels; a launcher can call `.view(dtype)`")
        if isinstance(part, Apply) and part.function in ("t", "transpose"):
            for name in sorted(set(passed_tensors(part)).intersection(writable)):
                raise checker.parsed.error(
                    node, f"a launcher gets contiguous tensors, so this would be a copy; pass `{name}` as it is"
                )
    return Expression(checker.spell(node), value)


def _check_launcher(text: Text, call: KernelCall, file: PythonFile, tree: ast.Module) -> None:
    """Only what the file's text makes certain. The first call finds the rest."""
    name = call.name.partition(".")[0]
    bound = list(_bound_names(tree))
    if name not in bound and "*" not in bound and "__getattr__" not in bound:
        functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise mistake(text, f"{file.origin} has no function `{name}`{suggest(name, functions)}")
    function = next((n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == call.name), None)
    if function is None or bound.count(name) > 1:
        return
    place = f"{file.origin}:{function.lineno}"
    if any(re.match(r"(triton\.)?jit\b", ast.unparse(decorator)) for decorator in function.decorator_list):
        raise mistake(text, f"`{name}` at {place} is a kernel; name the plain function that launches it")
    if not function.decorator_list:
        try:
            _signature(function.args).bind(*call.arguments, **call.attributes)
        except (TypeError, ValueError) as error:
            raise mistake(text, f"`{name}` at {place} cannot be called so: {error}") from None


def _bound_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.alias(name=name, asname=asname):
                yield asname or name.partition(".")[0]


def _signature(arguments: ast.arguments) -> inspect.Signature:
    leading = [_Parameter(a.arg, _Parameter.POSITIONAL_ONLY) for a in arguments.posonlyargs]
    leading += [_Parameter(a.arg, _Parameter.POSITIONAL_OR_KEYWORD) for a in arguments.args]
    required = len(leading) - len(arguments.defaults)
    parameters = leading[:required] + [parameter.replace(default=None) for parameter in leading[required:]]
    if arguments.vararg:
        parameters.append(_Parameter(arguments.vararg.arg, _Parameter.VAR_POSITIONAL))
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        parameters.append(_Parameter(argument.arg, _Parameter.KEYWORD_ONLY, default=default or _Parameter.empty))
    if arguments.kwarg:
        parameters.append(_Parameter(arguments.kwarg.arg, _Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)
