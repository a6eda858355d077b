"""The program that is running. Launches take turns, so there is one in a process."""

from dataclasses import dataclass


class Fault(Exception):
    """What a program did wrong, in words that follow "program (0, 0, 0)"."""


@dataclass(slots=True)
class Program:
    id: tuple[int, ...] = (0, 0, 0)
    grid: tuple[int, ...] = (1, 1, 1)
    # Which of a cube core's two vector cores this is, and whether the kernel has asked.
    vector_core: int = 0
    asked_vector_core: bool = False
    has_poison: bool = False
    # What an atomic returns depends on the order of the programs, and rightly so.
    used_atomic_result: bool = False
    is_rerun: bool = False


program = Program()
