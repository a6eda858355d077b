"""The expression language of shapes, conditions and launch arguments: a typed subset of Python."""
