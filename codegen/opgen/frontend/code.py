"""Python in a spec: goldens, test data and the parity call. It is parsed and its names are checked; it is never run."""

import ast
import builtins
import io
import re
import tokenize
import warnings
from collections.abc import Collection, Iterator

from opgen.ascend import find_dtype
from opgen.errors import suggest
from opgen.expr.syntax import MAX_DEPTH, Parsed, TextError, depth, offset_of, parse_python, syntax_error
from opgen.frontend.document import Text
from opgen.frontend.report import Report, mistake
from opgen.model.source import Code

MAX_BODY_LENGTH = 50_000
MODULES = ("torch", "F", "math", "ascend")

_BUILT_IN = frozenset(dir(builtins))
_NOT_IN_A_BODY = {ast.Yield: "yield", ast.YieldFrom: "yield", ast.Global: "global", ast.Await: "await"}
_OWN_SCOPE = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def read_body(text: Text, names: Collection[str], results: int | None, report: Report) -> Code:
    """A function body that sees `names` and `soc`, and returns `results` values, if that number is known."""
    names = list(dict.fromkeys([*names, "soc"]))
    if len(text) > MAX_BODY_LENGTH:
        raise mistake(text, f"a body may have {MAX_BODY_LENGTH} characters at most")
    try:
        module = parse_python(str(text), "exec")
        assert isinstance(module, ast.Module)
        if not module.body:
            raise TextError("expected a Python function body", text)
        if depth(module) > 2 * MAX_DEPTH:
            raise TextError(f"a body may nest {2 * MAX_DEPTH} levels deep at most", text)
        _compile_as_function(module, text, names)
    except TextError as error:
        raise mistake(text, error.message, error.offset) from None
    for misplaced, message in _misplaced(module):
        report.error(text, message, offset_of(misplaced, text))
    _check_returns(module, text, results, report)
    reads, unknown = _reads(module.body, names, MODULES)
    for node in unknown:
        report.error(text, _unknown_name(node.id, module, [*names, *MODULES]), offset_of(node, text))
    return Code(_tidy(text), reads)


def read_python_expression(text: Text, names: Collection[str], helpers: Collection[str], report: Report) -> Code:
    parsed = Parsed(text)
    for misplaced, message in _misplaced(ast.Expr(parsed.root)):
        assert isinstance(misplaced, ast.expr)
        raise parsed.error(misplaced, message)
    reads, unknown = _reads([ast.Expr(parsed.root)], names, [*MODULES, *helpers])
    for node in unknown:
        report.add(parsed.error(node, _unknown_name(node.id, parsed.root, [*names, *MODULES, *helpers])))
    lines = _tidy(f"(\n{text}\n)").split("\n")[1:-1]
    return Code(" ".join(line.strip() for line in lines), reads)


def _compile_as_function(module: ast.Module, text: Text, names: Collection[str]) -> None:
    """Finds what parses but cannot be in a function, such as a stray `break`."""
    function = ast.parse(f"def body({', '.join(names)}): pass")
    assert isinstance(function.body[0], ast.FunctionDef)
    function.body[0].body = module.body
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(function, "<spec>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise syntax_error(error, text) from None


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """What runs in the body itself, and not in a function or a comprehension within it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _OWN_SCOPE):
            yield child
            yield from _own_nodes(child)


def _misplaced(root: ast.AST) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
    for node in _own_nodes(root):
        if word := _NOT_IN_A_BODY.get(type(node)):
            assert isinstance(node, ast.expr | ast.stmt)
            yield node, f"`{word}` has no place here"


def _check_returns(module: ast.Module, text: Text, results: int | None, report: Report) -> None:
    returns = [node for node in _own_nodes(module) if isinstance(node, ast.Return) and node.value]
    if results and not returns:
        report.error(text, "this never returns its results; end it with `return`", offset_of(module.body[-1], text))
    for node in returns:
        if results and isinstance(node.value, ast.Tuple):
            given = node.value.elts
            if len(given) != results and not any(isinstance(item, ast.Starred) for item in given):
                report.error(
                    text, f"this returns {len(given)} values, but `outputs` has {results}", offset_of(node, text)
                )


def _bound_by(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                yield name
            case ast.ClassDef(name=name) | ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                yield name
            case ast.MatchStar(name=str(name)) | ast.MatchMapping(rest=str(name)):
                yield name
            case ast.alias(name=name, asname=alias):
                yield alias or name.partition(".")[0]


def _reads(
    body: list[ast.stmt], names: Collection[str], helpers: Collection[str]
) -> tuple[tuple[str, ...], list[ast.Name]]:
    """The `names` whose values the body uses, and each use of a name that is nowhere defined."""
    bound = [set(_bound_by(statement)) for statement in body]
    bound_anywhere = set().union(*bound)
    # A name that the body assigns is local all through it, and hides a module or a built-in.
    assigned = {
        target.id for s in body if isinstance(s, ast.Assign) for target in s.targets if isinstance(target, ast.Name)
    }
    given = {*names, *({*helpers, *_BUILT_IN} - assigned)}
    overwritten, read, unknown = set[str](), set[str](), []
    for index, statement in enumerate(body):
        is_simple = isinstance(statement, ast.Assign | ast.Return) and not any(
            isinstance(node, (*_OWN_SCOPE, ast.NamedExpr)) for node in ast.walk(statement)
        )
        defined = set().union(*bound[:index]) if is_simple else bound_anywhere
        for node in ast.walk(statement):
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                read |= {node.target.id} - overwritten
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store) and node.id not in overwritten:
                read.add(node.id)
                if node.id not in given and node.id not in defined:
                    unknown.append(node)
        if is_simple:
            overwritten |= bound[index]
    return tuple(name for name in names if name in read), unknown


def _unknown_name(name: str, tree: ast.AST, known: list[str]) -> str:
    if name in set(_bound_by(tree)):
        return f"`{name}` is read before it is assigned"
    if dtype := find_dtype(name):
        return f"unknown name `{name}`; in Python, write `torch.{dtype}`"
    if name == "null":
        return "unknown name `null`; in Python, write `None`"
    return f"unknown name `{name}`{suggest(name, [*known, *_bound_by(tree), 'True', 'False'])}"


def _with_strings_on_one_line(code: str) -> str:
    """Indenting a string that spans lines would change it."""
    lines = code.split("\n")
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(code).readline))):
        (first, start), (last, end) = token.start, token.end
        if token.type == tokenize.STRING and first < last:
            literal = ast.unparse(parse_python(token.string, "eval"))
            lines[first - 1 : last] = [lines[first - 1][:start] + literal + lines[last - 1][end:]]
    return "\n".join(lines)


def _tidy(code: str) -> str:
    """Without comments and with four spaces to a level, so that neither shows in the output."""
    code = _with_strings_on_one_line(code)
    lines = [*code.split("\n"), ""]
    indents: dict[int, int] = {}
    dropped = set()
    level, continued, last_row = 0, False, -1
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        row = token.start[0] - 1
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            level += 1 if token.type == tokenize.INDENT else -1
        elif token.type == tokenize.COMMENT:
            lines[row] = lines[row][: token.start[1]].rstrip()
            if not lines[row]:
                dropped.add(row)
        elif token.type == tokenize.NEWLINE:
            continued = False
        elif token.string.strip():
            # A row that starts inside a string keeps its own indentation.
            if row > last_row:
                hangs = continued and token.string not in ")]}"
                indents[row] = level + 1 if hangs else level
            continued, last_row = True, token.end[0] - 1
    kept = (
        "    " * indents[row] + line.strip() if row in indents else line.rstrip()
        for row, line in enumerate(lines)
        if row not in dropped
    )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip("\n")
