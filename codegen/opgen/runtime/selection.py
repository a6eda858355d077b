"""Loading only some of a package's ops, so that a test of one op does not wait for the others to compile."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn

# Names such as `fused_ops.npu_gelu`. A package that it does not name loads whole.
VARIABLE = "OPGEN_OPS"


def only(package: str, ops: Iterable[str]) -> dict[str, str]:
    """The environment in which `package` loads only these ops, each with its overloads."""
    return {VARIABLE: " ".join(dict.fromkeys(f"{package}.{op.partition('.')[0]}" for op in ops))}


def selected_ops(package: str, ops: Sequence[str]) -> list[str]:
    words = os.environ.get(VARIABLE, "").split()
    names = {name for owner, _, name in (word.rpartition(".") for word in words) if owner == package}
    return [op for op in ops if not names or op.partition(".")[0] in names]


def left_out(name: str) -> Callable[..., NoReturn]:
    """Stands for an op that is not loaded. Only a call fails, since a parent package may import every op."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(
            f"{name} is not loaded, since {VARIABLE} leaves it out; "
            "`opgen test`, `parity` and `bench` load it when you name it too"
        )

    return refuse


def sources_of(ops: Sequence[str], package: Path, sources: Sequence[str]) -> list[str]:
    """The ops' own files, and the hand-written kernels that have a bridge to one of them."""
    stems = [op.replace(".", "_") for op in ops]
    own = {f"csrc/{stem}.cpp" for stem in stems}

    def is_their_kernel(source: str) -> bool:
        text = (package / source).read_text(encoding="utf-8") if source.startswith("csrc/kernels/") else ""
        return any(f"{stem}_on_" in text for stem in stems)

    return [source for source in sources if source in own or is_their_kernel(source)]
