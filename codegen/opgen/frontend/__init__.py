"""From YAML to the `Op` model, with the place of every mistake."""

from opgen.frontend.catalogue import Catalogue, load_catalogue

__all__ = ["Catalogue", "load_catalogue"]
