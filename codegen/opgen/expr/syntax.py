"""From text to Python's syntax tree and back, keeping track of where each node stood."""

import ast
import json
import unicodedata
import warnings
from collections.abc import Iterator

MAX_GROWTH = 32
MAX_DEPTH = 60
MAX_LENGTH = 10_000

_TYPED_FOR = {"。": ".", "、": ",", "【": "[", "】": "]", "“": '"', "”": '"', "‘": "'", "’": "'", "—": "-", "−": "-"}
_OTHER_LANGUAGES = {"&&": "and", "||": "or", "?": "a if c else b"}


class TextError(Exception):
    """A mistake at `offset` in `source`. The caller knows where `source` stands in its file."""

    def __init__(self, message: str, source: str, offset: int = 0) -> None:
        super().__init__(message)
        self.message, self.source, self.offset = message, source, offset


def describe_lookalike(char: str) -> str | None:
    """What to type in place of a character that an input method put in for an ASCII one."""
    plain = _TYPED_FOR.get(char, unicodedata.normalize("NFKC", char))
    if char.isascii() or not plain.isascii():
        return None
    if plain == " ":
        return f"this is a full-width or no-break space (U+{ord(char):04X}); write an ASCII space"
    return f"`{char}` is full-width or typographic (U+{ord(char):04X}); write the ASCII `{plain}`"


class Parsed:
    """An expression's syntax tree, able to point back into its text."""

    def __init__(self, source: str) -> None:
        self.source = source
        if len(source) > MAX_LENGTH:
            raise TextError(f"an expression may have {MAX_LENGTH} characters at most", source)
        if not source.strip():
            raise TextError("expected an expression", source)
        self.root = self._parse()
        levels = list(_levels(self.root))
        if len(levels) > MAX_DEPTH:
            raise TextError(f"an expression may nest {MAX_DEPTH} levels deep at most", source)
        self._visits_left = MAX_GROWTH * len([node for level in levels for node in level if isinstance(node, ast.expr)])

    def _parse(self) -> ast.expr:
        source = self.source
        # The brackets let an expression span lines; the line break ends a trailing comment.
        self._code = f"({source}\n)"
        try:
            tree = parse_python(self._code, "eval")
        except TextError as error:
            offset = min(max(error.offset - 1, 0), len(source) - 1)
            raise TextError(_explain(error.message, source, offset), source, offset) from None
        assert isinstance(tree, ast.Expression)
        return tree.body

    def count_a_visit(self) -> None:
        """The middle of a chained comparison is read twice, so nesting such chains doubles the work at each level."""
        self._visits_left -= 1
        if self._visits_left < 0:
            raise TextError(
                f"this is {MAX_GROWTH} times as long once it is expanded; name its parts under `let`", self.source
            )

    def offset(self, node: ast.expr | ast.keyword) -> int:
        return max(offset_of(node, self._code) - 1, 0)

    def error(self, node: ast.expr | ast.keyword, message: str) -> TextError:
        return TextError(message, self.source, self.offset(node))


class ParsedAssignments(Parsed):
    """Lines of `name = expression`. `root` is a tuple of their values."""

    def _parse(self) -> ast.expr:
        source = self.source
        try:
            module = parse_python(str(source), "exec")
        except TextError as error:
            offset = min(error.offset, len(source) - 1)
            raise TextError(_explain(error.message, source, offset), source, offset) from None
        assert isinstance(module, ast.Module)
        self.lines = [line for line in module.body if isinstance(line, ast.Assign) and len(line.targets) == 1]
        wrong = [offset_of(line, source) for line in module.body if line not in self.lines]
        if wrong or not self.lines:
            raise TextError("expected `name = expression`", source, wrong[0] if wrong else 0)
        return ast.Tuple([line.value for line in self.lines])

    def offset(self, node: ast.expr | ast.keyword) -> int:
        return offset_of(node, self.source)


def parse_python(code: str, mode: str) -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree: ast.AST = ast.parse(code, mode=mode, feature_version=(3, 11))
            return tree
    except SyntaxError as error:
        raise syntax_error(error, code) from None
    except ValueError as error:
        raise TextError(str(error), code) from None
    except (RecursionError, MemoryError):
        raise TextError("this is nested too deeply", code) from None


def syntax_error(error: SyntaxError, code: str) -> TextError:
    offset = _line_start(code, error.lineno or 1) + max((error.offset or 1) - 1, 0)
    lookalike = describe_lookalike(code[offset]) if offset < len(code) else None
    return TextError(lookalike or error.msg, code, offset)


def offset_of(node: ast.expr | ast.stmt | ast.keyword, code: str) -> int:
    start = _line_start(code, node.lineno)
    # `ast` counts columns in bytes.
    return start + len(code[start:].encode()[: node.col_offset].decode(errors="ignore"))


def _line_start(code: str, line: int) -> int:
    return sum(len(text) + 1 for text in code.split("\n")[: line - 1])


def _explain(message: str, source: str, offset: int) -> str:
    for foreign, ours in _OTHER_LANGUAGES.items():
        if foreign in source[max(offset - 1, 0) : offset + 2]:
            return f"`{foreign}` is not Python; write `{ours}`"
    if "does not match opening parenthesis" in message or message.startswith(("unmatched", "'(' was never")):
        return "the brackets do not match"
    return message


def depth(root: ast.AST) -> int:
    return len(list(_levels(root)))


def _levels(root: ast.AST) -> Iterator[list[ast.AST]]:
    level = [root]
    while level:
        yield level
        level = [child for node in level for child in ast.iter_child_nodes(node)]


def spell(node: ast.expr, respelled: dict[ast.AST, str]) -> str:
    """`node` as text, evenly spaced, with the nodes in `respelled` under their canonical names."""

    def copy(part: object) -> object:
        match part:
            case list():
                return [copy(item) for item in part]
            case ast.AST() if part in respelled:
                return ast.Name(respelled[part])
            case ast.Constant(value=str(text)):
                return ast.Name(json.dumps(text, ensure_ascii=False))
            case ast.BinOp(op=ast.Pow(), right=ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(power)))):
                return ast.BinOp(copy(part.left), part.op, ast.Name(f"-{power}"))  # type: ignore[arg-type]
            case ast.BoolOp(op=op, values=values):
                # `unparse` brackets later operands more than they need.
                word = " and " if isinstance(op, ast.And) else " or "
                text = word.join(
                    f"({spell(v, respelled)})" if isinstance(v, ast.BoolOp | ast.IfExp) else spell(v, respelled)
                    for v in values
                )
                return ast.BoolOp(op, [ast.Name(text)])
            case ast.Name() | ast.Constant() | ast.expr_context() | ast.operator() | ast.cmpop():
                return part
            case ast.AST():
                return type(part)(**{name: copy(value) for name, value in ast.iter_fields(part)})
        return part

    if isinstance(node, ast.Name):
        return respelled.get(node, node.id)
    tree = copy(node)
    assert isinstance(tree, ast.AST)
    return ast.unparse(tree)
