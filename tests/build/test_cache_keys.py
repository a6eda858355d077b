"""What keeps the caches of torch.compile apart."""

from opgen.runtime import compiling


def test_compiled_graphs_are_not_shared_between_chips(tmp_path, monkeypatch):
    for folder in ("_goldens", "_parallel", "_runtime"):
        (tmp_path / folder).mkdir()

    def fingerprint_on(chip):
        monkeypatch.setattr(compiling, "chip_name", lambda: chip)
        return compiling.fingerprint(tmp_path, tmp_path / "cache" / "ops.so")

    assert fingerprint_on("Ascend910B1") == fingerprint_on("Ascend910B1") != fingerprint_on("Ascend950PR_9599")
