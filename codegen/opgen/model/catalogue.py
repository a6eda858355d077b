"""The ops of one folder of specs. Reading an op may cost time, so what needs only names reads none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from opgen.errors import Diagnostic, OpgenError, suggest
from opgen.model.op import Op


@dataclass(frozen=True)
class KernelUse:
    """An op's launch of one of CANN's kernels."""

    op: str
    kernel: str
    # The C types of an aclnn kernel. An aclop has None.
    signature: tuple[str, ...] | None


@dataclass(frozen=True)
class Catalogue:
    # By name with overload, sorted.
    ops: Mapping[str, Op]
    warnings: Sequence[Diagnostic]
    # The hand-written files that the specs name.
    sources: Sequence[Path]
    # What a later load can take as `known`.
    reusable: Mapping[str, Op]
    # The ops that were loaded with `TODO` marks, and the tensors of each whose types are still to be written.
    drafts: Mapping[str, frozenset[str]] = field(default_factory=dict)
    kernel_uses: Sequence[KernelUse] = ()
    # By op: its spec, those that it inherits from, and the hand-written files that they name.
    files: Mapping[str, Sequence[Path]] = field(default_factory=dict)

    def called(self, name: str) -> set[str]:
        """The ops that a name stands for. One without an overload stands for each of its overloads."""
        return {op for op in self.ops if name in (op, op.replace(".", "_"), op.partition(".")[0])}

    def select(self, names: Sequence[str]) -> list[Op]:
        """The ops of these names, or all."""
        for name in names:
            if not self.called(name):
                raise OpgenError(f"there is no op `{name}`{suggest(name, self.ops) or '; see `opgen list`'}")
        chosen = set().union(*map(self.called, names))
        return [self.ops[name] for name in self.ops if not names or name in chosen]
