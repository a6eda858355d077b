"""The statements that give a kernel's outputs their shapes and their dtypes."""

from collections.abc import Sequence
from dataclasses import replace

from opgen.emit.cann import spelling
from opgen.emit.cann.columns import Column
from opgen.emit.cann.context import Context, check_null
from opgen.emit.cann.interface import Interface, Port
from opgen.emit.cann.passed import base_tensor, is_none, members_of, views_of
from opgen.emit.cann.reading import MEMBER_INDEX, ContextReader, Unreadable
from opgen.emit.cann.reshapes import last_reshape, reshaped
from opgen.emit.cann.statements import Statements
from opgen.emit.cann.unknowns import (
    UNKNOWN_RANK,
    as_sizes,
    both,
    choose,
    helper,
    known_to_be,
    length_guard,
    opposite,
    value_guard,
)
from opgen.errors import SpecError
from opgen.expr.operators import gather
from opgen.expr.tree import MEMBER, TRUE, Apply, Const, Expr, Name
from opgen.expr.types import BOOL, DTYPE, INT, OPAQUE, SHAPE
from opgen.model.tensor_types import Choice, Dim, Shaped, TensorType, branches

# A graph has every output, so one that the call does not have is empty.
_ABSENT = Apply(SHAPE, "list", (Const(INT, 0),))


def write_shapes(read: ContextReader, block: Statements) -> None:
    context = read.context
    for port in context.interface.outputs:
        block.add("")
        try:
            if port in context.interface.inputs:
                _in_place_shape(read, port, block)
            else:
                _new_shape(read, port, block)
        except Unreadable as unreadable:
            raise _cannot_infer(context.interface, "shape", port, unreadable) from None


def write_dtypes(read: ContextReader, columns: Sequence[Column], block: Statements) -> None:
    context = read.context
    for port in context.interface.outputs:
        dtype = _dtype(read, port, columns)
        if port.param_type == "DYNAMIC":
            with block.for_each_member(context.output_count(port)) as loop:
                loop.add(f"context->SetOutputDataType({context.output_index(port, 'member')}, {loop.text(dtype)});")
        else:
            block.add(f"context->SetOutputDataType({context.output_index(port)}, {block.text(dtype)});")


def _cannot_infer(interface: Interface, what: str, port: Port, unreadable: Unreadable) -> SpecError:
    sees = "shapes, dtypes" if what == "shape" else "dtypes"
    return interface.error(
        f"CANN cannot infer the {what} of `{port.name}`: it depends on {unreadable.what}, and CANN sees only the "
        f"{sees} and attributes of `{interface.step.name}`; pass what is missing as an attribute, before the outputs, "
        "or say under `recover` how it follows from those that are passed"
    )


def _in_place_shape(read: ContextReader, port: Port, block: Statements) -> None:
    context = read.context
    if port.param_type != "DYNAMIC":
        _set_shape(read, port, context.dims(port), block)
        return
    _check_count(read, port, Apply(INT, "len", (context.dims(port),)), block)
    with block.for_each_member(context.output_count(port)) as loop:
        _set_shape(read, port, Apply(SHAPE, "subscript", (context.dims(port), MEMBER_INDEX)), loop, "member")


def _new_shape(read: ContextReader, port: Port, block: Statements) -> None:
    interface = read.context.interface
    if members := members_of(port.value):
        _check_count(read, port, Const(INT, len(members)), block)
        for index, member in enumerate(members):
            _set_shape(read, port, _dims(read, member, _passed_type(interface, member), block), block, str(index))
        return
    type = _passed_type(interface, port.value)
    if port.param_type != "DYNAMIC":
        _set_shape(read, port, _dims(read, port.value, type, block), block)
        return
    if isinstance(type, Shaped):
        _check_count(read, port, read(Apply(INT, "len", type.lengths[:1])), block)
    with block.for_each_member(read.context.output_count(port)) as loop:
        _set_shape(read, port, _dims(read, port.value, type, loop), loop, "member")


def _check_count(read: ContextReader, port: Port, wanted: Expr, block: Statements) -> None:
    differs = Apply(BOOL, "ne", (Name(INT, read.context.output_count(port)), wanted))
    block.fail_if(known_to_be(True, differs), f"{port.name} has the wrong number of tensors")


def _set_shape(read: ContextReader, port: Port, dims: Expr, block: Statements, member: str = "") -> None:
    context = read.context
    pointer = context.variables.new(f"{port.name} {'out ' if port in context.interface.inputs else ''}shape")
    block.add(f"gert::Shape* {pointer} = context->GetOutputShape({context.output_index(port, member)});")
    guard: Expr = TRUE
    if port.param_type == "OPTIONAL":
        guard = Apply(BOOL, "ne", (Name(OPAQUE, pointer), Name(OPAQUE, "nullptr")))
    else:
        block.add(check_null(pointer))
    is_set = helper(BOOL, "SetDims", Name(OPAQUE, f"*{pointer}"), dims)
    block.fail_if(
        Apply(BOOL, "and", (guard, opposite(is_set))), f"{port.name} would have a negative size or too many axes"
    )


def _passed_type(interface: Interface, value: Expr) -> TensorType:
    """The type of an output as the kernel gets it. Each entry has a value."""
    if is_none(value):
        return None
    tensor = base_tensor(value)
    if tensor is None:
        raise interface.error("an output of a def is the same tensor in every call; pass each output by its name")
    type = interface.types[tensor.name]
    if tensor.name in interface.op.inputs:
        type = _as_it_is(tensor, next(shaped for shaped, _ in branches(type) if shaped))
    reshape = last_reshape(value)
    return reshaped(tensor, type, reshape) if reshape else type


def _as_it_is(tensor: Name, type: Shaped) -> Shaped:
    """The type of an argument that is passed once as an input, and again as an output."""
    one = Apply(tensor.type.required.item, "index", (tensor, MEMBER)) if type.is_list else tensor
    dtype = replace(type.dtype, root=Apply(DTYPE, "dtype", (tensor,)))
    shape = Dim("", value=Apply(SHAPE, "shape", (one,)), many=True)
    return replace(type, dtype=dtype, dims=(shape,), lengths=(tensor,) if type.is_list else ())


def _dims(read: ContextReader, value: Expr, type: TensorType, block: Statements) -> Expr:
    """Declare a variable that has the output's shape."""
    if type is None:
        return _ABSENT
    tensor = base_tensor(value)
    assert tensor
    name = read.context.variables.new(f"{tensor.name} dims", "Out")
    if isinstance(type, Shaped) and block.simplify(length_guard(shape := _shape(read, type))) == TRUE:
        block.define(name, _sizes(shape, block))
    else:
        block.add(f"Dims {name} = {UNKNOWN_RANK.name};")
        _assign(read, name, type, block)
    return Name(SHAPE, name)


def _assign(read: ContextReader, name: str, type: TensorType, block: Statements) -> None:
    if type is None:
        block.assign(name, _ABSENT)
    elif isinstance(type, Shaped):
        shape = _shape(read, type)
        with block.under(length_guard(block.substituted(shape))) as inner:
            inner.assign(name, _sizes(shape, inner))
    else:
        _assign_either(read, name, type, block)


def _assign_either(read: ContextReader, name: str, type: Choice, block: Statements) -> None:
    try:
        condition = read(type.condition.root)
    except Unreadable:
        # Only a null pointer may tell the kernel that an output is not wanted, or only its dtype may depend on this.
        if type.then and type.otherwise and _entries(type.then) != _entries(type.otherwise):
            raise
        condition = Const(BOOL, type.then is not None)
    if isinstance(condition, Const):
        _assign(read, name, type.then if condition.value else type.otherwise, block)
        return
    with block.under(value_guard(condition)) as decided:
        then, otherwise = Statements(decided, condition), Statements(decided, opposite(condition))
        _assign(read, name, type.then, then)
        _assign(read, name, type.otherwise, otherwise)
        decided.branch(TRUE if then.lines == otherwise.lines else condition, then.lines, otherwise.lines)


def _entries(type: TensorType) -> set[tuple[Dim, ...]]:
    return {shaped.dims for shaped, _ in branches(type) if shaped}


def _shape(read: ContextReader, type: Shaped) -> Expr:
    entries = [Apply(SHAPE, "spread", (dim.value,)) if dim.many else dim.value for dim in type.dims if dim.value]
    return read(gather(entries)) if entries else Apply(SHAPE, "list")


def _sizes(shape: Expr, block: Statements) -> Expr:
    (shape,) = block.with_variables(shape)
    return as_sizes(shape)


def _dtype(read: ContextReader, port: Port, columns: Sequence[Column]) -> Expr:
    context = read.context
    interface = context.interface
    dtypes = [column[port.position].dtype for column in columns]
    if port in interface.inputs:
        return context.dtype(port)
    if len(set(dtypes)) == 1:
        return Const(DTYPE, dtypes[0])
    value = next(iter(members_of(port.value)), port.value)
    try:
        label = next((view for view in views_of(value) if view.function == "as_acl"), None)
        if label:
            return _dtype_of_acl(read(label.args[1]))
        return _dtype_of_type(read, _passed_type(interface, value)) or Const(DTYPE, dtypes[0])
    except Unreadable as unreadable:
        if dtype := _dtype_by_columns(context, port, columns):
            return dtype
        raise _cannot_infer(interface, "dtype", port, unreadable) from None


def _dtype_by_columns(context: Context, port: Port, columns: Sequence[Column]) -> Expr | None:
    """For where the def's columns show that the dtype of one input, or those of all, settle an output's."""
    required = [other for other in context.interface.inputs if other.is_tensor and not other.may_be_null]
    for keys in [*([other] for other in required), required]:
        pairs = [(tuple(each[key.position].dtype for key in keys), each[port.position].dtype) for each in columns]
        table = dict(pairs)
        if len(table) < len(set(pairs)):
            continue
        if all(given == (result,) for given, result in pairs):
            return context.dtype(keys[0])
        usual: Expr = Const(DTYPE, pairs[0][1])
        dtype = usual
        for given, result in table.items():
            tests = [Apply(BOOL, "eq", (context.dtype(k), Const(DTYPE, d))) for k, d in zip(keys, given, strict=True)]
            if Const(DTYPE, result) != usual:
                dtype = choose(both(*tests), Const(DTYPE, result), dtype)
        return dtype
    return None


def _dtype_of_acl(number: Expr) -> Expr:
    if isinstance(number, Const):
        return Const(DTYPE, spelling.DTYPE_BY_ACL[number.value])
    return Apply(DTYPE, "dtype_of_acl", (number,))


def _dtype_of_type(read: ContextReader, type: TensorType) -> Expr | None:
    if not isinstance(type, Choice):
        return read(type.dtype.root) if type else None
    then, otherwise = _dtype_of_type(read, type.then), _dtype_of_type(read, type.otherwise)
    if then and otherwise and then != otherwise:
        return choose(read(type.condition.root), then, otherwise)
    return then or otherwise
