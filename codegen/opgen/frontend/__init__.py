"""From YAML to the `Op` model, with the place of every mistake."""

from opgen.frontend.catalogue import load_catalogue
from opgen.model.catalogue import Catalogue

__all__ = ["Catalogue", "load_catalogue"]
