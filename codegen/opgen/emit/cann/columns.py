"""The combinations of dtypes and formats that a launch can pass. Each is one column of a def's lists."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from opgen.ascend import DTYPE_BY_CODE, PLAIN
from opgen.cann.names import GE_DTYPES
from opgen.emit.cann import spelling
from opgen.emit.cann.interface import Interface, Port
from opgen.emit.cann.passed import is_none, unwrapped
from opgen.expr.builtins import BUILTINS
from opgen.expr.logic import implies
from opgen.expr.tree import Apply, Comprehension, Const, Expr, Local, Name, names, negate, walk
from opgen.expr.types import BOOL, DTYPE
from opgen.model.tensor_types import Choice, TensorType, branches

MAX_COLUMNS = 4096
_COMPUTED = ("not", "eq", "ne", "lt", "le", "gt", "ge", "in", "present", "acl_dtype", "dtype_of_code")
_HOST_DTYPES = {"int": "int64", "nothing": "int64", "bool": "bool", "float": "float32"}


class Cell(NamedTuple):
    dtype: str
    format: str = PLAIN


# By the position of each input and output in the launch.
Column = Mapping[int, Cell]
# What has been settled about a call: by a name, `x.format` or `soc`, or by a condition.
_Settled = Mapping[str | Expr, Any]
# None stands for a tensor that is absent, which any dtype fits.
_Cells = tuple[Cell | None, ...]


class _Unknown(Exception):
    """The value depends on more than dtypes, formats and the chip."""


class _Open(Exception):
    """The value depends on something that has a few options, and is not settled yet."""

    def __init__(self, subject: str | Expr, options: Sequence[Any]) -> None:
        self.subject, self.options = subject, options


def columns_by_chip(interface: Interface) -> dict[str, tuple[Column, ...]]:
    """Only the chips on which the kernel can run."""
    search = _Search(interface)
    found = {soc: columns for soc in interface.op.socs if (columns := search.columns(soc))}
    if not found:
        raise interface.error(f"no chip and no row of `dtypes` lets `{interface.step.name}` run, so it has no def")
    return found


class _Search:
    def __init__(self, interface: Interface) -> None:
        self._interface, self._op = interface, interface.op
        self._ports = [port for port in dict.fromkeys((*interface.inputs, *interface.outputs)) if port.is_tensor]
        self._formats = {output.name: output.format for output in self._op.outputs}
        self._limited = dict(_limited_by_rules(interface))

    def columns(self, soc: str) -> tuple[Column, ...]:
        found: dict[_Cells, None] = {}
        tried = 0
        for row in self._rows(soc):
            pending = [row]
            while pending:
                settled = pending.pop()
                if (tried := tried + 1) > MAX_COLUMNS:
                    raise self._interface.error(
                        f"a def lists every combination of dtypes and formats, and there are more than {MAX_COLUMNS}; "
                        "give `dtypes` a row for each that the kernel has"
                    )
                if any(self._is_false(fact, settled) for fact in self._interface.facts):
                    continue
                try:
                    found[tuple(self._port(port, settled) for port in self._ports)] = None
                except _Open as open:
                    pending += [{**settled, open.subject: option} for option in reversed(open.options)]
        return self._completed(list(found))

    def _rows(self, soc: str) -> Iterator[_Settled]:
        if not self._op.dtype_rows:
            yield {"soc": soc}
        for row in self._op.dtype_rows:
            if soc in row.socs:
                options = [[*dtypes, None] if self._is_optional(key) else dtypes for key, dtypes in row.dtypes.items()]
                for dtypes in product(*options):
                    yield {"soc": soc, **dict(zip(row.dtypes, dtypes, strict=True))}

    def _is_optional(self, key: str) -> bool:
        argument = self._op.schema.argument(key)
        return argument is not None and argument.type.optional

    def _completed(self, found: list[_Cells]) -> tuple[Column, ...]:
        """With a cell for each absent tensor and each host value. No column is added for an absent tensor's sake."""
        complete = [cells for cells in found if None not in cells]
        for cells in found:
            if None in cells and not any(_covers(other, cells) for other in complete):
                fallback = next(filter(None, cells), Cell("float32"))
                usual = [next(filter(None, each), Cell(fallback.dtype)) for each in zip(*found, strict=True)]
                complete.append(tuple(cell or usual[index] for index, cell in enumerate(cells)))
        hosted = {port.position: _host_cell(port) for port in self._interface.inputs if not port.is_tensor}
        return tuple(
            {port.position: cell for port, cell in zip(self._ports, cells, strict=True) if cell} | hosted
            for cells in complete
        )

    def _port(self, port: Port, settled: _Settled) -> Cell | None:
        try:
            cell = self._tensor(port.value, settled)
        except _Unknown as unknown:
            raise self._interface.error(
                f"a def lists the dtypes of `{port.name}`, and nothing limits `{unknown}`; "
                "give the dtype a name, with `let` if it is computed, and list its values under `dtypes`"
            ) from None
        if cell and not spelling.has_dtype(cell.dtype):
            raise self._interface.error(
                f"`{port.name}` can be {cell.dtype}, which CANN does not have; "
                "take it out of `dtypes`, or keep it from this launch with `when`"
            )
        return cell

    def _tensor(self, value: Expr, settled: _Settled) -> Cell | None:
        value = unwrapped(value)
        match value:
            case Const():
                return None
            case Name(name=name):
                dtype = self._dtype(self._interface.types[name], settled)
                return Cell(dtype, self._format(name, settled)) if dtype else None
            case Local():
                member: Cell | None = settled[value]
                return member
            case Comprehension(element=element, variable=variable, source=source):
                if source.type.holds_tensors:
                    settled = {**settled, Local(source.type.item, variable): self._tensor(source, settled)}
                return self._tensor(element, settled)
            case Apply(function="if", args=(condition, then, otherwise)):
                is_then = self._branch(condition, is_none(then), is_none(otherwise), settled)
                return self._tensor(then if is_then else otherwise, settled)
            case Apply(function="tensor", args=(_, label)):
                return Cell(self._value(label, settled))
            case Apply(function="to" | "as_acl" as function, args=(tensor, label)):
                dtype = self._value(label, settled)
                if function == "as_acl":
                    dtype = spelling.DTYPE_BY_ACL.get(dtype, f"the aclDataType {dtype}")
                cell = self._tensor(tensor, settled)
                return cell and cell._replace(dtype=dtype)
            case Apply(function="format_cast", args=(tensor, format)):
                cell = self._tensor(tensor, settled)
                return cell and cell._replace(format=self._value(format, settled))
        parts = [self._tensor(part, settled) for part in value.children if part.type.holds_tensors]
        if len(cells := set(filter(None, parts))) > 1:
            mixed = " and ".join(sorted(f"{cell.dtype} {cell.format}" for cell in cells))
            raise self._interface.error(f"a def's list has one dtype and format, and one here has {mixed}; split it")
        return next(iter(cells), None)

    def _dtype(self, type: TensorType, settled: _Settled) -> str | None:
        while isinstance(type, Choice):
            if _written_dtypes(type.then) == _written_dtypes(type.otherwise) and len(_written_dtypes(type)) == 1:
                type = type.then
                continue
            is_then = self._branch(type.condition.root, type.then is None, type.otherwise is None, settled)
            type = type.then if is_then else type.otherwise
        return self._value(type.dtype.root, settled) if type else None

    def _branch(self, condition: Expr, then_is_none: bool, otherwise_is_none: bool, settled: _Settled) -> bool:
        """A tensor that may be there is taken to be, since that gives every column that its absence would."""
        try:
            return bool(self._value(condition, settled))
        except _Open:
            if then_is_none or otherwise_is_none:
                return otherwise_is_none
            raise

    def _format(self, name: str, settled: _Settled) -> str:
        if name in self._op.inputs:
            key, options = f"{name}.format", self._op.formats[name]
            if len(options) > 1 and key not in settled:
                raise _Open(key, options)
            return str(settled.get(key, options[0]))
        format = self._formats.get(name)
        return str(self._value(format.root, settled)) if format else PLAIN

    def _is_false(self, condition: Expr, settled: _Settled) -> bool:
        try:
            return not self._value(condition, settled)
        except _Open:
            return False

    def _value(self, expr: Expr, settled: _Settled) -> Any:
        try:
            return self._computed(expr, settled)
        except _Unknown:
            if expr.type != BOOL:
                raise
        if expr in settled:
            return settled[expr]
        facts = list(self._interface.facts)
        for key, value in settled.items():
            if isinstance(key, Expr) and key.type == BOOL:
                facts.append(key if value else negate(key))
        if implies(facts, expr):
            return True
        if implies(facts, negate(expr)):
            return False
        raise _Open(expr, [True, False])

    def _computed(self, expr: Expr, settled: _Settled) -> Any:
        match expr:
            case Const(value=value):
                return value
            case Name(name=name) | Apply(function="soc" as name) if name in settled:
                return settled[name]
            case Name(definition=Expr() as inner) | Apply(function="unwrap" | "widen", args=(inner,)):
                return self._value(inner, settled)
            case Name(name=name) if name in self._limited:
                raise _Open(name, self._limited[name])
            case Apply(function="if", args=(condition, then, otherwise)):
                return self._value(then if self._value(condition, settled) else otherwise, settled)
            case Apply(function="and", args=args):
                return all(self._value(arg, settled) for arg in args)
            case Apply(function="or", args=args):
                return any(self._value(arg, settled) for arg in args)
            case Apply(function="list", args=args) if not any(arg.type.is_list for arg in args):
                return [self._value(arg, settled) for arg in args]
            case Apply(function="dtype" | "format" as function, args=(tensor,)):
                if not isinstance(tensor, Local) and (cell := self._tensor(tensor, settled)):
                    return cell.dtype if function == "dtype" else cell.format
            case Apply(function=function) if function in _COMPUTED:
                compute = BUILTINS[function].compute
                assert compute
                try:
                    return compute(*[self._value(arg, settled) for arg in expr.args])
                except (KeyError, TypeError, ValueError):
                    pass
        raise _Unknown(expr.name if isinstance(expr, Name) else "its expression")


def _limited_by_rules(interface: Interface) -> Iterator[tuple[str, list[Any]]]:
    """Each argument that carries a dtype and that a rule reads, with the values from which the rules then choose."""
    ruled = {name for fact in interface.facts for name in names(fact, into_lets=True)}
    dtypes = [shaped.dtype.root for type in interface.types.values() for shaped, _ in branches(type) if shaped]
    nodes = [node for dtype in dtypes for node in walk(dtype, into_lets=True)]
    codes = [unwrapped(node.args[0]) for node in nodes if isinstance(node, Apply) and node.function == "dtype_of_code"]
    for argument in interface.op.arguments:
        type = argument.type.value_type
        absent = [None] if type.is_optional else []
        if argument.name in ruled and type.required == DTYPE:
            yield argument.name, [*GE_DTYPES, *absent]
        elif argument.name in ruled and Name(type, argument.name) in codes:
            yield argument.name, [*(code for code, dtype in DTYPE_BY_CODE.items() if dtype in GE_DTYPES), *absent]


def _written_dtypes(type: TensorType) -> set[Expr | None]:
    if isinstance(type, Choice):
        return _written_dtypes(type.then) | _written_dtypes(type.otherwise)
    return {type.dtype.root if type else None}


def _covers(complete: _Cells, partial: _Cells) -> bool:
    return all(cell is None or cell == other for cell, other in zip(partial, complete, strict=True))


def _host_cell(port: Port) -> Cell:
    """CANN makes a tensor of a scalar or an array that is an input. It makes a float32 of any floating scalar."""
    value = unwrapped(port.value)
    if isinstance(value, Apply) and value.function == "scalar":
        value = value.args[0]
    type = value.type.required
    return Cell(_HOST_DTYPES.get((type.item if type.is_list else type).kind, "float32"))
