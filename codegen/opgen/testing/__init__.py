"""What the generated tests import. `table`, `summary` and `plugin` load without torch; the other modules need it."""
