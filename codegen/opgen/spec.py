"""The name under which released scripts load specs."""

from opgen.frontend import Catalogue, load_catalogue

__all__ = ["Catalogue", "load_catalogue"]
