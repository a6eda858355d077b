"""The chips that a launch runs on, and the tensors that it passes there, beside the op's definition."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from opgen.ascend import DTYPES, SOCS
from opgen.cann.declaration import Declaration
from opgen.expr.tree import Apply, walk
from opgen.model.op import Op
from opgen.model.tensor_types import branches
from opgen.verify.arguments import PassedArgument
from opgen.verify.calls import SampleCall
from opgen.verify.difference import Disagreement, spell_list

Row = Mapping[str, tuple[str, ...]]

# By CANN's convention, a hand-written function takes the first dtype for the second, which torch cannot make.
_HOLDERS = {"int4": "int32", "uint64": "int64"}


@dataclass(frozen=True)
class _Misfit:
    position: int
    # The dtypes that CANN takes there.
    taken: tuple[str, ...]
    # The positions and dtypes of the tensors which leave only those. Empty if no combination has the dtype.
    beside: tuple[tuple[int, str], ...]


def chips_without_definition(calls: Sequence[SampleCall], declaration: Declaration) -> list[str]:
    return [soc for soc in SOCS if soc not in declaration.chips and any(call.soc == soc for call in calls)]


def check_chips(op: Op, calls: Sequence[SampleCall], declaration: Declaration) -> Iterator[Disagreement]:
    lacking = chips_without_definition(calls, declaration)
    if lacking and declaration.chips and declaration.same_chips:
        config, file = next(iter(declaration.chips.values()))
        problem = f"this launch runs on {spell_list(lacking)}, for which `{declaration.prototype.name}` has no config"
        others = [soc for soc in op.socs if soc in declaration.chips]
        if not others:
            advice = f"its chips are {spell_list(declaration.chips)}, so write those under `soc`"
        elif len(op.launches) > 1:
            advice = f"give the launch `when: soc in {others}`".replace("'", '"')
        else:
            advice = f"write `soc: [{', '.join(others)}]`"
        yield Disagreement(f"{problem}; {advice}", file, config.line)


def check_presence(
    arguments: Sequence[PassedArgument], calls: Sequence[SampleCall], declaration: Declaration
) -> Iterator[Disagreement]:
    prototype = declaration.prototype
    for position, (argument, parameter) in enumerate(zip(arguments, prototype.parameters, strict=True)):
        is_required = declaration.same_parameters and parameter.c_type == "aclTensor*" and not parameter.optional
        if is_required and any(not call.tensors[position] for call in calls):
            problem = f"`{prototype.name}` requires `{parameter.name}`, but `{argument.value}` can be null here"
            advice = f"give the launch `when: {argument.name} is not None`" if argument.name else "pass a tensor"
            yield Disagreement(f"{problem}; {advice}", prototype.file, parameter.line)


def check_dtypes(
    op: Op, arguments: Sequence[PassedArgument], calls: Sequence[SampleCall], declaration: Declaration
) -> Iterator[Disagreement]:
    chips = declaration.chips
    rows = {soc: list(config.dtype_rows()) for soc, (config, _) in chips.items() if soc in SOCS}
    if not declaration.same_dtypes:
        rows = {soc: [_with_holders(row) for row in of_chip] for soc, of_chip in rows.items()}
    # `as_acl` gives a tensor a dtype that its own does not show.
    names = {at: name for at, name in declaration.tensors.items() if not _is_relabelled(arguments[at])}
    passed = {
        (call.soc, tuple((at, call.tensors[at][0].dtype) for at in sorted(names) if call.tensors[at])): None
        for call in calls
        if call.soc in rows
    }
    misfits: dict[_Misfit, list[tuple[str, str]]] = defaultdict(list)
    for soc, dtypes in passed:
        if misfit := _misfit(dict(dtypes), names, rows[soc]):
            misfits[misfit].append((soc, dict(dtypes)[misfit.position]))

    for misfit, found in misfits.items():
        socs = [soc for soc in SOCS if any(soc == other for other, _ in found)]
        wrong = list(dict.fromkeys(dtype for _, dtype in found))
        argument, name = arguments[misfit.position], names[misfit.position]
        problem = f"on {spell_list(socs)}, `{declaration.prototype.name}` takes {spell_list(misfit.taken, 'or')}"
        problem += f" for `{name}`"
        if misfit.beside:
            problem += " when " + spell_list(f"`{arguments[at].value}` is {dtype}" for at, dtype in misfit.beside)
        problem += f", but `{argument.value}` can be {spell_list(wrong, 'or')}"
        elsewhere = [
            soc
            for soc in op.socs
            if soc not in socs and any(set(wrong) & set(row.get(name, ())) for row in rows.get(soc, ()))
        ]
        message = f"{problem}; {_advice(op, argument, misfit, wrong, elsewhere)}"
        if not declaration.same_dtypes:
            message += " (unless the hand-written aclnn function converts it)"
        config, file = chips[socs[0]]
        yield Disagreement(message, file, config.tensors[name].line, declaration.same_dtypes)


def _with_holders(row: Row) -> dict[str, tuple[str, ...]]:
    return {name: (*dtypes, *(_HOLDERS[each] for each in dtypes if each in _HOLDERS)) for name, dtypes in row.items()}


def _is_relabelled(argument: PassedArgument) -> bool:
    nodes = walk(argument.value.root, into_lets=True)
    return any(isinstance(node, Apply) and node.function == "as_acl" for node in nodes)


def _misfit(dtypes: Mapping[int, str], names: Mapping[int, str], rows: Sequence[Row]) -> _Misfit | None:
    """The first tensor whose dtype is in no row, or else the first that does not go with those before it."""
    known = {at: dtype for at, dtype in dtypes.items() if dtype and rows and names[at] in rows[0]}

    def taken(at: int, among: Sequence[Row]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(dtype for row in among for dtype in row[names[at]]))

    for at, dtype in known.items():
        if dtype not in taken(at, rows):
            return _Misfit(at, taken(at, rows), ())
    beside: list[tuple[int, str]] = []
    for at, dtype in known.items():
        fitting = [row for row in rows if dtype in row[names[at]]]
        if not fitting:
            return _Misfit(at, taken(at, rows), tuple(beside))
        if len(fitting) < len(rows):
            beside.append((at, dtype))
        rows = fitting
    return None


def _advice(op: Op, argument: PassedArgument, misfit: _Misfit, wrong: Sequence[str], elsewhere: Sequence[str]) -> str:
    types = {**op.inputs, **{output.name: output.type for output in op.outputs}}
    written = [shaped.dtype.text for shaped, _ in branches(types.get(argument.name)) if shaped]
    variable = next((text for text in written if op.dtype_rows and text in op.dtype_rows[0].dtypes), None)
    wanted = next((dtype for dtype in misfit.taken if dtype in DTYPES), None)
    if misfit.beside:
        advice = "write only the combinations that CANN takes as rows of `dtypes`"
    elif variable and elsewhere:
        advice = f"move `{variable}: [{', '.join(wrong)}]` to a row of `dtypes` with `soc: [{', '.join(elsewhere)}]`"
    elif variable:
        advice = f"take {spell_list(wrong)} out of `{variable}` under `dtypes`"
    else:
        advice = f"write {wanted} as its dtype" if wanted else "relabel it with `as_acl`"
    if wanted and argument.read_only and argument.c_type == "aclTensor*":
        advice += f", or pass `{argument.read_only[0]}.to({wanted})`"
    return advice
