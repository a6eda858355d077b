import pytest

from opgen.errors import SpecError
from opgen.frontend import load_catalogue

BASE = {
    "op": "op: f(Tensor x, Tensor? bias=None, int k=1, float[]? fs=None) -> Tensor",
    "dtypes": "dtypes: {T: [float16, float32]}",
    "inputs": "inputs:\n  x: T[M, N]\n  bias: T[P]",
    "outputs": "outputs:\n  y: T[M, N]",
    "golden": "golden: return x * k",
}


def spec_with(*changes):
    """A good spec, in which each change replaces the key that it starts with, or is added."""
    changed = {change.partition(":")[0]: change for change in changes}
    added = [change for change in changes if change.partition(":")[0] not in BASE]
    return "\n".join([*(changed.get(key, text) for key, text in BASE.items()), *added, ""])


def load(folder, **specs):
    for name, text in specs.items():
        (folder / f"{name}.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_catalogue(folder, folder)


def errors(folder, **specs):
    with pytest.raises(SpecError) as raised:
        load(folder, **specs)
    return raised.value.diagnostics
