"""A step must be able to take a tensor as it is, if its launch reads the tensor's strides."""

from collections.abc import Collection, Iterator

from opgen.model.launch import AclopStep, Launch, PythonStep
from opgen.model.strides import strided_tensors, strides_read_in, tensors_behind


def stride_errors(launch: Launch, new_tensors: Collection[str]) -> Iterator[str]:
    """`new_tensors` are those that the op allocates, which are contiguous."""
    strided = strided_tensors(launch)
    for step in launch.steps:
        behind = [set(tensors_behind(value.root)).difference(new_tensors) for value in step.passed]
        if isinstance(step, AclopStep):
            read = {name for value in step.passed for name in strides_read_in(value.root)}
            for name in sorted(read & set(step.outputs).difference(new_tensors).union(*behind)):
                yield (
                    f"an aclop gets a contiguous copy of `{name}`, so the strides of `{name}` are not those that it "
                    f"sees; write `{name}.contiguous().stride(...)`"
                )
        if isinstance(step, PythonStep):
            for value, names in zip(step.passed, behind, strict=True):
                if names & strided and names - strided:
                    as_it_is, copied = min(names & strided), min(names - strided)
                    yield (
                        f"in `{value}`, `{as_it_is}` is passed with its strides and `{copied}` is not; "
                        f"write `{copied}.contiguous()`, or pass its strides too"
                    )
