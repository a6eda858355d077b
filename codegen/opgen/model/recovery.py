"""The build's warnings of launches that cannot be read back."""

from opgen.model.readback import readback_warnings as unrecovered

__all__ = ["unrecovered"]
