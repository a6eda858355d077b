"""What a generated package needs at run time. It is copied into each package, and never imports opgen."""

from .versions import python_problem

if python_problem():
    raise ImportError(python_problem())
