"""The `soc` and `dtypes` of an imported kernel, from the columns of its op definition."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from opgen.ascend import DTYPES, SOCS
from opgen.cann.declaration import Declaration

# No tensor of torch has these.
_ONLY_LABELS = ("int4",)

Dtypes = tuple[str, ...]
# The dtypes of each column, and the chips that have the row.
Row = tuple[tuple[Dtypes, ...], tuple[str, ...]]


@dataclass
class DtypeDraft:
    socs: list[str] = field(default_factory=list)
    # For a parameter's position, a dtype or a type variable.
    types: dict[int, str] = field(default_factory=dict)
    rows: list[dict[str, Sequence[str]]] = field(default_factory=list)
    # CANN's dtypes that a spec cannot name.
    left_out: list[str] = field(default_factory=list)
    # The type variables of outputs that the inputs' dtypes do not decide.
    undecided: list[str] = field(default_factory=list)


def draft_dtypes(declaration: Declaration) -> DtypeDraft:
    parameters, chips = declaration.prototype.parameters, declaration.chips
    draft = DtypeDraft(socs=[soc for soc in SOCS if soc in chips])
    listed = [(soc, row) for soc in draft.socs for row in chips[soc][0].dtype_rows()]
    names = {at: name for at, name in sorted(declaration.tensors.items()) if parameters[at].is_tensor}
    names = {at: name for at, name in names.items() if listed and all(name in row for _, row in listed)}

    every = dict.fromkeys(dtype for _, row in listed for name in names.values() for dtype in row[name])
    draft.left_out = [dtype for dtype in every if dtype not in DTYPES or dtype in _ONLY_LABELS]
    table = []
    for soc, row in listed:
        dtypes = {at: tuple(each for each in row[name] if each not in draft.left_out) for at, name in names.items()}
        if all(dtypes.values()):
            table.append((soc, dtypes))
    if not table:
        return draft
    draft.socs = list(dict.fromkeys(soc for soc, _ in table))

    # Each type variable, with the position of the first tensor that has it.
    variables: dict[str, int] = {}
    always_given = [at for at in names if parameters[at].role != "output" and not parameters[at].optional]
    for at in dict.fromkeys([*always_given, *names]):
        column = [dtypes[at] for _, dtypes in table]
        is_output = parameters[at].role == "output"
        twins = [
            variable
            for variable, first in variables.items()
            if all(len(dtypes[at]) == 1 and dtypes[at] == dtypes[first] for _, dtypes in table)
            and (first in always_given or is_output == (parameters[first].role == "output"))
        ]
        if len(set(column)) == 1 and len(column[0]) == 1:
            draft.types[at] = column[0][0]
        elif twins:
            draft.types[at] = twins[0]
        else:
            draft.types[at] = f"T{len(variables) + 1}" if variables else "T"
            variables[draft.types[at]] = at

    of_outputs = [column for column, at in enumerate(variables.values()) if parameters[at].role == "output"]
    rows = _merged([(tuple(dtypes[at] for at in variables.values()), (soc,)) for soc, dtypes in table], of_outputs)
    draft.undecided = [list(variables)[column] for column in of_outputs if _is_undecided(column, rows, of_outputs)]
    for columns, socs in rows if variables else ():
        draft.rows.append(dict(zip(variables, columns, strict=True)))
        if list(socs) != draft.socs:
            draft.rows[-1]["soc"] = socs
    return draft


def _merged(rows: Sequence[Row], of_outputs: Collection[int]) -> list[Row]:
    """Joins rows that differ in their chips, or in one input. A row gives an output one dtype."""
    for column in of_outputs:
        rows = [(_replaced(columns, column, (dtype,)), socs) for columns, socs in rows for dtype in columns[column]]
    chips: dict[tuple[Dtypes, ...], dict[str, None]] = defaultdict(dict)
    for columns, socs in rows:
        chips[columns] |= dict.fromkeys(socs)
    rows = [(columns, tuple(socs)) for columns, socs in chips.items()]

    for column in reversed(range(len(rows[0][0]))):
        if column not in of_outputs:
            joined: dict[Row, dict[str, None]] = defaultdict(dict)
            for columns, socs in rows:
                joined[_replaced(columns, column, ()), socs] |= dict.fromkeys(columns[column])
            rows = [(_replaced(columns, column, tuple(dtypes)), socs) for (columns, socs), dtypes in joined.items()]
    return list(rows)


def _replaced(columns: tuple[Dtypes, ...], column: int, dtypes: Dtypes) -> tuple[Dtypes, ...]:
    return (*columns[:column], dtypes, *columns[column + 1 :])


def _is_undecided(column: int, rows: Sequence[Row], of_outputs: Collection[int]) -> bool:
    for (first, _), (second, _) in combinations(rows, 2):
        inputs = [at for at in range(len(first)) if at not in of_outputs]
        if first[column] != second[column] and all(set(first[at]) & set(second[at]) for at in inputs):
            return True
    return False
