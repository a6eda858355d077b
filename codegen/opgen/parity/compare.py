"""The differences between what the other adapter and the generated op launched and returned.

Both come as the trace gives them. A tensor's strides do not count, and the plain labels are one format.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from opgen.ascend import PLAIN_LABELS
from opgen.model.op import Op

Record = Mapping[str, Any]

# The byte that fills the stack before the other adapter is called, and the numbers that it makes.
STACK_PAINT = 0x5A
_UNSET = [int.from_bytes([STACK_PAINT] * size) for size in (4, 8)]


def unset_arguments(theirs: Sequence[Record], other: str = "torch_npu") -> Iterator[str]:
    """Where the other adapter passes memory that it never wrote. There is nothing to compare that with."""
    for launch in theirs:
        for index, value in enumerate(launch["arguments"]):
            if _is_unset(value):
                yield f"{launch['kernel']} argument {index} is left out: {other} passes uninitialized memory there"


def unset_results(theirs: Record) -> list[str]:
    """The numbers that the other adapter returns without having written them."""
    return [name for name, value in theirs.items() if isinstance(value, int) and _is_unset(value)]


def unnamed_inputs(theirs: Sequence[Record], ours: Sequence[Record], other: str) -> Iterator[str]:
    """Not a difference, since a spec could not always name an aclop's inputs."""
    for their, our in zip(theirs, ours, strict=False):
        for index, (a, b) in enumerate(zip(their["arguments"], our["arguments"], strict=False)):
            if their["kernel"] == our["kernel"] and _name_of(a) and _is_tensor(b) and not _name_of(b):
                yield f"{other} names input {index} of {our['kernel']}; write `{a['name']}=` before it in the spec"


def launch_differences(
    op: Op, theirs: Sequence[Record], ours: Sequence[Record], other: str = "torch_npu"
) -> Iterator[str]:
    """`other` is the name of the other adapter."""
    kernels = [[launch["kernel"] for launch in side] for side in (theirs, ours)]
    if kernels[0] != kernels[1]:
        their_names, our_names = (", ".join(names) or "none" for names in kernels)
        yield _versus("kernels", their_names, our_names, other)
        return
    out_arguments = {name for output in op.outputs if output.argument for name in (output.name, output.argument)}
    for their, our in zip(theirs, ours, strict=True):
        name = our["kernel"]
        if their.get("misfit"):
            yield f"{name}: {other} passes another number of arguments than the spec, or of other C types"
        texts = _argument_texts(op, our)
        for index, (a, b) in enumerate(zip_longest(their["arguments"], our["arguments"], fillvalue=...)):
            place = f"{name} argument {index}" + (f" ({texts[index]})" if index in texts else "")
            # For an output that the call does not have, the other adapter may pass its argument on.
            is_left_alone = b is None and texts.get(index) in out_arguments
            if not _is_unset(a) and not is_left_alone:
                yield from value_differences(place, a, b, other)
            yield from _name_differences(place, a, b, other)
        if op.mutated:
            yield from _sharing_differences(their, our, other)
        their_attributes, our_attributes = their.get("attributes", {}), our.get("attributes", {})
        for key in their_attributes | our_attributes:
            a, b = their_attributes.get(key, ...), our_attributes.get(key, ...)
            yield from value_differences(f"{name} attribute {key}", a, b, other)
        for index, (a, b) in enumerate(zip_longest(their.get("outputs", []), our.get("outputs", []), fillvalue=...)):
            yield from value_differences(f"{name} output {index}", a, b, other)


def value_differences(place: str, theirs: Any, ours: Any, other: str) -> Iterator[str]:
    """`...` is a value that one side leaves out."""
    are_lists_of_one_length = isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours)
    if _is_tensor(theirs) and _is_tensor(ours):
        if _show(theirs) != _show(ours):
            yield _versus(place, _show(theirs), _show(ours), other)
        elif "digest" in theirs and "digest" in ours and theirs["digest"] != ours["digest"]:
            if "values" in theirs and "values" in ours:
                yield _versus(place, theirs["values"], ours["values"], other)
            else:
                yield f"{place}: both are {_show(ours)}, but with different values"
    elif are_lists_of_one_length and any(isinstance(item, dict) for item in ours):
        for index, (a, b) in enumerate(zip(theirs, ours, strict=True)):
            yield from value_differences(f"{place}[{index}]", a, b, other)
    # A number's type counts, since it is a C type. A Scalar's does not.
    elif _show(theirs) != _show(ours) and not (isinstance(theirs, dict) and theirs == ours):
        yield _versus(place, _show(theirs), _show(ours), other)


def _is_unset(value: Any) -> bool:
    return any(item in _UNSET for item in (value if isinstance(value, list) else [value]))


def _name_differences(place: str, theirs: Any, ours: Any, other: str) -> Iterator[str]:
    if _name_of(theirs) and _name_of(ours) and theirs["name"] != ours["name"]:
        yield _versus(place, f"the name `{theirs['name']}`", f"`{ours['name']}`", other)


def _name_of(value: Any) -> str | None:
    """Of an aclop's input."""
    return value.get("name") if _is_tensor(value) else None


def _sharing_differences(theirs: Record, ours: Record, other: str) -> Iterator[str]:
    """A kernel that updates a tensor in place may take it twice. The stand-in updates it even if it is passed once."""
    for key in ("arguments", "outputs"):
        for index, (their, our) in enumerate(zip(theirs.get(key, []), ours.get(key, []), strict=False)):
            if _is_tensor(their) and _is_tensor(our) and their.get("same_as") not in (None, our.get("same_as")):
                place = f"{ours['kernel']} {key.removesuffix('s')} {index}"
                yield _versus(place, f"argument {their['same_as']} again", "another tensor", other)


def _argument_texts(op: Op, launch: Record) -> dict[int, str]:
    """How the spec writes each argument, if it has one way only."""
    lines = {tuple(map(str, kernel.arguments)) for kernel in op.kernels if kernel.name == launch["kernel"]}
    if any(len(line) != len(launch["arguments"]) for line in lines):
        return {}
    return {index: texts[0] for index, texts in enumerate(zip(*lines, strict=True)) if len(set(texts)) == 1}


def _versus(place: str, theirs: object, ours: object, other: str) -> str:
    return f"{place}: {other} has {theirs}, the spec has {ours}"


def _is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and "shape" in value


def _show(value: Any) -> str:
    if _is_tensor(value):
        return f"{value['dtype']}{value['shape']} {'ND' if value['format'] in PLAIN_LABELS else value['format']}"
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, dict):
        return f"scalar({value['scalar']})"
    return "nothing" if value is ... else repr(value)
