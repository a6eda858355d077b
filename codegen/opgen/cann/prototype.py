"""The C signature of an aclnn kernel."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Parameter:
    name: str
    # Spelled as in a launch's signature, without `const` or spaces: `aclTensor*`, `int64_t`.
    c_type: str
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Prototype:
    """The parameters of `NAMEGetWorkspaceSize`, without the last two, which every kernel has."""

    name: str
    parameters: tuple[Parameter, ...]
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(parameter.c_type for parameter in self.parameters)
