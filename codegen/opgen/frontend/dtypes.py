"""The `soc` and `dtypes` keys."""

from dataclasses import dataclass

from opgen.ascend import DTYPE_ALIASES, DTYPES, SOCS, find_dtype
from opgen.expr.scope import Scope
from opgen.expr.tree import names
from opgen.expr.types import DTYPE
from opgen.frontend.document import Items, Text
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.signature import name_problem
from opgen.frontend.structure import Tree, as_list
from opgen.model.op import DtypeRow
from opgen.model.schema import Schema


@dataclass(frozen=True)
class DtypeTable:
    socs: tuple[str, ...]
    variables: tuple[Text, ...]
    lets: tuple[Text, ...]
    rows: tuple[DtypeRow, ...]


def read_dtype(text: Text) -> str:
    if dtype := find_dtype(text.strip()):
        return dtype
    if "," in text:
        raise mistake(text, f"several dtypes go in brackets: [{text}]")
    raise unknown("dtype", text, [*DTYPES, *DTYPE_ALIASES])


def read_dtype_table(tree: Tree, schema: Schema, report: Report) -> DtypeTable:
    socs = _socs(tree["soc"], SOCS, report) if "soc" in tree else SOCS
    written = [row for row in as_list(tree.get("dtypes", [])) if row]
    keys = list(dict.fromkeys(key for row in written for key in row if key != "soc"))
    keys = [key for key in keys if _is_constrainable(key, schema, report)]
    columns = [{key: _dtypes(row[key], report) for key in keys if key in row} for row in written]

    rows = []
    for row, dtypes in zip(written, columns, strict=True):
        for key in keys:
            if key not in row:
                report.warn(row, f"this row does not give `{key}`, so it allows every dtype that another row does")
        complete = {
            str(key): dtypes.get(key) or tuple(dict.fromkeys(d for other in columns for d in other.get(key, ())))
            for key in keys
        }
        rows.append(DtypeRow(complete, _socs(row["soc"], socs, report) if "soc" in row else socs))
    lets = tree.get("let", {})
    variables = tuple(key for key in keys if not schema.argument(key) and key not in lets)
    return DtypeTable(socs, variables, tuple(key for key in keys if key in lets), tuple(rows))


def check_let_columns(table: DtypeTable, scope: Scope, schema: Schema, report: Report) -> None:
    """A `let` that is a key of `dtypes` is computed before any shape or rule has been checked."""
    for key in table.lets:
        if (binding := scope.names.get(key)) and binding.definition:
            late = [
                name
                for name in names(binding.definition, into_lets=True)
                if not (schema.argument(name) or scope.names[name].definition)
            ]
            if binding.type != DTYPE:
                report.error(key, f"`{key}` is {binding.type}, and a key of `dtypes` is a dtype")
            elif binding.needs:
                report.error(key, f"a key of `dtypes` needs a value in every call, but {binding.needs[0].why}")
            elif late:
                report.error(key, f"a `let` that is a key of `dtypes` reads only arguments, and not `{late[0]}`")


def _is_constrainable(key: Text, schema: Schema, report: Report) -> bool:
    argument = schema.argument(key)
    if argument and argument.type.value_type.required != DTYPE:
        problem: str | None = f"`{key}` is an argument; a key here is a type variable, such as `T`, or a `ScalarType`"
    else:
        problem = name_problem(key)
    if problem:
        report.error(key, problem)
    return not problem


def _dtypes(node: Text | Items, report: Report) -> tuple[str, ...]:
    if node == []:
        report.error(node, "expected at least one dtype")
    dtypes = []
    for text in as_list(node):
        with report.catching():
            dtypes.append(read_dtype(text))
    return tuple(dict.fromkeys(dtypes))


def _socs(node: Text | Items, allowed: tuple[str, ...], report: Report) -> tuple[str, ...]:
    if node == []:
        report.error(node, "expected at least one chip family; an op without `npu` needs no `soc`")
    written = [text.strip() for text in as_list(node)]
    for text in as_list(node):
        if text.strip() not in SOCS:
            report.add(unknown("chip", text, list(SOCS)))
        elif text.strip() not in allowed:
            report.error(text, f"the op's `soc` does not have {text}")
    return tuple(soc for soc in allowed if soc in written) or allowed
