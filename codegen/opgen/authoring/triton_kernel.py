"""`opgen new --triton`: a first kernel and its launcher, which compute what the new spec's golden does."""

from collections.abc import Sequence

from opgen.authoring import drafting
from opgen.emit.formatting import format_python
from opgen.model.schema import Argument, Schema

_NUMBERS = ("int", "SymInt", "float", "bool")
_MODULE_NAMES = ("tl", "triton", "kernel", "BLOCK", "MAX_PROGRAMS")
_OWN_NAMES = (*_MODULE_NAMES, "programs", "numel", "first", "step", "start", "offsets", "mask")


def kernel_source(schema: Schema, outputs: Sequence[str], formula: str | None, updates: Sequence[str]) -> str:
    """The kernel negates each mutable tensor, and stores `formula` in each output; by default its first tensor.

    `updates` are the golden's lines for the mutable tensors that are optional or in lists.
    """
    tensors = [argument for argument in schema.arguments if is_one_tensor(argument)]
    numbers = [a.name for a in schema.arguments if a.type.base in _NUMBERS and not (a.type.is_list or a.type.optional)]
    pointed_at = [*(tensor.name for tensor in tensors), *outputs]
    taken = {*(argument.name for argument in schema.arguments), *outputs}
    text = drafting.render_python(
        "kernel",
        name=schema.name,
        parameters=[*(argument.name for argument in schema.arguments), *outputs],
        tensors=tensors,
        outputs=outputs,
        pointers={name: drafting.unused(f"{name}_ptr", taken) for name in pointed_at},
        numbers=numbers,
        formula=formula or (tensors[0].name if tensors else None),
        updates=updates,
        # A name of the kernel's own gives way to an argument's.
        own={name: drafting.unused(name, {*taken, schema.name}) for name in _OWN_NAMES},
    )
    return format_python(text, f"{schema.name}.py")


def is_one_tensor(argument: Argument) -> bool:
    return argument.type.is_tensor and not argument.type.is_list and not argument.type.optional
