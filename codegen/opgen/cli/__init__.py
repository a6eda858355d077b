"""The `opgen` command."""

from opgen.cli.entry import main

__all__ = ["main"]
