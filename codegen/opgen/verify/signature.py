"""The count, the order and the C types of a launch's arguments."""

from collections.abc import Callable, Iterator, Sequence

from opgen.cann.declaration import Declaration
from opgen.cann.prototype import Parameter, Prototype
from opgen.frontend.kernel_calls import NULL
from opgen.terminal import count
from opgen.verify.arguments import Arrangement, PassedArgument, align, reorder
from opgen.verify.difference import Disagreement, spell_list

_HOW_TO_PASS = {
    "aclTensor*": "a tensor, or `tensor(VALUE, DTYPE)`",
    "aclTensorList*": "a list of tensors",
    "aclScalar*": "a `Scalar`, or `scalar(NUMBER)`",
    "aclScalarList*": "a `Scalar[]`",
    "aclIntArray*": "a list of ints",
    "aclFloatArray*": "a list of floats",
    "aclBoolArray*": "a list of bools",
    "aclDataType": "a dtype",
    "char*": "a `str`",
    "bool": "a `bool`",
    "int64_t": "an `int`",
    "int32_t": "`int32(NUMBER)`",
    "int8_t": "`int8(NUMBER)`",
    "double": "a `float`",
    "float": "`float32(NUMBER)`",
}


def check_signature(arguments: Sequence[PassedArgument], declaration: Declaration) -> Iterator[Disagreement]:
    prototype = declaration.prototype
    if len(arguments) != len(prototype.parameters):
        yield _wrong_count(arguments, prototype)
        return
    if order := _wrong_order(arguments, prototype):
        yield order
        if order.is_certain:
            return
    for number, (argument, parameter) in enumerate(zip(arguments, prototype.parameters, strict=True), 1):
        if not argument.fits(parameter):
            passed = "null" if argument.c_type == NULL else f"passed as `{argument.c_type}`"
            problem = f"`{prototype.name}` takes `{parameter}` as argument {number}, but `{argument.value}` is {passed}"
            yield Disagreement(f"{problem}; {_how_to_pass(argument, parameter)}", prototype.file, parameter.line)
        elif argument.read_only and _is_written(parameter, declaration):
            name = argument.read_only[0]
            problem = f"`{prototype.name}` writes to `{parameter.name}`, but is passed the input `{name}` for it"
            advice = f"write `Tensor(a!) {name}` in the schema, or pass an output"
            yield Disagreement(f"{problem}; {advice}", prototype.file, parameter.line)


def _is_written(parameter: Parameter, declaration: Declaration) -> bool:
    return parameter.role != "input" and (declaration.same_parameters or parameter.name.endswith("Ref"))


def _how_to_pass(argument: PassedArgument, parameter: Parameter) -> str:
    if spelled := argument.spelled_for(parameter):
        return f"write `{spelled}`"
    if how := _HOW_TO_PASS.get(parameter.c_type) or _HOW_TO_PASS.get(parameter.passed_as):
        return f"pass {how}"
    return "a launch cannot pass that type, so write a `function` in C++"


def _wrong_count(arguments: Sequence[PassedArgument], prototype: Prototype) -> Disagreement:
    arranged = align(arguments, prototype.parameters)
    missing = [parameter for at, parameter in zip(arranged, prototype.parameters, strict=True) if at is None]
    spare = [argument for at, argument in enumerate(arguments) if at not in arranged]
    parts = [f"`{prototype.name}` takes {count(len(prototype.parameters), 'argument')}, not {len(arguments)}"]
    if missing:
        parts.append(f"nothing is passed for {spell_list(f'`{parameter}`' for parameter in missing)}")
    if spare:
        parts.append(f"it has no parameter for {spell_list(f'`{argument.value}`' for argument in spare)}")
    parts.append(f"write `{_launch_line(arguments, prototype, arranged)}`")
    return Disagreement("; ".join(parts), prototype.file, missing[0].line if missing else prototype.line)


def _wrong_order(arguments: Sequence[PassedArgument], prototype: Prototype) -> Disagreement | None:
    """Where all C types are right, only names and the places of the outputs can show it."""
    parameters = prototype.parameters
    arranged = reorder(arguments, parameters)
    moves = [(at, position) for position, at in enumerate(arranged) if at is not None and at != position]
    if None in arranged or not moves:
        return None
    now = [(arguments[position], parameters[position]) for _, position in moves]
    then = [(arguments[at], parameters[position]) for at, position in moves]
    by_name = [argument.is_named_for(parameter) for argument, parameter in then]

    def is_mended(holds: Callable[[PassedArgument, Parameter], bool]) -> bool:
        return all(holds(*pair) for pair in then) and not all(holds(*pair) for pair in now)

    argument, parameter = now[0]
    problem = f"`{prototype.name}` takes its arguments in another order: `{argument.value}` is passed for `{parameter}`"
    message = f"{problem}; write `{_launch_line(arguments, prototype, arranged)}`"
    if any(map(is_mended, (PassedArgument.converts_to, PassedArgument.fits, PassedArgument.has_role_of))):
        return Disagreement(message, prototype.file, parameter.line)
    if any(by_name):
        message += ", or, if you mean this order, give the values other names under `let`"
        return Disagreement(message, prototype.file, parameter.line, is_certain=all(by_name))
    return None


def _launch_line(arguments: Sequence[PassedArgument], prototype: Prototype, arranged: Arrangement) -> str:
    spelled = []
    for at, parameter in zip(arranged, prototype.parameters, strict=True):
        if at is not None:
            spelled.append(arguments[at].spelled_for(parameter) or arguments[at].value.text)
        elif parameter.optional and parameter.c_type.endswith("*"):
            spelled.append("None")
        else:
            spelled.append(f"<{parameter.name or parameter.c_type}>")
    return f"{prototype.name}({', '.join(spelled)})"
