"""The `formats` key."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from opgen.ascend import FORMAT_ALIASES, FORMATS, NZ_WIDTHS, PLAIN, find_format
from opgen.expr.check import check
from opgen.expr.scope import Scope
from opgen.expr.tree import Expression
from opgen.expr.types import FORMAT
from opgen.frontend.document import Items, Text
from opgen.frontend.report import Report, mistake, unknown
from opgen.frontend.structure import as_list
from opgen.model.schema import Schema


def read_format(text: Text) -> str:
    if format := find_format(text.strip()):
        return format
    if "," in text:
        raise mistake(text, f"several formats go in brackets: [{text}]")
    usual = [name for name in (*FORMATS, *FORMAT_ALIASES) if not name.isdigit() and name not in NZ_WIDTHS]
    raise unknown("format", text, list(NZ_WIDTHS) if "_C0" in text.upper() else usual)


def read_formats(
    written: Mapping[Text, Text | Items], schema: Schema, outputs: Collection[str], scope: Scope, report: Report
) -> tuple[dict[str, tuple[str, ...]], dict[str, Expression]]:
    """The formats that each tensor argument may have, and that of each output or scratch tensor that names one."""
    accepted: dict[str, tuple[str, ...]] = {a.name: (PLAIN,) for a in schema.arguments if a.type.is_tensor}
    produced = {}
    for name, value in written.items():
        with report.catching():
            if name in outputs and isinstance(value, Text):
                if value.strip().isidentifier() and value.strip() not in scope.names:
                    read_format(value)
                produced[str(name)] = check(value, replace(scope, on_npu=True), FORMAT)
            elif name in accepted:
                if value == []:
                    raise mistake(value, "expected at least one format")
                accepted[name] = tuple(dict.fromkeys(map(read_format, as_list(value))))
            elif name in outputs:
                raise mistake(value, "an output has one format, as in `FRACTAL_NZ` or `x.format`, and not a list")
            else:
                raise unknown("tensor", name, [*accepted, *outputs])
    return accepted, produced
