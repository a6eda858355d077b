"""The files under `cann/`, for each kernel that has `op_host: true`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from jinja2 import Environment

from opgen.cann.names import snake_case
from opgen.emit.cann.columns import columns_by_chip
from opgen.emit.cann.definition import def_source, derive_definition, prototype_source
from opgen.emit.cann.infershape import infershape_source
from opgen.emit.cann.interface import read_interface
from opgen.errors import Diagnostic, SpecError
from opgen.model.launch import AclnnStep, Launch
from opgen.model.op import Op


def op_host_sources(op: Op, package: str, env: Environment) -> dict[str, str]:
    """Raises a `SpecError` that has the mistakes of all the op's kernels."""
    files: dict[str, str] = {}
    mistakes: list[Diagnostic] = []
    for launch, step in own_kernels(op):
        try:
            files |= _sources(op, launch, step, env)
        except SpecError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise SpecError(mistakes)
    return files


def op_host_prototypes(op: Op, package: str, env: Environment) -> dict[str, str]:
    files = {}
    for launch, step in own_kernels(op):
        interface = read_interface(op, launch, step)
        files[f"{_stem(step)}/{_stem(step)}.json"] = prototype_source(interface, columns_by_chip(interface), env)
    return files


def check_shared_kernels(ops: Sequence[Op], env: Environment) -> None:
    """Launches that would write the same files must give the same text."""
    by_stem = defaultdict(list)
    for op in ops:
        for launch, step in own_kernels(op):
            by_stem[_stem(step)].append((op, launch, step))
    for stem, (first, *others) in by_stem.items():
        for op, launch, step in others:
            if _sources(op, launch, step, env) != _sources(*first, env):
                there = first[2].place
                message = (
                    f"the launch at {there.file}:{there.line} gives cann/{stem} too, with other contents; "
                    "keep `op_host` on the one launch that covers every call of the kernel"
                )
                raise SpecError([step.place.error(message)])


def own_kernels(op: Op) -> Iterator[tuple[Launch, AclnnStep]]:
    """An op that inherits its launch through `like` leaves the files to the op that has it."""
    for launch in op.launches:
        for step in launch.steps:
            if isinstance(step, AclnnStep) and step.op_host and step.place.file == op.place.file:
                yield launch, step


def _stem(step: AclnnStep) -> str:
    return snake_case(step.name.removeprefix("aclnn"))


def _sources(op: Op, launch: Launch, step: AclnnStep, env: Environment) -> dict[str, str]:
    interface = read_interface(op, launch, step)
    columns = columns_by_chip(interface)
    all_columns = [column for each in columns.values() for column in each]
    start = f"{_stem(step)}/op_host/{_stem(step)}"
    return {
        f"{start}_def.cpp": def_source(derive_definition(interface, columns), interface, env),
        f"{start}_infershape.cpp": infershape_source(interface, all_columns, env),
    }
