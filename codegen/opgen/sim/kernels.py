"""Which specs stand in for each of CANN's kernels: the project's own, or else those that ship with opgen."""

from collections.abc import Collection
from dataclasses import dataclass, field

from opgen.errors import OpgenError, SpecError
from opgen.model.catalogue import Catalogue, KernelUse
from opgen.model.op import Op
from opgen.project import Project, shipped_project


@dataclass(frozen=True)
class KernelSpecs:
    """The specs that launch one kernel."""

    catalogue: Catalogue
    is_shipped: bool
    uses: list[KernelUse] = field(default_factory=list)

    @property
    def ops(self) -> list[Op]:
        return [self.catalogue.ops[name] for name in dict.fromkeys(use.op for use in self.uses)]

    @property
    def signature(self) -> list[str] | None:
        """The C types, if it is an aclnn kernel. Where one spec passes `None`, another may know the type."""
        signatures = [use.signature for use in self.uses if use.signature is not None]
        if not signatures:
            return None
        return [next((type for type in types if type != "void*"), "void*") for types in zip(*signatures, strict=True)]


def kernel_specs(project: Project | None) -> dict[str, KernelSpecs]:
    """By kernel."""
    own = _by_kernel(project.load(), is_shipped=False) if project else {}
    shipped = shipped_project()
    if project and project.specs == shipped.specs:
        return own
    # torch_npu's adapter would prefer a shipped op's newer kernel to the one that the project's op of that name has.
    replaced = {use.op.partition(".")[0] for specs in own.values() for use in specs.uses}
    try:
        return _by_kernel(shipped.load(), is_shipped=True, without=replaced) | own
    except SpecError as error:
        raise OpgenError(f"the specs that ship with opgen, in {shipped.root}, do not load:\n{error}") from None


def _by_kernel(catalogue: Catalogue, *, is_shipped: bool, without: Collection[str] = ()) -> dict[str, KernelSpecs]:
    found: dict[str, KernelSpecs] = {}
    for use in catalogue.kernel_uses:
        if use.op.partition(".")[0] not in without:
            found.setdefault(use.kernel, KernelSpecs(catalogue, is_shipped)).uses.append(use)
    return found
