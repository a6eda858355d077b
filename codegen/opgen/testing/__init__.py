"""What the generated tests import. `table`, `plugin` and `runner` load without torch; the other modules need it."""
