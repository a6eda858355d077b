"""A step's own `golden`, which may call the op's."""

import ast
from collections.abc import Collection
from dataclasses import replace

from opgen.errors import suggest
from opgen.expr.scope import Scope
from opgen.expr.syntax import offset_of
from opgen.frontend.code import read_body
from opgen.frontend.document import Text
from opgen.frontend.report import Report, mistake
from opgen.model.readback.reuse import OP_GOLDEN, uses_of_op_golden
from opgen.model.source import Code


def read_step_golden(text: Text, scope: Scope, of_the_op: Collection[str], report: Report) -> Code:
    """`of_the_op` are the names that the op's golden sees."""
    readable = [name for name, binding in scope.names.items() if not binding.same_as]
    code = read_body(text, list(dict.fromkeys([*readable, OP_GOLDEN])), None, report)
    if OP_GOLDEN in readable or OP_GOLDEN not in code.reads:
        return code
    uses = list(uses_of_op_golden(str(text)))
    if any(isinstance(name.ctx, ast.Store) for name, _ in uses):  # a variable of the body's own
        return replace(code, reads=tuple(name for name in code.reads if name != OP_GOLDEN))
    for name, call in uses:
        if call is None or call.args or any(keyword.arg is None for keyword in call.keywords):
            message = "call the op's golden with the values that differ, each by its name, as in `golden(x=flat)`"
            raise mistake(text, message, offset_of(name, text))
        for keyword in call.keywords:
            if keyword.arg not in of_the_op:
                message = f"the op's golden sees no `{keyword.arg}`{suggest(keyword.arg or '', of_the_op)}"
                raise mistake(text, message, offset_of(keyword, text))
    return code
